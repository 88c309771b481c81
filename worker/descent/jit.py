"""How kernels are compiled and cached."""

import gc
import hashlib
import os
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

import numba
from llvmlite import binding

from pente import options
from pente.model import doubledouble, figures, layout, records, terms
from pente.paths import cache_dir
from worker.descent.attributes import compiler_with

# Kernels allocate nothing, so they need no reference counts, which would cost more than a small
# fit's arithmetic. Division follows IEEE 754: what is undefined becomes NaN.
_FLAGS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

# Most loops are over a few coefficients. Vectorised, unrolled or turned into calls of `memset`,
# they are slower, and take longer to compile. No vector is as narrow as this preference.
_FLAGS["pipeline_class"] = compiler_with('"prefer-vector-width"="64"')
binding.set_option("pente", "-unroll-runtime=false")
binding.set_option("pente", "-disable-loop-idiom-all")
binding.set_option("pente", "-inline-threshold=2000")

_INNER_FLAGS: dict[str, Any] = _FLAGS | {"no_cpython_wrapper": True}
_VECTOR_FLAGS: dict[str, Any] = _INNER_FLAGS | {"pipeline_class": compiler_with("noinline")}

_SOURCES = [
    *sorted(Path(__file__).parent.rglob("*.py")),
    *(Path(str(module.__file__)) for module in (doubledouble, figures, layout, records, terms)),
]
# Names the kernels' code. Numba itself checks only an entry point's own file for changes.
DIGEST = hashlib.sha256(
    b"".join(path.read_bytes() for path in _SOURCES)
    + repr([(name, value) for name, value in vars(options).items() if name.isupper()]).encode()
).digest()[:8]


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only other kernels call."""
    return cast(Function, numba.njit(**_INNER_FLAGS)(function))


def vectorised[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a kernel whose loops are long, as those over a tile's rows are."""
    return cast(Function, numba.njit(forceinline=False, **_VECTOR_FLAGS)(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a kernel so short that a call would cost as much as its body."""
    return cast(Function, numba.njit(forceinline=True, **_INNER_FLAGS)(function))


def spliced[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a kernel as part of its one caller.

    Each kernel is compiled together with all that it calls, so a layer that only passes work on
    would add seconds to the first start.
    """
    return cast(Function, numba.njit(inline="always", **_INNER_FLAGS)(function))


def entry_point[Function: Callable[..., Any]](signature: Any) -> Callable[[Function], Function]:
    """Compile a kernel that Python calls, at once, and keep the machine code on disk.

    Numba needs to write to its cache even to read it, and runs whatever it finds there. So it
    works in a temporary folder, and what is kept is an archive of that, which has checksums.
    """

    def compile_now(function: Function) -> Function:
        dispatcher: Any = numba.njit(nogil=True, **_FLAGS)(function)
        archive = cache_dir() / "kernels" / f"{function.__name__}-{DIGEST.hex()}.zip"
        with suppress(OSError), tempfile.TemporaryDirectory(prefix="pente-kernels-") as folder:
            if _is_whole(archive):
                with zipfile.ZipFile(archive) as kept:
                    kept.extractall(folder)
            numba.config.CACHE_DIR = folder  # type: ignore[attr-defined]
            dispatcher.enable_caching()
            with _without_full_collections():
                dispatcher.compile(signature)
            if dispatcher.stats.cache_misses:
                _keep(Path(folder), archive)
        if not dispatcher.signatures:  # there is nowhere to write
            dispatcher = numba.njit(signature, nogil=True, **_FLAGS)(function)
        dispatcher.disable_compile()
        return cast(Function, dispatcher)

    return compile_now


@contextmanager
def _without_full_collections() -> Iterator[None]:
    """What Numba keeps for a while it keeps for good, so searching that only costs time."""
    usual = gc.get_threshold()
    gc.set_threshold(20_000, 10, 10**6)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _is_whole(archive: Path) -> bool:
    try:
        with zipfile.ZipFile(archive) as kept:
            return kept.testzip() is None
    except Exception:  # damage can surface as almost any error
        return False


def _keep(folder: Path, archive: Path) -> None:
    archive.parent.mkdir(parents=True, exist_ok=True)
    partial = archive.with_suffix(f".{os.getpid()}")
    try:
        with zipfile.ZipFile(partial, "w") as kept:
            for path in folder.rglob("*.nb?"):
                kept.write(path, path.relative_to(folder))
        partial.replace(archive)
    finally:
        partial.unlink(missing_ok=True)
