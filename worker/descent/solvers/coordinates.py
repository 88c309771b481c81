"""The coordinates that the descent runs in: standardised, or the user's own.

A move d of the descent is the working move T d: each slope changes by d[j] * unit[j], and the
level at the centre by d[0] plus the sum of shift[j] times those changes. y keeps its working scale
throughout, which changes no learning rate.
"""

import math

from pente.model.layout import Floats, Record
from worker.descent import factor as factors
from worker.descent import units
from worker.descent.factor import Factor
from worker.descent.fields import Matrix, Point, Vector
from worker.descent.jit import kernel
from worker.descent.linalg.arithmetic import (
    add,
    add_point,
    assign,
    combine,
    copy_point,
    ldexp,
    multiply,
    norm,
    orthogonalise,
)
from worker.descent.scaling import Scaling
from worker.descent.scratch import Scratch


class Frame(Record):
    """The descent's coordinates, and the factor in them."""

    parameters: int
    rank: int
    first_slope: int
    is_translated: bool  # whether the descent's powers are about zero and the working ones not
    unit: Vector
    shift: Vector
    basis: Matrix  # the transpose of R T
    span: Matrix  # if the rank is not full: orthonormal rows that span the moves that matter
    sigma_max: float  # the extreme singular values of R T
    sigma_min: float


@kernel
def choose(
    frame: Frame, factor: Factor, scaling: Scaling, standardize: bool, scratch: Scratch
) -> None:
    count, rank, first = factor.parameters, factor.rank, scaling.first_slope
    frame.parameters, frame.rank, frame.first_slope = count, rank, first
    frame.is_translated = scaling.is_shifted and not standardize
    frame.unit[0], frame.shift[0] = 1.0, 0.0
    for j in range(first, count):
        if standardize:
            size = factor.spread[j] if scaling.is_centred else factor.length[j]
            frame.unit[j] = 1 / size if size > 0 else 1.0
            frame.shift[j] = -factor.mean[j] if scaling.is_centred else 0.0
        else:
            frame.unit[j] = ldexp(1.0, scaling.exponent[j])
            frame.shift[j] = scaling.centre[j]
    for k in range(rank):
        pull_back(scratch.vector, factor.r[k], frame, scaling)
        for j in range(count):
            # Centred columns are at right angles to the intercept's; rounding must not tilt them.
            frame.basis[j, k] = (
                0.0 if standardize and scaling.is_centred and k < first <= j else scratch.vector[j]
            )
    for done in range(rank if rank < count else 0):
        row = frame.span[done]
        for j in range(count):
            row[j] = frame.basis[j, rank - 1 - done]
        orthogonalise(row, frame.span, done, count)
        length = norm(row, count)
        assign(row, 1 / length if length > 0 else 0.0, row, count)


@kernel
def pull_back(target: Floats, gradient: Floats, frame: Frame, scaling: Scaling) -> None:
    """A gradient in working coordinates, in the descent's."""
    for j in range(frame.parameters):
        target[j] = gradient[j] + frame.shift[j] * gradient[0]
    if frame.is_translated:
        units.translate_gradient(target, scaling)
    for j in range(frame.parameters):
        target[j] *= frame.unit[j]


@kernel
def move_to_descent(target: Floats, move: Point, frame: Frame, scaling: Scaling) -> None:
    """A working move, which is lost, in the descent's coordinates."""
    units.add_to_level(move, scaling, -1.0, frame.shift)
    if frame.is_translated:
        units.translate(move, scaling, -1.0)
    for j in range(frame.parameters):
        target[j] = move.high[j] / frame.unit[j]


@kernel
def to_descent(target: Floats, point: Point, frame: Frame, scaling: Scaling, room: Point) -> None:
    """Working coefficients in the descent's coordinates, where y is not centred."""
    copy_point(room, point, frame.parameters)
    if frame.first_slope:
        centre = scaling.centre[frame.parameters]
        room.high[0], room.low[0] = add(room.high[0], room.low[0], centre, 0.0)
    move_to_descent(target, room, frame, scaling)


@kernel
def add_move(point: Point, delta: Floats, frame: Frame, scaling: Scaling, room: Point) -> None:
    """Add a move of the descent to working coefficients."""
    for j in range(frame.parameters):
        room.high[j], room.low[j] = delta[j] * frame.unit[j], 0.0
    if frame.is_translated:
        units.translate(room, scaling, 1.0)
    units.add_to_level(room, scaling, 1.0, frame.shift)
    add_point(point, 1.0, room, frame.parameters)


@kernel
def project(target: Floats, move: Floats, frame: Frame, room: Floats) -> None:
    """Keep the part of a move that changes the fit."""
    multiply(room, frame.span, move, frame.rank, frame.parameters)
    combine(target, frame.span, room, frame.rank, frame.parameters)


@kernel
def shorten(point: Point, frame: Frame, factor: Factor, scaling: Scaling, scratch: Scratch) -> None:
    """Of the solutions that give the same fit, take the shortest in the descent's coordinates."""
    count, original, room = frame.parameters, scratch.other_point, scratch.point
    position, delta = scratch.vector, scratch.other_vector
    copy_point(original, point, count)
    for _ in range(2):
        to_descent(position, point, frame, scaling, room)
        project(delta, position, frame, room.high)
        for j in range(count):
            delta[j] -= position[j]
            if not math.isfinite(delta[j]):
                return
        add_move(point, delta, frame, scaling, room)
        # The projection rounds, so give back whatever it took from the fit.
        factors.reduce(room, factor, point)
        add_point(room, -1.0, original, count)
        add_point(point, -1.0, room, count)
