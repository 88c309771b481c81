"""What the exact solution's residuals say beyond their size: their order, and the worst row."""

from pente.model.layout import Floats, Record
from worker.descent.fields import Vector
from worker.descent.jit import kernel, vectorised
from worker.descent.linalg.arithmetic import assign
from worker.descent.linalg.instructions import accumulate, choose, larger
from worker.descent.scaling import Scaling
from worker.descent.tiles import Tile


class WorstRow(Record):
    """The first row with the largest residual."""

    number: int
    residual: float
    weight: float
    inputs: Vector
    z: Vector


class Diagnostics(Record):
    is_empty: bool
    # Of the residuals times the roots of their weights, in row order.
    first: float
    last: float
    squared_differences: float
    worst: WorstRow


@kernel
def begin(diagnostics: Diagnostics) -> None:
    diagnostics.is_empty, diagnostics.squared_differences = True, 0.0


@vectorised
def add_tile(
    diagnostics: Diagnostics, scaling: Scaling, tile: Tile, block: Floats, start: int, row: int
) -> None:
    """The tile's residuals must have been filled. Its first row is the dataset's number `row`."""
    residuals, roots, count, worst = tile.residual, tile.roots, tile.rows, diagnostics.worst
    next_residuals, next_roots = residuals[1:], roots[1:]
    largest = differences = 0.0
    for i in range(tile.padded_rows):
        largest = larger(largest, abs(residuals[i]))
        step = next_residuals[i] * next_roots[i] - residuals[i] * roots[i]
        differences = accumulate(differences, choose(i < count - 1, step * step, 0.0))
    if diagnostics.is_empty or largest > abs(worst.residual):
        place = count - 1
        for i in range(tile.padded_rows):
            place = min(place, i if abs(tile.residual[i]) == largest else count)
        worst.number, worst.residual = row + place, tile.residual[place]
        worst.weight = tile.weights[place]
        for source in range(scaling.features + 1):
            worst.inputs[source] = block[source, start + place]
        for column in range(scaling.parameters):
            worst.z[column] = tile.z[column, place]
    first, last = residuals[0] * roots[0], residuals[count - 1] * roots[count - 1]
    _append(diagnostics, first, last, differences)


@kernel
def merge(diagnostics: Diagnostics, later: Diagnostics, scaling: Scaling) -> None:
    worst, rival = diagnostics.worst, later.worst
    if abs(rival.residual) > abs(worst.residual):
        worst.number, worst.residual, worst.weight = rival.number, rival.residual, rival.weight
        assign(worst.inputs, 1.0, rival.inputs, scaling.features + 1)
        assign(worst.z, 1.0, rival.z, scaling.parameters)
    _append(diagnostics, later.first, later.last, later.squared_differences)


@kernel
def _append(diagnostics: Diagnostics, first: float, last: float, differences: float) -> None:
    if diagnostics.is_empty:
        diagnostics.first, diagnostics.is_empty = first, False
    else:
        differences += (first - diagnostics.last) ** 2
    diagnostics.squared_differences += differences
    diagnostics.last = last
