"""Newton's method for Huber's objective, in the coefficients and sigma together.

Each pass over the rows gives a quadratic, with sigma as one more coefficient that is bounded near
its value. The quadratic's minimum is the next trial, and a trial that does not gain is taken back
part of the way. The exact solution and the descent each make their own such search.

Where the best sigma is zero or tiny, sigma can fall before the coefficients are in place, and steps
of its size then jam. Such a search starts again *patiently*: it settles at each sigma in turn.
"""

import math

from pente.model.layout import Record
from worker.descent import penalty as penalties
from worker.descent.factor import Factor
from worker.descent.fields import Point, Vector
from worker.descent.jit import inlined, kernel
from worker.descent.linalg.arithmetic import add, add_point, copy_point, dot, norm
from worker.descent.passes.clipping import Clip
from worker.descent.penalty import Penalty, sign
from worker.descent.units import RESOLUTION

# The search ends when a Newton step moves the fit, and sigma, by this much of sigma.
_SETTLED = 1e-8
_SETTLED_IF_PATIENT = 1e-6  # where sigma is tiny, a lasso's ties alone can move the fit by more
# Sigma goes no lower than this much of the fit's terms, where residuals still have 11 digits.
_FLOOR = 2.0**-66
_FIRST_DAMPING, _LEAST_DAMPING = 1e-2, 1e-12
_FIRST_SHRINKAGE, _MOST_SHRINKAGE = 4.0, 1e8
_HASTY_PASSES, _PATIENT_SHRINKAGE = 150, 16.0


class Newton(Record):
    """Each point has sigma after its coefficients."""

    parameters: int  # without sigma
    clip: Clip  # for the pass at `trial`
    trial: Point
    base: Point  # the best point so far
    target: Point  # the minimum of the quadratic at `base`
    step: Vector  # from `base` to `target`
    share: float  # of that step that `trial` has taken; 0 before there is a base
    base_objective: float
    base_slope: float  # along the step
    shrinkage: float  # the most that one step may divide sigma by
    first_sigma: float
    least_sigma: float  # until a patient search has settled there; NaN for a hasty one
    is_triangle: bool
    passes: int

    # The quadratic at `base`. It is the objective times `stretch`.
    stretch: float
    downhill: Vector
    penalty: Penalty
    factor: Factor


@kernel
def begin(newton: Newton, start: Point, sigma: float, threshold: float, count: int) -> None:
    copy_point(newton.trial, start, count)
    newton.trial.high[count], newton.trial.low[count] = sigma, 0.0
    newton.parameters, newton.passes, newton.share = count, 0, 0.0
    newton.shrinkage, newton.first_sigma, newton.least_sigma = _FIRST_SHRINKAGE, sigma, math.nan
    newton.clip.threshold, newton.clip.damping = threshold, _FIRST_DAMPING
    newton.clip.sigma, newton.clip.rounding = sigma, 0.0


@kernel
def restart_if_jammed(newton: Newton) -> None:
    """Go on from the base's coefficients and the first sigma, patiently."""
    if newton.passes >= _HASTY_PASSES and math.isnan(newton.least_sigma):
        begin(newton, newton.base, newton.first_sigma, newton.clip.threshold, newton.parameters)
        newton.least_sigma = newton.first_sigma


@kernel
def lower_least_sigma(newton: Newton, terms: float) -> bool:
    """For a search that has settled. Return whether it did so only because it was patient."""
    count = newton.parameters
    if is_at_floor(newton, terms) or not newton.target.high[count] <= newton.least_sigma:
        return False
    newton.least_sigma = max(newton.least_sigma / _PATIENT_SHRINKAGE, _floor(terms))
    newton.penalty.lowest[count] = newton.least_sigma
    return True


@kernel
def judge_trial(newton: Newton, objective: float, penalty: Penalty) -> bool:
    """Whether to make the trial the base. If not, there is a nearer trial.

    `downhill` must be the trial's. Beside a wild row the objective's changes are lost in its
    rounding, and then the slope alone decides.
    """
    if newton.share == 0:
        return True
    slope = -2 * dot(newton.downhill, newton.step, newton.parameters + 1)
    for j in range(newton.parameters):
        if newton.trial.high[j] == 0:
            slope -= penalty.lasso[j] * abs(newton.step[j])
    gain, steepness = newton.base_objective - objective, -newton.base_slope
    is_unclear = abs(gain) <= 1e-12 * objective
    if slope <= 0 or (slope <= steepness / 2 if is_unclear else gain > 0):
        return True
    # Where the slope would be zero if it rose evenly.
    fraction = steepness / (steepness + slope)
    _try(newton, newton.share * (min(fraction, 0.7) if fraction > 0.02 else 0.02))
    newton.clip.damping = min(10 * newton.clip.damping, 1.0)
    return False


@kernel
def _try(newton: Newton, share: float) -> None:
    trial, count = newton.trial, newton.parameters
    copy_point(trial, newton.target if share == 1 else newton.base, count + 1)
    for j in range(count + 1 if share < 1 else 0):
        trial.high[j], trial.low[j] = add(trial.high[j], trial.low[j], share * newton.step[j], 0.0)
    newton.share, newton.clip.sigma = share, trial.high[count]


@inlined
def is_at_floor(newton: Newton, terms: float) -> bool:
    return bool(newton.base.high[newton.parameters] <= 2 * _floor(terms))


@inlined
def _floor(terms: float) -> float:
    return max(_FLOOR * terms, 1e-305)


@kernel
def accept_trial(newton: Newton, objective: float, terms: float) -> None:
    """Make the trial the base and the target, and bound sigma's next move."""
    count, quadratic = newton.parameters, newton.penalty
    sigma = newton.trial.high[count]
    if newton.share == 1:  # the quadratic was right, so trust the next one more
        was_held = sigma == quadratic.lowest[count]
        newton.shrinkage = min(newton.shrinkage ** (2 if was_held else 1), _MOST_SHRINKAGE)
        newton.clip.damping = max(newton.clip.damping / 30, _LEAST_DAMPING)
    else:
        newton.shrinkage = _FIRST_SHRINKAGE
    newton.trial.low[count], newton.base_objective = 0.0, objective
    copy_point(newton.base, newton.trial, count + 1)
    copy_point(newton.target, newton.trial, count + 1)
    lowest = sigma if is_at_floor(newton, terms) else max(sigma / newton.shrinkage, _floor(terms))
    if not (math.isnan(newton.least_sigma) or is_at_floor(newton, terms)):
        lowest = newton.least_sigma = min(newton.least_sigma, sigma)
    quadratic.ridge[count] = quadratic.lasso[count] = quadratic.ridge[count + 1] = 0.0
    quadratic.lowest[count], quadratic.highest[count], quadratic.has_kinks = lowest, 8 * sigma, True


@kernel
def try_target(newton: Newton, terms: float, room: Point) -> bool:
    """Make the target the next trial. Return whether it is so near that the search has settled."""
    count, base, quadratic, step = newton.parameters, newton.base, newton.factor, newton.step
    penalties.clip(newton.target, newton.penalty, count + 1)
    copy_point(room, newton.target, count + 1)
    add_point(room, -1.0, base, count + 1)
    slope = 0.0
    for j in range(count + 1):
        step[j] = room.high[j]
        slope -= 2 * (newton.downhill[j] / newton.stretch) * step[j]
        crossed = abs(newton.target.high[j]) - sign(base.high[j]) * newton.target.high[j]
        slope += newton.penalty.lasso[j] / newton.stretch * crossed
    for k in range(quadratic.rank):
        room.low[k] = dot(quadratic.r[k], step, count + 1)
    move = norm(room.low, quadratic.rank) + abs(step[count])
    newton.base_slope = slope
    _try(newton, 1.0)
    settled = _SETTLED if math.isnan(newton.least_sigma) else _SETTLED_IF_PATIENT
    return bool(move <= settled * base.high[count] + RESOLUTION * terms or not slope < 0)


@kernel
def measure_gradient(newton: Newton) -> float:
    """The norm of the subgradient nearest to zero, at the base, for columns of length 1."""
    square, penalty, base = 0.0, newton.penalty, newton.base
    for j in range(newton.parameters + 1):
        pull, value = newton.downhill[j], base.high[j]
        if value == 0:
            pull = sign(pull) * max(abs(pull) - penalty.lasso[j] / 2, 0.0)
        is_blocked = value == (penalty.highest[j] if pull > 0 else penalty.lowest[j])
        length = newton.factor.length[j] if j < newton.parameters else 1.0
        square += 0.0 if is_blocked or length == 0 else (2 * pull / newton.stretch / length) ** 2
    return math.sqrt(square)
