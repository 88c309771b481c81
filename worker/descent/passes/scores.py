"""The pass behind robust standard errors. A row's score is its columns times its weighted residual.

Scores are whitened, that is multiplied by the factor's inverse, before their products are summed,
so that the sum does not square the condition number.
"""

import math

from pente.model.layout import Floats, Record
from pente.model.records import TILE
from worker.descent import tiles
from worker.descent.factor import Factor
from worker.descent.fields import Matrix, Table, Vector
from worker.descent.jit import kernel, vectorised
from worker.descent.linalg.arithmetic import add_multiple, clear_square, fill
from worker.descent.linalg.lapack import Lapack, add_products
from worker.descent.request import CLUSTER, HAC, HC2, HC3
from worker.descent.tiles import Tile


class Sweep(Record):
    """What one pass is to sum. Clusters that do not fit in the table take further passes."""

    kind: int
    lags: int
    first_cluster: int
    clusters: int


class Scores(Record):
    products: Matrix  # the upper half
    window: Vector  # for `hac`: the sum of the latest scores
    table_size: int
    # For `cluster`: each cluster's count of rows, and then its sum of scores before whitening.
    # For `hac`: a ring of the scores that are in the window.
    table: Table


@kernel
def begin(scores: Scores, sweep: Sweep, factor: Factor) -> None:
    clear_square(scores.products, factor.rank)
    fill(scores.window, 0.0, factor.rank)
    scores.table_size = 0
    if sweep.kind == CLUSTER:
        scores.table_size = sweep.clusters * (factor.parameters + 1)
    elif sweep.kind == HAC:
        scores.table_size = (sweep.lags + 1) * factor.rank
    fill(scores.table, 0.0, scores.table_size)


@vectorised
def add_tile(
    scores: Scores, sweep: Sweep, factor: Factor, tile: Tile, row: int, lapack: Lapack
) -> None:
    """For all kinds but `cluster`. The tile's residuals must have been filled and clipped."""
    whitened, leverage, size, count = tile.whitened, tile.temporary, tile.temporary_low, tile.rows
    tiles.whiten(tile, factor.inverse, factor.rank, factor.parameters, lapack)
    tiles.sum_squares(leverage, tile, factor.rank)
    for i in range(count):
        size[i] = tile.weights[i] * tile.residual[i]
        if sweep.kind in (HC2, HC3):
            left = 1 - tile.is_usable[i] * leverage[i] * tile.weights[i] / factor.total_weight
            # A row that alone settles a coefficient has no residual to learn from.
            size[i] *= (
                0.0 if left < 1e-10 else 1 / left if sweep.kind == HC3 else 1 / math.sqrt(left)
            )
    for k in range(factor.rank):
        for i in range(count):
            whitened[k, i] *= size[i]
    _add_whitened(scores, sweep, factor.rank, tile, row, lapack)


@vectorised
def _add_whitened(
    scores: Scores, sweep: Sweep, rank: int, tile: Tile, row: int, lapack: Lapack
) -> None:
    """Bartlett's weights arise by themselves in the products of moving sums of lags + 1 scores."""
    span = sweep.lags + 1
    for k in range(rank if sweep.kind == HAC else 0):
        values, ring = tile.whitened[k], scores.table[k * span :]
        total, slot = scores.window[k], row % span
        for i in range(tile.rows):
            total += values[i] - ring[slot]
            ring[slot], values[i] = values[i], total
            slot = slot + 1 if slot < sweep.lags else 0
        scores.window[k] = total
    add_products(scores.products, tile.whitened, rank, tile.rows, lapack)


@vectorised
def add_clusters(scores: Scores, sweep: Sweep, parameters: int, tile: Tile, codes: Floats) -> None:
    """`codes` has the cluster of each of the tile's rows, whose residuals must have been filled."""
    for i in range(tile.rows):
        cluster = int(codes[i]) - sweep.first_cluster
        if 0 <= cluster < sweep.clusters:
            sums, size = (
                scores.table[cluster * (parameters + 1) :],
                tile.weights[i] * tile.residual[i],
            )
            sums[0] += 1
            for j in range(parameters):
                sums[j + 1] += size * tile.z[j, i]


@kernel
def merge(scores: Scores, later: Scores, rank: int) -> None:
    """Not for `hac`, whose window would span the two."""
    for k in range(rank):
        add_multiple(scores.products[k], 1.0, later.products[k], rank)
    add_multiple(scores.table, 1.0, later.table, scores.table_size)


@vectorised
def finish(
    scores: Scores, sweep: Sweep, factor: Factor, rows: int, tile: Tile, lapack: Lapack
) -> int:
    """Add what waits in the table to the products, and count its clusters. The tile is lost."""
    count, found = factor.parameters, 0
    waiting = sweep.clusters if sweep.kind == CLUSTER else sweep.lags if sweep.kind == HAC else 0
    for first in range(0, waiting, TILE):
        tile.rows = min(TILE, waiting - first)
        if sweep.kind == CLUSTER:
            for i in range(tile.rows):
                sums = scores.table[(first + i) * (count + 1) :]
                found += sums[0] > 0
                for j in range(count):
                    tile.z[j, i] = sums[j + 1]
            tiles.whiten(tile, factor.inverse, factor.rank, count, lapack)
        else:  # the window slides off the end
            for k in range(factor.rank):
                fill(tile.whitened[k], 0.0, tile.rows)
        _add_whitened(scores, sweep, factor.rank, tile, rows + first, lapack)
    return found
