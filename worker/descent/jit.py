"""How kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from pente import options
from pente.model import doubledouble, records
from pente.paths import cache_dir

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they need no reference counts, which would cost more than a small
# fit's arithmetic. Division follows IEEE 754: what is undefined becomes NaN.
_FLAGS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INNER_FLAGS: dict[str, Any] = _FLAGS | {"no_cpython_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that only other kernels call."""
    return cast(Function, numba.njit(**_INNER_FLAGS)(function))


def inlined(function: Function) -> Function:
    """Compile a kernel so short that a call would cost as much as its body."""
    return cast(Function, numba.njit(forceinline=True, **_INNER_FLAGS)(function))


def entry_point(signature: Any) -> Callable[[Function], Function]:
    """Compile a kernel that Python calls, at once, and keep the machine code on disk.

    Numba checks only the entry point's own file for changes, so the cache folder is named after
    every file that the code is compiled from.
    """
    shared = (Path(str(module.__file__)) for module in (doubledouble, options, records))
    sources = [*sorted(Path(__file__).parent.rglob("*.py")), *shared]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    numba.config.CACHE_DIR = str(cache_dir() / "kernels" / digest[:16])  # type: ignore[attr-defined]
    return cast(Any, numba.njit(signature, cache=True, nogil=True, **_FLAGS))
