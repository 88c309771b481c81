"""Student's t distribution, from SciPy's build."""

from typing import Any

from llvmlite import binding
from numba import types
from numba.extending import get_cython_function_address
from scipy.special import cython_special

from worker.descent.jit import inlined

# Where SciPy has one for each precision, the first is float64's.
_NAME = min(name for name in cython_special.__pyx_capi__ if name.endswith("stdtrit"))
binding.add_symbol("pente_stdtrit", get_cython_function_address(cython_special.__name__, _NAME))
_quantile: Any = types.ExternalFunction(
    "pente_stdtrit", types.float64(types.float64, types.float64, types.intc)
)


@inlined
def critical_value(freedom: float, confidence: float) -> float:
    """How many standard errors an interval reaches to each side."""
    return float(-_quantile(freedom, (1 - confidence) / 2, 0))
