"""Run whichever pass a dataset is in: a tile at a time, in segments that are merged in order."""

from pente.model.layout import Floats
from pente.model.records import TILE
from worker.descent import statistics, tiles
from worker.descent.jit import inlined, kernel, spliced
from worker.descent.linalg.arithmetic import assign
from worker.descent.passes import (
    crowds,
    diagnostics,
    holdout,
    misfits,
    ranges,
    reduction,
    residuals,
    scores,
)
from worker.descent.request import CLUSTER, HAC
from worker.descent.state import (
    GRAM,
    HOLDOUT,
    RANGES,
    REFINE,
    SCORES,
    TRIANGLE,
    VERIFY,
    Progress,
    State,
    Sums,
)

_SHARED_TABLE_SIZE = 2**16


@spliced
def prepare_pass(state: State) -> None:
    """Say which rows the stage's pass reads, and in what segments."""
    progress, stage, sweep = state.progress, state.progress.stage, state.sandwich.sweep
    progress.first_row = progress.cursor = progress.rows if stage == HOLDOUT else 0
    progress.end_row = progress.rows + (progress.held_out if stage == HOLDOUT else 0)
    columns = 1 + (state.request.features if stage == RANGES else state.scaling.parameters)
    # Enough whole tiles that a segment's sums are small beside its rows, and quick to find.
    progress.segment_rows = (max(2**21 // columns, min(192 * columns, 2**15)) // TILE + 1) * TILE
    is_bulky = sweep.kind == HAC or sweep.clusters * columns > _SHARED_TABLE_SIZE
    if stage == HOLDOUT or (stage == SCORES and is_bulky):
        progress.segment_rows = progress.end_row


@inlined
def _looks_at_crowds(state: State) -> bool:
    return state.progress.stage == REFINE and state.exact.passes == 0


@kernel
def _begin(sums: Sums, state: State) -> None:
    stage, count = state.progress.stage, state.scaling.parameters
    if stage == RANGES:
        ranges.begin(sums.ranges, state.request)
    elif stage in (GRAM, TRIANGLE):
        reduction.begin(sums.reduction, count + 1, stage == TRIANGLE)
    elif stage == VERIFY:
        sums.misfits.count = 0
    elif stage == SCORES:
        scores.begin(sums.scores, state.sandwich.sweep, state.factor)
    elif stage == HOLDOUT:
        holdout.begin(sums.holdout, state.request, state.scaling)
    else:
        residuals.begin(sums.residuals, count)
        if stage == REFINE:
            diagnostics.begin(sums.diagnostics)
        if _looks_at_crowds(state):
            crowds.begin(sums.crowds, count + 1)


@spliced
def _add_tile(sums: Sums, state: State, block: Floats, start: int, count: int) -> None:
    stage, row = state.progress.stage, state.progress.cursor
    scaling, tile = state.scaling, state.tile
    if stage == RANGES:
        ranges.add_tile(sums.ranges, state.request, block, start, count, tile.temporary)
        return
    if not state.is_tile_whole or stage == HOLDOUT:
        state.is_tile_whole = count == state.progress.rows and stage != HOLDOUT
        tiles.load(
            tile,
            scaling,
            state.request.terms,
            block,
            start,
            count,
            state.is_tile_whole or stage > TRIANGLE,
        )
    if stage in (GRAM, TRIANGLE):
        reduction.add_tile(sums.reduction, scaling, tile, state.scratch.lapack)
        return
    if stage == VERIFY:
        misfits.add_tile(sums.misfits, scaling, tile, state.probe)
        return
    residuals.subtract_fit(tile, scaling, state.probe)
    sweep = state.sandwich.sweep
    if stage == SCORES and sweep.kind == CLUSTER:
        scores.add_clusters(
            sums.scores, sweep, scaling.parameters, tile, block[len(block) - 1][start:]
        )
    elif stage == SCORES:
        scores.add_tile(sums.scores, sweep, state.factor, tile, row, state.scratch.lapack)
    elif stage == HOLDOUT:
        _add_held_out(state, block, start)
    else:
        residuals.add_tile(sums.residuals, state.factor, tile)
        if stage == REFINE:
            diagnostics.add_tile(sums.diagnostics, scaling, tile, block, start, row)
        if _looks_at_crowds(state):
            extent = state.total.ranges
            crowds.add_tile(sums.crowds, scaling, extent, state.factor, block, start, count, row)


@spliced
def _add_held_out(state: State, block: Floats, start: int) -> None:
    request, factor, tile, lapack = state.request, state.factor, state.tile, state.scratch.lapack
    holdout.find_predictable(
        tile.is_usable, request, state.total.ranges, factor, tile, block, start, lapack
    )
    fit_variance, size = tile.temporary, 1.0 if state.has_sandwich else statistics.noise(state) ** 2
    root = state.sandwich.root if state.has_sandwich else factor.inverse
    tiles.whiten(tile, root, factor.rank, factor.parameters, lapack)
    tiles.sum_squares(fit_variance, tile, factor.rank)
    assign(fit_variance, size, fit_variance, tile.rows)
    holdout.add_tile(
        state.total.holdout, state.intervals, request.y_transform,
        state.scaling.scale[request.features], tile, block[request.features][start:],
        tile.is_usable, fit_variance,
    )  # fmt: skip


@kernel
def merge_segment(state: State) -> None:
    """Add the segment that ends at the cursor to the total. The first was summed there."""
    if state.progress.cursor <= state.progress.segment_rows:
        return
    total, later = state.total, state.segment
    stage, count = state.progress.stage, state.scaling.parameters
    if stage == RANGES:
        ranges.merge(total.ranges, later.ranges, state.request)
    elif stage in (GRAM, TRIANGLE):
        reduction.merge(total.reduction, later.reduction, state.scratch.lapack)
    elif stage == VERIFY:
        total.misfits.count += later.misfits.count
    elif stage == SCORES:
        scores.merge(total.scores, later.scores, state.factor.rank)
    else:
        residuals.merge(total.residuals, later.residuals, count)
        if stage == REFINE:
            diagnostics.merge(total.diagnostics, later.diagnostics, state.scaling)
        if _looks_at_crowds(state):
            crowds.merge(total.crowds, later.crowds, count + 1)


@spliced
def read_tile(state: State, block: Floats, start: int) -> int:
    """Add the next tile, whose first row is the block's number `start`. Return its rows."""
    progress = state.progress
    count = min(TILE - progress.cursor % TILE, progress.end_row - progress.cursor)
    sums = state.total if progress.cursor < progress.segment_rows else state.segment
    if is_between_segments(progress):
        _begin(sums, state)
    _add_tile(sums, state, block, start, count)
    progress.cursor += count
    return count


@inlined
def is_between_segments(progress: Progress) -> bool:
    cursor, size = progress.cursor, progress.segment_rows
    is_at_an_end = cursor == progress.first_row or cursor == progress.end_row
    return is_at_an_end or (cursor >= size and cursor % size == 0)
