"""Where the descent is: a move from an anchor, whose gradient is known more exactly."""

from pente.model.layout import Record
from worker.descent.fields import Point, Vector
from worker.descent.jit import inlined
from worker.descent.linalg.arithmetic import add_multiple, assign, dot, norm
from worker.descent.solvers.coordinates import Frame


class Anchor(Record):
    point: Point  # in working coordinates
    position: Vector  # in the descent's
    gradient: Vector
    misfit: Vector  # target - R point, whose square is the loss above the least
    noise: float  # how far rounding may have taken `gradient` from the truth
    is_on_rows: bool  # whether `gradient` came from the rows, or only from the factor


class Iterate(Record):
    delta: Vector  # from the anchor, in the descent's coordinates
    change_of_fit: Vector  # R T delta
    gradient: Vector
    gradient_norm: float
    excess_loss: float  # above the least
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
    iterate.excess_loss, iterate.gradient_norm = excess, norm(iterate.gradient, count)
