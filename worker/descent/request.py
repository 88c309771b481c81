"""What is asked of the kernels. It is the same for every dataset of a job."""

from pente.model.layout import Record
from pente.options import METHODS
from worker.descent.fields import Vector

GRADIENT_DESCENT = METHODS.index("gradient_descent")
SEQUENTIAL = METHODS.index("sequential")
MOMENTUM = METHODS.index("momentum")
LINE_SEARCH = METHODS.index("line_search")
CONJUGATE_GRADIENT = METHODS.index("conjugate_gradient")


class Request(Record):
    """A field that is named after one of the `Options` is filled from it, with NaN for None."""

    features: int  # the inputs before y
    weighted: bool  # whether a weight follows y
    fit_intercept: bool
    degree: int
    l2: float

    method: int
    standardize: bool
    learning_rate: float
    momentum: float
    max_iterations: int
    tolerance: float
    time_limit: float
    initial_coefficients: Vector
    initial_intercept: float
    history_density: int  # 0 keeps no history
