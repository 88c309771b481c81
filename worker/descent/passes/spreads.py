"""Each column's standard deviation, for penalties in those units. It rides on the Gram pass."""

import math

from pente.model.layout import Record
from worker.descent.fields import Vector
from worker.descent.jit import inlined, kernel, vectorised
from worker.descent.linalg.arithmetic import dot, fill
from worker.descent.linalg.instructions import accumulate
from worker.descent.tiles import Tile


class Spreads(Record):
    weight: float
    mean: Vector
    squares: Vector  # about the mean
    deviation: Vector  # once finished


@kernel
def begin(spreads: Spreads, columns: int) -> None:
    spreads.weight = 0.0
    fill(spreads.mean, 0.0, columns)
    fill(spreads.squares, 0.0, columns)


@vectorised
def add_tile(spreads: Spreads, columns: int, tile: Tile) -> None:
    weights, weight = tile.weights, dot(tile.roots, tile.roots, tile.rows)
    for j in range(columns):
        values, offset, squares = tile.z[j], 0.0, 0.0
        for i in range(tile.rows):
            offset = accumulate(offset, weights[i] * (values[i] - values[0]))
        mean = values[0] + offset / weight
        for i in range(tile.rows):
            squares = accumulate(squares, weights[i] * (values[i] - mean) ** 2)
        _add(spreads, j, weight, mean, squares)
    spreads.weight += weight


@kernel
def merge(spreads: Spreads, later: Spreads, columns: int) -> None:
    for j in range(columns):
        _add(spreads, j, later.weight, later.mean[j], later.squares[j])
    spreads.weight += later.weight


@inlined
def _add(spreads: Spreads, j: int, weight: float, mean: float, squares: float) -> None:
    """Chan's update."""
    share, difference = weight / (spreads.weight + weight), mean - spreads.mean[j]
    spreads.squares[j] += squares + difference**2 * spreads.weight * share
    spreads.mean[j] += difference * share


@kernel
def finish(spreads: Spreads, columns: int) -> None:
    for j in range(columns):
        spreads.deviation[j] = math.sqrt(spreads.squares[j] / spreads.weight)
