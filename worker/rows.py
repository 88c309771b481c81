"""A claim's rows: how the kernels read them, and what callers call them."""

from functools import lru_cache

import numpy as np

from pente.model.layout import Floats
from pente.model.records import FITTED, TILE, Slice
from pente.store.claims import Claim, Shard
from pente.store.contents import Contents, stored_rows
from pente.store.queue import Queue
from pente.store.storage.rows import Rows
from worker.descent.run import Work


def work_of(queue: Queue, claim: Claim | Shard) -> Work:
    # A segment ends in the block where the next begins, and a small fit's block came with it.
    held = claim.first_block if isinstance(claim, Claim) else None, 0

    def read_block(row: int) -> tuple[Floats, int]:
        nonlocal held
        block, first_row = held
        # A stored block may end within a tile, and the kernel then asks for the same row again.
        needed = 1 if claim.first_row is None else min(TILE, claim.offsets[-1] - row)
        if block is None or not 0 <= row - first_row <= block.shape[1] - needed:
            held = block, first_row = _block(queue, claim, row)
        return block, first_row

    return Work(claim.spec, claim.offsets, read_block, claim.held_out, claim.done)


def _contents(queue: Queue, claim: Claim | Shard) -> Contents:
    return Contents(queue.connection, claim.job_id, claim.spec, queue.storage)


@lru_cache(maxsize=16)
def _stored_rows(queue: Queue, job_id: str) -> Rows:
    assert queue.storage is not None
    return stored_rows(queue.storage, job_id, keeps=True)


def _block(queue: Queue, claim: Claim | Shard, row: int) -> tuple[Floats, int]:
    if (start := claim.first_row) is None:
        return _contents(queue, claim).block(claim.chunk, row)
    end = start + int(claim.offsets[-1])
    return _stored_rows(queue, claim.job_id).block(start, end, row, claim.spec.storage_block_rows)


def place_outliers(queue: Queue, claim: Claim, done: Slice) -> None:
    """The kernels count a dataset's rows after screening. Callers know them by their source."""
    rows = done.results["summary"]["outlier_row"]
    if not np.count_nonzero(is_named := rows >= 0):
        return
    found = np.flatnonzero(is_named & (done.results["summary"]["outcome"] == FITTED))
    if not len(found):
        return
    datasets, within = claim.done + found, rows[found].astype(np.int64)
    if claim.first_row is None:
        rows[found] = _contents(queue, claim).places(claim.chunk, datasets, within)
    elif (stored := _stored_rows(queue, claim.job_id)).runs[0].first_place is not None:
        rows[found] = stored.places(claim.first_row + claim.offsets[datasets] + within)
