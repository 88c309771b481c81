"""The lasso and the bounds as the descent sees them: in its coordinates, from its anchor.

A coefficient is at a kink exactly when its move equals that kink's.
"""

from pente.model.layout import Floats, Record
from worker.descent.fields import Point, Vector
from worker.descent.jit import inlined, kernel
from worker.descent.penalty import Penalty, clip, sign


class Kinks(Record):
    is_any: bool
    lasso: Vector
    # The descent's gradients include the lasso's slope on this side of zero, which is the anchor's.
    side: Vector
    # The moves that reach each kink.
    zero: Vector
    lowest: Vector
    highest: Vector


@kernel
def place(kinks: Kinks, penalty: Penalty, anchor: Point, unit: Floats, count: int) -> None:
    """`unit` is what a move of 1 does to each working coefficient."""
    kinks.is_any = penalty.has_kinks
    for j in range(count if kinks.is_any else 0):
        high, low = anchor.high[j], anchor.low[j]
        kinks.lasso[j], kinks.side[j] = penalty.lasso[j] * unit[j], sign(high)
        kinks.zero[j] = (-high - low) / unit[j]
        kinks.lowest[j] = ((penalty.lowest[j] - high) - low) / unit[j]
        kinks.highest[j] = ((penalty.highest[j] - high) - low) / unit[j]


@inlined
def side_of(kinks: Kinks, j: int, move: float, direction: float) -> float:
    """Which side of zero a coefficient is on, as it leaves `move` in this direction."""
    return direction if move == kinks.zero[j] else sign(move - kinks.zero[j])


@inlined
def steepest(kinks: Kinks, j: int, move: float, gradient: float) -> float:
    """The subgradient nearest to zero, which is zero where a coefficient is at its best."""
    up = gradient + (side_of(kinks, j, move, 1.0) - kinks.side[j]) * kinks.lasso[j]
    if up < 0 and move < kinks.highest[j]:
        return float(up)
    down = gradient + (side_of(kinks, j, move, -1.0) - kinks.side[j]) * kinks.lasso[j]
    return float(down) if down > 0 and move > kinks.lowest[j] else 0.0


@inlined
def proximal(kinks: Kinks, j: int, move: float, rate: float) -> float:
    """The proximal map: where a gradient step of this rate, which led to `move`, ends instead."""
    shrinkage = rate * kinks.lasso[j]
    above, below = move - (1 - kinks.side[j]) * shrinkage, move + (1 + kinks.side[j]) * shrinkage
    move = above if above > kinks.zero[j] else kinks.zero[j] if below >= kinks.zero[j] else below
    # Written so that NaN stays NaN, and a run that overflows is seen to diverge.
    move = kinks.lowest[j] if move < kinks.lowest[j] else move
    return float(kinks.highest[j] if move > kinks.highest[j] else move)


@inlined
def is_at_kink(kinks: Kinks, j: int, move: float) -> bool:
    is_zero = move == kinks.zero[j] and kinks.lasso[j] > 0
    return bool(is_zero or move == kinks.lowest[j] or move == kinks.highest[j])


@kernel
def snap(point: Point, kinks: Kinks, penalty: Penalty, delta: Floats, count: int) -> None:
    """Make exact those of the anchor's coefficients, moved by `delta`, that reached a kink."""
    for j in range(count):
        if delta[j] == kinks.lowest[j]:
            point.high[j], point.low[j] = penalty.lowest[j], 0.0
        elif delta[j] == kinks.highest[j]:
            point.high[j], point.low[j] = penalty.highest[j], 0.0
        elif delta[j] == kinks.zero[j] and kinks.lasso[j] > 0:
            point.high[j] = point.low[j] = 0.0
    clip(point, penalty, count)
