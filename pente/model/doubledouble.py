"""Error-free addition, written so that it runs on NumPy arrays and compiles in kernels alike."""

from typing import Any


def two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """Return a + b rounded, and the error of that rounding (Knuth)."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)
