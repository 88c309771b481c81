"""Format 1's results and models. This describes a release, so it never changes."""

from typing import Any

import numpy as np

from pente.model.jobs import Spec
from pente.model.layout import Records

_SUMMARY = [
    *((name, "u1") for name in ("outcome", "stop_reason", "agrees", "usable")),
    *(("rank", "<i4"), ("rows", "<i8"), ("iterations", "<i8")),
    *(
        (name, "<f8")
        for name in (
            *("loss", "gradient_norm", "learning_rate", "momentum", "max_stable_learning_rate"),
            *("lambda_max", "lambda_min", "condition_number", "estimated_iterations"),
            *("exact_loss", "coefficient_error", "prediction_error", "loss_gap", "unexplained"),
            *("residual_sd", "durbin_watson", "max_abs_residual"),
        )
    ),
]
# Figures that came later, but follow from those.
_IMPLIED = [
    *((name, "<i8") for name in ("parameters", "nullity", "free_parameters", "test_freedom")),
    *((name, "<f8") for name in ("noise", "l1", "l2")),
]
_ESTIMATES = ("descent", "exact", "standard_error")
_MODEL_ROWS = (
    *("scale", "multiplier", "centre", "lowest", "highest"),
    *("exact", "exact_low", "descent", "descent_low"),
)


def read_results(stored: bytes, spec: Spec, end_mark: int) -> tuple[Records, int]:
    """The records up to the first that starts with `end_mark`, and how many bytes they took."""
    estimates = [(name, "<f8", (spec.columns + 1,)) for name in _ESTIMATES]
    old = _leading(stored, [("summary", _SUMMARY), ("estimates", estimates)], end_mark)
    results = np.ones(len(old), [("summary", _SUMMARY + _IMPLIED), ("estimates", estimates)])
    # A model's `directions` had the noise multiplied in, so here it stays 1.
    results["summary"][[name for name, _ in _SUMMARY]] = old["summary"]
    results["summary"]["parameters"] = spec.parameters
    results["summary"]["test_freedom"] = old["summary"]["rows"] - old["summary"]["rank"]
    results["summary"]["free_parameters"] = old["summary"]["rank"]
    is_fitted = old["summary"]["rows"] > 0
    results["summary"]["nullity"] = (spec.parameters - old["summary"]["rank"]) * is_fitted
    results["summary"]["l1"], results["summary"]["l2"] = 0, spec.options.l2
    results["estimates"] = old["estimates"]
    return results, old.nbytes


def read_models(stored: bytes, spec: Spec, end_mark: int) -> tuple[Records, int]:
    """As `read_results`. What belongs to an input was repeated for each of its powers."""
    width = spec.parameters + 1
    fields: list[Any] = [(name, "<f8", (width,)) for name in _MODEL_ROWS]
    fields.append(("directions", "<f8", (spec.parameters, width)))
    old = _leading(stored, fields, end_mark)
    models = np.zeros(len(old), [*fields, ("origin", "<f8", (width,))])
    models[[field[0] for field in fields]] = old
    first_powers = slice(int(spec.options.fit_intercept), None, spec.options.degree)
    for name in ("scale", "lowest", "highest"):
        models[name][:, : len(spec.features) + 1] = old[name][:, first_powers]
    return models, old.nbytes


def _leading(stored: bytes, fields: list[Any], end_mark: int) -> Records:
    dtype = np.dtype(fields)
    first_bytes = stored[:: dtype.itemsize]
    return np.frombuffer(stored, dtype, len(first_bytes.partition(bytes([end_mark]))[0]))
