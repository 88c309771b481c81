"""Where the descent is: a move from an anchor, whose gradient is known more exactly."""

from pente.model.layout import Record
from worker.descent.fields import Point, Vector
from worker.descent.jit import inlined
from worker.descent.linalg.arithmetic import ROUNDING, add_multiple, assign, dot, norm
from worker.descent.solvers.coordinates import Frame
from worker.descent.solvers.kinks import Kinks, steepest


class Anchor(Record):
    point: Point  # in working coordinates
    position: Vector  # in the descent's
    gradient: Vector
    misfit: Vector  # target - R point, whose square is the factor's part of the loss
    noise: float  # how far rounding may have taken `gradient` from the truth
    kinks: Kinks
    is_on_rows: bool  # whether `gradient` came from the rows, or only from the factor


class Iterate(Record):
    delta: Vector  # from the anchor, in the descent's coordinates
    change_of_fit: Vector  # R T delta
    gradient: Vector
    steepest: Vector  # with kinks: the subgradient nearest to zero
    gradient_norm: float  # of that, or else of the gradient
    excess_loss: float  # above `Yardsticks.loss_base`
    iterations: int
    cycle_steps: int  # since the anchor was set


@inlined
def evaluate(iterate: Iterate, anchor: Anchor, frame: Frame) -> None:
    """Work out everything that follows from `delta`."""
    count, rank, change = frame.parameters, frame.rank, iterate.change_of_fit
    assign(change, iterate.delta[0], frame.basis[0], rank)
    for j in range(1, count):
        add_multiple(change, iterate.delta[j], frame.basis[j], rank)
    excess = 0.0
    for k in range(rank):
        excess += (anchor.misfit[k] - change[k]) ** 2
    for j in range(count):
        iterate.gradient[j] = anchor.gradient[j] + 2 * dot(frame.basis[j], change, rank)
    kinks, gradient = anchor.kinks, iterate.gradient
    if kinks.is_any:
        for j in range(count):
            iterate.steepest[j] = steepest(kinks, j, iterate.delta[j], gradient[j])
            excess += kinks.lasso[j] * abs(iterate.delta[j] - kinks.zero[j])
        gradient = iterate.steepest
    iterate.excess_loss, iterate.gradient_norm = excess, norm(gradient, count)


@inlined
def gradient_noise(iterate: Iterate, anchor: Anchor, frame: Frame) -> float:
    """How far rounding may have taken the iterate's gradient from the truth."""
    moved = norm(iterate.delta, frame.parameters)
    return anchor.noise + ROUNDING * frame.sigma_max * moved * frame.sigma_max
