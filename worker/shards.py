"""Spread the passes over one large dataset across the slots that have nothing else to do.

Sums are merged in the order of their segments, so the bits do not depend on who read which.
"""

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from pente.store.claims import Claim
from pente.store.contents import Gone
from pente.store.queue import Queue
from pente.store.sharing import Offer
from worker.descent.run import Work, read_segments

# About the longest that a new job waits for a helper, unless one segment takes longer.
_LONGEST_SHARD_SECONDS = 0.04
# Less work than this for each slot is not worth cutting again to even out their ends.
_SHORTEST_CUT_SECONDS = 0.02
# The most that sums may take in the store at one time, unless each slot has only one segment.
_SUMS_BYTES = 2**25
# A helper is given up on once the holder has waited this many times as long as a shard takes it.
_PATIENCE = 3
_LEAST_PATIENCE_SECONDS = 0.05


def plan(segments: range, slots: int, width: int) -> list[range]:
    """Cut the first of the segments into shards. They shrink, so that all slots end together."""
    segment_seconds = 0.003 + 4e-7 * width**2  # roughly, in the mean over a fit's passes
    longest = max(int(_LONGEST_SHARD_SECONDS / segment_seconds), 1)
    left = segments[: max(_SUMS_BYTES // (16 * width**2), slots)]
    shards: list[range] = []
    while left:
        even = math.ceil(len(left) / slots)
        is_short = even * segment_seconds <= _SHORTEST_CUT_SECONDS
        size = even if is_short else min(math.ceil(even / 2), longest)
        shards += (left[start : start + size] for start in range(0, len(left), size)[:slots])
        left = left[slots * size :]
    return shards


def share(
    queue: Queue,
    claim: Claim,
    work: Work,
    checkpoint: bytes,
    segments: range,
    is_stopping: Callable[[], bool],
) -> list[bytes]:
    """The sums of the first of the segments, in order: at least one, and usually all."""
    offer = Offer(queue, claim, plan(segments, 1 + claim.spare_slots, work.spec.model_width))
    offer.publish(checkpoint)
    started = time.monotonic()
    sums = read_segments(work, checkpoint, offer.shards[0])
    patience = max(_PATIENCE * (time.monotonic() - started), _LEAST_PATIENCE_SECONDS)
    for shard in _own_shards(offer, 1 + claim.spare_slots, is_stopping):
        sums |= read_segments(work, checkpoint, shard)
    deadline = time.monotonic() + min(patience, queue.lease_seconds / 4)
    for shard in offer.shards:
        if is_stopping():
            break
        while shard.start not in sums and (came := offer.gather(deadline - time.monotonic())):
            sums = came | sums
        # Its helper is slow or lost, or has other kernels and so found no sums.
        if not sums.get(shard.start):
            if queue.renew(claim, {}, 0) is None:
                raise Gone(claim.job_id)
            sums |= read_segments(work, checkpoint, shard)
    return list(_leading(sums, segments))


def _own_shards(offer: Offer, slots: int, is_stopping: Callable[[], bool]) -> Iterator[range]:
    """Taking a shard waits for Redis's disk, so each is taken in advance while many are left."""
    with ThreadPoolExecutor(1) as thread:
        shard = None if is_stopping() else offer.take()
        while shard and not is_stopping():
            is_early = offer.shards[-1].stop - shard.stop >= 2 * slots * len(shard)
            take = thread.submit(offer.take).result if is_early else offer.take
            yield shard
            shard = take()


def _leading(sums: dict[int, bytes], segments: range) -> Iterator[bytes]:
    for number in segments:
        if not sums.get(number):
            return
        yield sums[number]
