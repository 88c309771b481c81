"""Turn a few rows at a time into the scaled, centred columns that `scaling` describes."""

import math

from pente.model.layout import Floats, Record
from pente.model.records import TILE
from worker.descent.fields import TileColumn, TileColumns
from worker.descent.jit import inlined, kernel, vectorised
from worker.descent.linalg.arithmetic import assign, fill, two_product, two_sum
from worker.descent.linalg.instructions import choose, fma
from worker.descent.linalg.lapack import Lapack, transform
from worker.descent.padding import clear_padding, padded, prefetch_next, reach
from worker.descent.request import TermTable
from worker.descent.scaling import Scaling


class Tile(Record):
    rows: int
    padded_rows: int  # as `padding` has it, in the columns, the weights and the residuals
    z: TileColumns  # with `z_low`, a double-double
    z_low: TileColumns
    weights: TileColumn
    roots: TileColumn  # of the weights

    # What a pass works out from those.
    weighted_z: TileColumns
    whitened: TileColumns
    is_usable: TileColumn
    residual: TileColumn
    residual_low: TileColumn
    temporary: TileColumn
    temporary_low: TileColumn


@vectorised
def load(
    tile: Tile,
    scaling: Scaling,
    terms: TermTable,
    block: Floats,
    start: int,
    count: int,
    with_low: bool,
) -> None:
    """Fill the columns and the weights. Without `with_low`, the low parts may be left out."""
    tile.rows, tile.padded_rows = count, padded(count)
    weights, roots, ones, zeros = tile.weights, tile.roots, tile.z[0], tile.z_low[0]
    for i in range(tile.padded_rows):  # without an intercept, another column takes its place
        weights[i] = roots[i] = ones[i] = 1.0 if i < count else 0.0
        zeros[i] = 0.0
    if scaling.weighted:
        assign(weights, scaling.weight_scale, block[scaling.features + 1][start:], count)
        for i in range(tile.padded_rows):
            roots[i] = math.sqrt(weights[i])
    for column in range(scaling.first_slope, scaling.parameters + 1):
        if scaling.power[column] == 0:
            _load_product(tile, scaling, terms, block, start, column)
        if scaling.power[column] != 1:
            continue  # a higher power is loaded with the first
        source = scaling.source[column]
        values, scale = block[source][start:], scaling.scale[source]
        high, low = tile.z[column], tile.z_low[column]
        multiplier, centre = scaling.multiplier[column], scaling.centre[column]
        if count == TILE:  # a dataset of one tile has just been read for its ranges
            prefetch_next(values, count)
        if scaling.higher[column] >= 0:
            _load_powers(tile, scaling, values, column)
        elif with_low:
            if reach(values, count) < tile.padded_rows:
                _clear_padding(tile, column)
            for i in range(reach(values, count)):
                value = values[i] * scale * multiplier
                high[i], low[i] = two_sum(choose(i < count, value, centre), -centre)
        else:
            _clear_padding(tile, column)
            for i in range(count):
                high[i] = values[i] * scale * multiplier - centre


@inlined
def _clear_padding(tile: Tile, column: int) -> None:
    if tile.rows < tile.padded_rows:
        clear_padding(tile.z[column], tile.rows)
        clear_padding(tile.z_low[column], tile.rows)


@vectorised
def _load_powers(tile: Tile, scaling: Scaling, values: Floats, column: int) -> None:
    """Load this column and its higher powers, each from the one before."""
    scale, origin = scaling.scale[scaling.source[column]], scaling.origin[scaling.source[column]]
    power, power_low, count = tile.temporary, tile.temporary_low, tile.rows
    fill(power, 1.0, count)
    fill(power_low, 0.0, count)
    while True:
        _clear_padding(tile, column)
        high, low = tile.z[column], tile.z_low[column]
        multiplier, centre = scaling.multiplier[column], scaling.centre[column]
        for i in range(count):
            base, base_low = two_sum(values[i] * scale, -origin)
            product, error = two_product(power[i], base)
            error = fma(power_low[i], base, fma(power[i], base_low, error))
            power[i], power_low[i] = product, error
            centred, rest = two_sum(product * multiplier, -centre)
            high[i], low[i] = two_sum(centred, rest + error * multiplier)
        column = scaling.higher[column]
        if column < 0:
            return


@vectorised
def _load_product(
    tile: Tile, scaling: Scaling, terms: TermTable, block: Floats, start: int, column: int
) -> None:
    high, low, count = tile.z[column], tile.z_low[column], tile.rows
    term, centre = scaling.place[column], scaling.centre[column]
    first, multiplier = terms.first_part[term], scaling.multiplier[column]
    _clear_padding(tile, column)
    fill(low, 0.0, count)
    if terms.first_part[term + 1] == first + 1 and terms.level[first] >= 0 and not centre:
        values, level = block[terms.source[first]][start:], float(terms.level[first])
        for i in range(count):  # one level alone, as most of a wide formula's columns are
            high[i] = multiplier if values[i] == level else 0.0
        return
    fill(high, multiplier, count)
    has_numbers = False
    for part in range(terms.first_part[term], terms.first_part[term + 1]):
        values, level = block[terms.source[part]][start:], float(terms.level[part])
        if level >= 0:
            for i in range(count):
                high[i] = high[i] if values[i] == level else 0.0
    for part in range(terms.first_part[term], terms.first_part[term + 1]):
        values, scale = block[terms.source[part]][start:], scaling.scale[terms.source[part]]
        for _ in range(terms.power[part] if terms.level[part] < 0 else 0):
            has_numbers = True
            for i in range(count):
                product, error = two_product(high[i], values[i] * scale)
                high[i], low[i] = product, fma(low[i], values[i] * scale, error)
    if has_numbers or centre:
        for i in range(count):
            centred, rest = two_sum(high[i], -centre)
            high[i], low[i] = two_sum(centred, rest + low[i])


@vectorised
def weigh(tile: Tile, columns: int) -> None:
    """Fill `weighted_z` with the rows, each times the root of its weight."""
    for column in range(columns):
        target, values = tile.weighted_z[column], tile.z[column]
        for i in range(tile.padded_rows):
            target[i] = values[i] * tile.roots[i]


@kernel
def whiten(tile: Tile, moves: Floats, count: int, parameters: int, lapack: Lapack) -> None:
    """Fill `whitened` with what each of `count` working moves does to the rows' fit."""
    transform(tile.whitened, moves, tile.z, count, parameters, tile.rows, lapack)


@vectorised
def sum_squares(target: Floats, tile: Tile, count: int) -> None:
    """Each row's sum of squares over the first `count` whitened columns."""
    fill(target, 0.0, tile.rows)
    for k in range(count):
        for i in range(tile.rows):
            target[i] += tile.whitened[k, i] ** 2
