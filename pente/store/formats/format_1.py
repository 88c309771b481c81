"""What a retry needs to know of format 1. This describes a release, so it never changes."""

import hashlib
from typing import Any

import numpy as np
import orjson

from pente.model.datasets import Datasets

DEFAULT_OPTIONS: dict[str, Any] = {
    "method": "conjugate_gradient",
    "learning_rate": None,
    "momentum": None,
    "standardize": True,
    "max_iterations": 100_000,
    "tolerance": None,
    "time_limit": 600.0,
    "initial_coefficients": None,
    "initial_intercept": 0.0,
    "fit_intercept": True,
    "l2": 0.0,
    "degree": 1,
    "missing": "drop",
    "confidence": 0.95,
}


def fingerprint(stored_spec: bytes, datasets: Datasets, errors: dict[int, dict[str, str]]) -> bytes:
    """It covered the whole spec as stored, and the items' errors in that release's words."""
    digest = hashlib.sha256(stored_spec)
    digest.update(orjson.dumps([datasets.keys, sorted(errors.items())]))
    for array in (datasets.offsets, datasets.rows_dropped, *datasets.columns):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest().encode()
