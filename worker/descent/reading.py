"""Run whichever pass a dataset is in: a tile at a time, in segments that are merged in order."""

import math

from pente.model.layout import Floats
from pente.model.records import TILE
from worker.descent import statistics, tiles
from worker.descent.jit import inlined, kernel, spliced
from worker.descent.linalg.arithmetic import assign
from worker.descent.passes import (
    clipping,
    crowds,
    diagnostics,
    folds,
    holdout,
    misfits,
    ranges,
    reduction,
    residuals,
    scores,
    spreads,
)
from worker.descent.request import CLUSTER, HAC, HUBER
from worker.descent.state import (
    GRAM,
    HOLDOUT,
    HUBER_FINAL,
    HUBER_STAGES,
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
    if progress.end_row <= TILE:
        progress.segment_rows = TILE
        return
    columns = 1 + (state.request.features if stage == RANGES else state.scaling.parameters)
    # Enough whole tiles that a segment's sums are small beside its rows, and quick to find.
    rows = max(2**21 // columns, min(192 * columns, 2**15))
    if stage in (GRAM, TRIANGLE):
        rows = max(rows, 64 * columns * state.request.folds)
    progress.segment_rows = (rows // TILE + 1) * TILE
    is_bulky = sweep.kind == HAC or sweep.clusters * columns > _SHARED_TABLE_SIZE
    if stage == HOLDOUT or (stage == SCORES and is_bulky):
        progress.segment_rows = progress.end_row


@inlined
def _looks_at_crowds(state: State) -> bool:
    return state.progress.stage == REFINE and state.exact.passes == 0


@inlined
def _looks_at_spreads(state: State) -> bool:
    return state.progress.stage == GRAM and state.request.needs_spreads


@kernel
def _begin(sums: Sums, state: State) -> None:
    stage, count = state.progress.stage, state.scaling.parameters
    if stage == RANGES:
        ranges.begin(sums.ranges, state.request)
    elif stage in (GRAM, TRIANGLE) and state.request.folds:
        folds.begin(sums.folds, state.request.folds, count + 1, stage == TRIANGLE)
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
    if stage in HUBER_STAGES:
        clipping.begin(sums.clipped)
        reduction.begin(sums.reduction, count + 2, state.newton.is_triangle)
    if stage in (REFINE, HUBER_FINAL):
        diagnostics.begin(sums.diagnostics)
    if _looks_at_spreads(state):
        spreads.begin(sums.spreads, count)
    if _looks_at_crowds(state):
        crowds.begin(sums.crowds, count + 1)


@spliced
def _add_tile(sums: Sums, state: State, block: Floats, start: int, count: int) -> None:
    stage, row, request = state.progress.stage, state.progress.cursor, state.request
    scaling, tile, lapack = state.scaling, state.tile, state.scratch.lapack
    if stage == RANGES:
        ranges.add_tile(sums.ranges, request, block, start, count, tile.temporary, tile.residual)
        return
    if not state.is_tile_whole or stage == HOLDOUT:
        state.is_tile_whole = count == state.progress.rows and stage != HOLDOUT
        with_low = state.is_tile_whole or stage > TRIANGLE
        tiles.load(tile, scaling, request.terms, block, start, count, with_low)
    if _looks_at_spreads(state):
        spreads.add_tile(sums.spreads, scaling.parameters, tile)
    if stage in (GRAM, TRIANGLE) and request.folds:
        folds.add_tile(sums.folds, tile, row, lapack)
    elif stage in (GRAM, TRIANGLE):
        reduction.add_tile(sums.reduction, scaling, tile, lapack)
    elif stage == VERIFY:
        misfits.add_tile(sums.misfits, scaling, tile, state.probe)
    else:
        residuals.subtract_fit(
            tile, scaling, state.newton.trial if stage in HUBER_STAGES else state.probe
        )
        _add_residuals(sums, state, block, start)


@spliced
def _add_residuals(sums: Sums, state: State, block: Floats, start: int) -> None:
    """For the passes that begin by subtracting a fit."""
    stage, row, sweep = state.progress.stage, state.progress.cursor, state.sandwich.sweep
    scaling, tile, lapack = state.scaling, state.tile, state.scratch.lapack
    if stage == HOLDOUT:
        _add_held_out(state, block, start)
        return
    if stage == SCORES:
        clip = state.newton.clip
        is_huber = state.request.objective == HUBER
        limit = clip.threshold * clip.sigma if is_huber else math.inf
        clipping.clip_residuals(tile, limit, state.sandwich.unit)
        if sweep.kind == CLUSTER:
            codes = block[len(block) - 1][start:]
            scores.add_clusters(sums.scores, sweep, scaling.parameters, tile, codes)
        else:
            scores.add_tile(sums.scores, sweep, state.factor, tile, row, lapack)
        return
    if stage in (REFINE, HUBER_FINAL):
        diagnostics.add_tile(sums.diagnostics, scaling, tile, block, start, row)
    if _looks_at_crowds(state):
        extent = state.total.ranges
        crowds.add_tile(sums.crowds, scaling, extent, state.factor, block, start, tile.rows, row)
    if stage in HUBER_STAGES:
        curvature = sums.reduction
        curvature.total_weight += clipping.add_tile(
            sums.clipped, state.newton.clip, tile, scaling.parameters
        )
        reduction.add_rows(
            curvature.matrix,
            curvature.is_triangle,
            tile.weighted_z,
            curvature.size,
            tile.rows,
            lapack,
        )
    residuals.add_tile(sums.residuals, state.factor, tile)


@spliced
def _add_held_out(state: State, block: Floats, start: int) -> None:
    request, factor, tile, lapack = state.request, state.factor, state.tile, state.scratch.lapack
    holdout.find_predictable(
        tile.is_usable, request, state.total.ranges, factor, tile, block, start, lapack
    )
    fit_variance, size = tile.temporary, statistics.size_of_root(state) ** 2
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
    elif stage in (GRAM, TRIANGLE) and state.request.folds:
        folds.merge(total.folds, later.folds, state.scratch.lapack)
    elif stage in (GRAM, TRIANGLE):
        reduction.merge(total.reduction, later.reduction, state.scratch.lapack)
    elif stage == VERIFY:
        total.misfits.count += later.misfits.count
    elif stage == SCORES:
        scores.merge(total.scores, later.scores, state.factor.rank)
    else:
        residuals.merge(total.residuals, later.residuals, count)
    if stage in HUBER_STAGES:
        clipping.merge(total.clipped, later.clipped)
        reduction.merge(total.reduction, later.reduction, state.scratch.lapack)
    if stage in (REFINE, HUBER_FINAL):
        diagnostics.merge(total.diagnostics, later.diagnostics, state.scaling)
    if _looks_at_spreads(state):
        spreads.merge(total.spreads, later.spreads, count)
    if _looks_at_crowds(state):
        crowds.merge(total.crowds, later.crowds, count + 1)


@inlined
def rows_in_next_tile(progress: Progress) -> int:
    return min(TILE - progress.cursor % TILE, progress.end_row - progress.cursor)


@spliced
def read_tile(state: State, block: Floats, start: int) -> int:
    """Add the next tile, whose first row is the block's number `start`. Return its rows."""
    progress = state.progress
    count = rows_in_next_tile(progress)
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
