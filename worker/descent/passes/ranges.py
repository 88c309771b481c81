"""The first pass: the range and the mean of each input, from which the scaling is chosen."""

import math

from pente.model.layout import Floats, Record
from worker.descent.fields import ByLevel, Vector
from worker.descent.jit import inlined, kernel, vectorised
from worker.descent.linalg.arithmetic import assign, fill
from worker.descent.linalg.instructions import accumulate, choose, larger, smaller
from worker.descent.padding import clear_padding, fill_rows, padded, prefetch_next, reach
from worker.descent.request import CLUSTER, Request


class Ranges(Record):
    """The vectors are indexed by input: the features, then y."""

    lowest: Vector
    highest: Vector
    mean: Vector
    has_level: ByLevel
    largest_weight: float
    relative_weight: float  # the total weight over the largest, which cannot overflow
    log_weights: float  # their sum
    highest_cluster: float


@kernel
def begin(ranges: Ranges, request: Request) -> None:
    inputs, levels = request.features + 1, request.terms.all_levels
    fill(ranges.lowest, math.inf, inputs)
    fill(ranges.highest, -math.inf, inputs)
    fill(ranges.mean, 0.0, inputs)
    for level in range(levels):
        ranges.has_level[level] = False
    ranges.largest_weight = ranges.relative_weight = 0.0
    ranges.log_weights = ranges.highest_cluster = 0.0


@vectorised
def add_tile(
    ranges: Ranges,
    request: Request,
    block: Floats,
    start: int,
    count: int,
    shares: Floats,
    copy: Floats,
) -> None:
    """`shares` is room for each row's share of the tile's weight, and `copy` for one input."""
    largest, total = 1.0, float(count)
    if request.weighted:
        weights = block[request.features + 1][start:]
        largest = total = 0.0
        clear_padding(shares, count)
        for i in range(count):
            largest = larger(largest, weights[i])
        for i in range(count):
            shares[i] = weights[i] / largest
            total = accumulate(total, shares[i])
        for i in range(count):
            shares[i] *= 1 / total
            ranges.log_weights += math.log(weights[i])
    else:
        fill_rows(shares, 1 / total, count)
    if request.standard_errors == CLUSTER:
        codes = block[len(block) - 1][start:]
        for i in range(count):
            ranges.highest_cluster = larger(ranges.highest_cluster, codes[i])
    share = _add_weight(ranges, largest, total)
    for source in range(request.features + 1):
        values = block[source][start:]
        prefetch_next(values, count)
        # The order of a sum must not depend on how many rows follow in the block.
        if reach(values, count) == padded(count):
            lowest, highest, mean = _summarise(values, shares, count)
        else:
            assign(copy, 1.0, values, count)
            lowest, highest, mean = _summarise(copy, shares, count)
        _add_range(ranges, source, lowest, highest, mean, share)
        if request.terms.levels[source]:
            for i in range(count):
                ranges.has_level[request.terms.first_level[source] + int(values[i])] = True


@inlined
def _summarise(values: Floats, shares: Floats, count: int) -> tuple[float, float, float]:
    """The lowest, the highest and the mean. Any values may stand in the padding."""
    lowest = highest = first = values[0]
    half_offset = 0.0  # a whole difference could overflow
    for i in range(padded(count)):
        value = choose(i < count, values[i], first)
        lowest, highest = smaller(lowest, value), larger(highest, value)
        half_offset = accumulate(half_offset, shares[i] * (value / 2 - first / 2))
    return lowest, highest, first + half_offset + half_offset


@kernel
def merge(ranges: Ranges, later: Ranges, request: Request) -> None:
    share = _add_weight(ranges, later.largest_weight, later.relative_weight)
    ranges.log_weights += later.log_weights
    ranges.highest_cluster = max(ranges.highest_cluster, later.highest_cluster)
    for level in range(request.terms.all_levels):
        ranges.has_level[level] |= later.has_level[level]
    for j in range(request.features + 1):
        _add_range(ranges, j, later.lowest[j], later.highest[j], later.mean[j], share)


@inlined
def _add_weight(ranges: Ranges, largest: float, relative: float) -> float:
    """Add more rows' weight, and return their share of the new total."""
    overall = max(ranges.largest_weight, largest)
    added = relative * (largest / overall)
    ranges.relative_weight = ranges.relative_weight * (ranges.largest_weight / overall) + added
    ranges.largest_weight = overall
    return added / ranges.relative_weight


@inlined
def _add_range(
    ranges: Ranges, source: int, lowest: float, highest: float, mean: float, share: float
) -> None:
    lowest, highest = min(ranges.lowest[source], lowest), max(ranges.highest[source], highest)
    half_move = share * (mean / 2 - ranges.mean[source] / 2)
    ranges.lowest[source], ranges.highest[source] = lowest, highest
    ranges.mean[source] = min(max(ranges.mean[source] + half_move + half_move, lowest), highest)
