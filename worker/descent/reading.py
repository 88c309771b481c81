"""Run whichever pass a dataset is in: a tile at a time, in segments that are merged in order."""

from pente.model.layout import Floats
from pente.model.records import TILE
from worker.descent import tiles
from worker.descent.jit import inlined, kernel, spliced
from worker.descent.passes import crowds, diagnostics, misfits, ranges, reduction, residuals
from worker.descent.state import GRAM, RANGES, REFINE, TRIANGLE, VERIFY, Progress, State, Sums


@inlined
def segment_rows(columns: int) -> int:
    """Enough whole tiles that a segment's sums are small beside its rows, and quick to find."""
    return (max(2**21 // columns, min(192 * columns, 2**15)) // TILE + 1) * TILE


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
    if not state.is_tile_whole:
        state.is_tile_whole = count == state.progress.rows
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
    elif stage == VERIFY:
        misfits.add_tile(sums.misfits, scaling, tile, state.probe)
    else:
        residuals.subtract_fit(tile, scaling, state.probe)
        residuals.add_tile(sums.residuals, state.factor, tile)
        if stage == REFINE:
            diagnostics.add_tile(sums.diagnostics, scaling, tile, block, start, row)
        if _looks_at_crowds(state):
            extent = state.total.ranges
            crowds.add_tile(sums.crowds, scaling, extent, state.factor, block, start, count, row)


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
    count = min(TILE, progress.rows - progress.cursor)
    sums = state.total if progress.cursor < progress.segment_rows else state.segment
    if is_between_segments(progress):
        _begin(sums, state)
    _add_tile(sums, state, block, start, count)
    progress.cursor += count
    return count


@inlined
def is_between_segments(progress: Progress) -> bool:
    cursor, size = progress.cursor, progress.segment_rows
    return cursor == 0 or cursor == progress.rows or (cursor >= size and cursor % size == 0)
