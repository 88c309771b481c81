"""A claim's rows: how the kernels read them, and what callers call them."""

import numpy as np

from pente.model.layout import Floats
from pente.model.records import FITTED, Slice
from pente.store.claims import Claim, Shard
from pente.store.contents import Contents
from pente.store.queue import Queue
from worker.descent.run import Work


def work_of(queue: Queue, claim: Claim | Shard) -> Work:
    contents = Contents(queue.connection, claim.job_id, claim.spec)
    # A segment ends in the block where the next begins, and a small fit's block came with it.
    held = claim.first_block if isinstance(claim, Claim) else None, 0

    def read_block(row: int) -> tuple[Floats, int]:
        nonlocal held
        block, first_row = held
        if block is None or not 0 <= row - first_row < block.shape[1]:
            held = block, first_row = contents.block(claim.chunk, row)
        return block, first_row

    return Work(claim.spec, claim.offsets, read_block, claim.held_out, claim.done)


def place_outliers(queue: Queue, claim: Claim, done: Slice) -> None:
    """The kernels count a dataset's rows after screening. Callers know them by their source."""
    rows = done.results["summary"]["outlier_row"]
    found = np.flatnonzero((rows >= 0) & (done.results["summary"]["outcome"] == FITTED))
    if len(found):
        contents = Contents(queue.connection, claim.job_id, claim.spec)
        rows[found] = contents.places(claim.chunk, claim.done + found, rows[found].astype(np.int64))
