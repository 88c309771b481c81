"""Move coefficients between the working coordinates and the user's units, in double-double.

On the way lie the *plain* coordinates: on uncentred powers about zero, but still scaled.
"""

import math

from pente.model.layout import Floats
from worker.descent.fields import Point
from worker.descent.jit import inlined, kernel
from worker.descent.linalg.arithmetic import add, add_entry, copy_point, fill, ldexp, set_point
from worker.descent.request import Request
from worker.descent.scaling import Scaling
from worker.descent.scratch import Scratch

# What double-double arithmetic resolves, relative to the terms that it sums.
RESOLUTION = 2.0**-90


@inlined
def _horner_factor(scaling: Scaling, column: int) -> float:
    below = scaling.multiplier[scaling.lower[column]]
    return float(scaling.origin[scaling.source[column]] * (scaling.multiplier[column] / below))


@inlined
def _is_shifted_top(scaling: Scaling, column: int) -> bool:
    is_top = scaling.power[column] > 1 and scaling.higher[column] < 0
    return bool(is_top and scaling.origin[scaling.source[column]] != 0)


@kernel
def translate(point: Point, scaling: Scaling, sign: float) -> None:
    """Rewrite each polynomial about its origin (sign 1) or about zero (-1), by Horner's scheme.

    With sign 0 every term is added as a magnitude, which shows how much the others can cancel.
    """
    for top in range(1, scaling.parameters if scaling.is_shifted else 0):
        if _is_shifted_top(scaling, top):
            for settled in range(scaling.power[top]):
                j = top
                while scaling.power[j] > settled:
                    factor = _horner_factor(scaling, j)
                    factor = sign * factor if sign else abs(factor)
                    add_entry(point, scaling.lower[j], factor, point, j)
                    j = scaling.lower[j]


@kernel
def translate_gradient(gradient: Floats, scaling: Scaling) -> None:
    """The transpose of translating to the origins: its steps in reverse."""
    for top in range(1, scaling.parameters):
        if _is_shifted_top(scaling, top):
            first = top
            while first:
                j = first
                while j >= 0:
                    gradient[j] += _horner_factor(scaling, j) * gradient[scaling.lower[j]]
                    j = scaling.higher[j]
                first = scaling.lower[first]


@kernel
def add_to_level(point: Point, scaling: Scaling, sign: float, offsets: Floats) -> None:
    """Add to the intercept, if there is one, each other coefficient times its offset."""
    for j in range(1, scaling.parameters if scaling.first_slope else 0):
        add_entry(point, 0, sign * offsets[j], point, j)


@kernel
def to_plain(move: Point, scaling: Scaling) -> None:
    """A difference of working coefficients, as one of plain coefficients."""
    add_to_level(move, scaling, -1.0, scaling.centre)
    translate(move, scaling, -1.0)


@kernel
def plain_norms(norms: Floats, moves: Floats, rows: int, scaling: Scaling, room: Point) -> None:
    """For each plain coefficient, the root of its summed squares over these working moves."""
    fill(norms, 0.0, scaling.parameters)
    for k in range(rows):
        set_point(room, moves[k], scaling.parameters)
        to_plain(room, scaling)
        for j in range(scaling.parameters):
            norms[j] += room.high[j] ** 2
    for j in range(scaling.parameters):
        norms[j] = math.sqrt(norms[j])


@kernel
def uncentre(point: Point, sizes: Point, scaling: Scaling) -> None:
    """Working coefficients as those on z + centre. `sizes` gets the terms that each is a sum of."""
    count = scaling.parameters
    for j in range(count):
        sizes.high[j], sizes.low[j] = abs(point.high[j]), 0.0
    if scaling.first_slope:
        point.high[0], point.low[0] = add(point.high[0], point.low[0], scaling.centre[count], 0.0)
        add_to_level(point, scaling, -1.0, scaling.centre)
        sizes.high[0] += abs(scaling.centre[count])
        for j in range(1, count):
            sizes.high[0] += abs(scaling.centre[j] * point.high[j])
        _drop_cancelled(point, sizes, 1)


@inlined
def _drop_cancelled(point: Point, sizes: Point, count: int) -> None:
    for j in range(count):
        if abs(point.high[j]) < RESOLUTION * sizes.high[j]:
            point.high[j] = point.low[j] = 0.0


@kernel
def to_user_units(target: Floats, point: Point, scaling: Scaling, scratch: Scratch) -> None:
    """Write the coefficients, then the intercept."""
    plain, sizes = scratch.point, scratch.other_point
    copy_point(plain, point, scaling.parameters)
    uncentre(plain, sizes, scaling)
    if scaling.is_shifted:
        translate(plain, scaling, -1.0)
        translate(sizes, scaling, 0.0)
        _drop_cancelled(plain, sizes, scaling.parameters)
    write_plain(target, plain.high, 1.0, scaling)
    if not scaling.first_slope:
        target[scaling.terms] = 0.0


@kernel
def write_plain(target: Floats, plain: Floats, factor: float, scaling: Scaling) -> None:
    """Write a multiple of plain coefficients in the user's units, with any intercept last."""
    fill(target, math.nan, scaling.terms + 1)
    for j in range(scaling.parameters):
        exponent = scaling.y_exponent - scaling.exponent[j]
        target[scaling.place[j]] = ldexp(factor * plain[j], exponent)


@kernel
def starting_point(point: Point, scaling: Scaling, request: Request) -> None:
    """The requested start, in working coordinates."""
    for j in range(scaling.parameters):
        start = request.initial_intercept
        if j >= scaling.first_slope:
            start = request.initial_coefficients[scaling.place[j]]
        exponent = scaling.exponent[j] - scaling.y_exponent
        point.high[j], point.low[j] = ldexp(start, exponent) if start else 0.0, 0.0
    if scaling.first_slope:
        translate(point, scaling, 1.0)
        centre = scaling.centre[scaling.parameters]
        point.high[0], point.low[0] = add(point.high[0], point.low[0], -centre, 0.0)
        add_to_level(point, scaling, 1.0, scaling.centre)
