"""What a caller asks of a fit, with every default filled in."""

from dataclasses import dataclass

METHODS = ("gradient_descent", "sequential", "momentum", "line_search", "conjugate_gradient")
FIXED_STEP_METHODS = METHODS[:3]
MAX_COLUMNS = 500
MAX_HISTORY = 1000


@dataclass(frozen=True, slots=True)
class Options:
    """The hyperparameters of a job. `None` leaves the choice to the descent."""

    method: str = "conjugate_gradient"
    learning_rate: float | None = None
    momentum: float | None = None
    standardize: bool = True
    max_iterations: int = 100_000
    tolerance: float | None = None
    time_limit: float = 600.0
    initial_coefficients: list[float] | None = None
    initial_intercept: float = 0.0
    fit_intercept: bool = True
    l2: float = 0.0
    degree: int = 1
    missing: str = "drop"
    confidence: float = 0.95


def column_names(features: list[str], degree: int) -> list[str]:
    """Name the powers 1 to `degree` of each feature, feature by feature."""
    powers = range(1, degree + 1)
    return [name if power == 1 else f"{name}^{power}" for name in features for power in powers]
