"""What the exact solution's residuals say beyond their size: their order, and the worst row."""

from pente.model.layout import Floats, Record
from worker.descent.fields import Vector
from worker.descent.jit import kernel
from worker.descent.linalg.arithmetic import assign
from worker.descent.linalg.instructions import accumulate, larger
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


@kernel
def add_tile(
    diagnostics: Diagnostics, scaling: Scaling, tile: Tile, block: Floats, start: int, row: int
) -> None:
    """The tile's residuals must have been filled. Its first row is the dataset's number `row`."""
    scaled, count, worst = tile.temporary, tile.rows, diagnostics.worst
    largest = differences = 0.0
    for i in range(tile.padded_rows):
        largest = larger(largest, abs(tile.residual[i]))
        scaled[i] = tile.residual[i] * tile.roots[i]
    following = scaled[1:]
    for i in range(tile.padded_rows):
        step = following[i] - scaled[i]
        differences = accumulate(differences, step * step if i < count - 1 else 0.0)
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
    _append(diagnostics, scaled[0], scaled[count - 1], differences)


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
