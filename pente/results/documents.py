"""Jobs and results as the API and webhooks show them. orjson writes what is not finite as null."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from pente.model.jobs import Job, Spec
from pente.model.records import DIVERGED, STOP_REASONS, Integers, Records, result_dtype
from pente.results import advice, inference

Document = dict[str, Any]

WORKER_LOST = {
    "code": "worker_lost",
    "detail": "Workers were lost three times in a row on this work. It may need more memory.",
}
OUT_OF_RANGE = {
    "code": "out_of_range",
    "detail": "A coefficient is too large or too small for float64. Rescale x or y.",
}

DESCENT_FIGURES = (
    "learning_rate",
    "momentum",
    "max_stable_learning_rate",
    "lambda_max",
    "lambda_min",
    "condition_number",
    "estimated_iterations",
)
COMPARISON_FIGURES = ("agrees", "coefficient_error", "prediction_error", "loss_gap")
STATISTICS = (
    "r_squared",
    "adjusted_r_squared",
    "residual_sd",
    "degrees_of_freedom",
    "f_statistic",
    "f_p_value",
    "durbin_watson",
    "max_abs_residual",
)
TEST_FIGURES = ("standard_error", "t", "p_value", "lower", "upper")


def job_document(job: Job) -> Document:
    progress, error, result = (_fit_state if job.spec.kind == "fit" else _batch_state)(job)
    return {
        "id": job.id,
        "kind": job.spec.kind,
        "status": job.status,
        "label": job.spec.label,
        "created_at": _timestamp(job.created_at),
        "started_at": _timestamp(job.started_at),
        "finished_at": _timestamp(job.finished_at),
        "expires_at": _timestamp(job.expires_at),
        "progress": progress,
        "error": error,
        "result": result,
    }


def _timestamp(milliseconds: int | None) -> str | None:
    if milliseconds is None:
        return None
    moment = datetime.fromtimestamp(milliseconds / 1000, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _fit_state(job: Job) -> tuple[Document, Document | None, Document | None]:
    if job.status == "succeeded" and job.labels:
        records = np.frombuffer(job.result, result_dtype(job.spec.columns))
        [result] = result_documents(records, job.labels.rows_dropped, job.spec)
        last = {name: result[name] for name in ("iterations", "loss", "gradient_norm")}
        return {"fraction": 1.0, **last}, None, result
    progress = {"fraction": 0.0, "iterations": 0, "loss": None, "gradient_norm": None}
    error = (OUT_OF_RANGE if job.result else WORKER_LOST) if job.status == "failed" else None
    return progress | job.progress, error, None


def _batch_state(job: Job) -> tuple[Document, Document | None, Document | None]:
    counts = {name: job.counts.get(name, 0) for name in ("total", "succeeded", "failed")}
    fraction = (counts["succeeded"] + counts["failed"]) / counts["total"]
    result = {
        **counts,
        "usable": job.counts.get("usable", 0),
        "stop_reasons": {reason: job.counts.get(reason, 0) for reason in STOP_REASONS},
        "feature_names": job.spec.column_names,
        "units": job.spec.units,
    }
    return {"fraction": fraction, **counts}, None, result if job.has_ended else None


def assess(
    results: Records, rows_dropped: Sequence[int] | Integers, spec: Spec
) -> tuple[inference.Figures, inference.Figures]:
    """The scalars of fitted datasets, and which of the datasets each warning applies to."""
    figures = inference.figures(results, spec) | {"rows_dropped": np.array(rows_dropped, np.int64)}
    return figures, advice.applicable(figures)


def result_documents(
    results: Records, rows_dropped: Sequence[int] | Integers, spec: Spec
) -> list[Document]:
    """The `result` of each of these fitted datasets."""
    figures, warnings = assess(results, rows_dropped, spec)
    tests = inference.coefficient_tests(
        results, figures["degrees_of_freedom"], spec.options.confidence
    )
    scalars = {**figures, **warnings, "rows_dropped": figures["rows_dropped"]}
    names = list(scalars)
    rows = zip(*(column.tolist() for column in scalars.values()), strict=True)
    shared = {"feature_names": spec.column_names, "units": spec.units}
    return [
        shared | _result(dict(zip(names, row, strict=True)), estimates, tested, spec)
        for row, estimates, tested in zip(
            rows, results["estimates"].tolist(), tests.tolist(), strict=True
        )
    ]


def _result(
    fit: advice.Scalars, estimates: list[list[float]], tests: list[list[float]], spec: Spec
) -> Document:
    descent, exact, _ = estimates
    diverged = fit["stop_reason"] == DIVERGED
    tested = [dict(zip(TEST_FIGURES, test, strict=True)) for test in tests]
    if fit["estimated_iterations"] < 2**53:
        fit["estimated_iterations"] = int(fit["estimated_iterations"])
    return {
        "rows": fit["rows"],
        "rows_dropped": fit["rows_dropped"],
        "coefficients": None if diverged else descent[:-1],
        "intercept": None if diverged else descent[-1],
        "loss": fit["loss"],
        "gradient_norm": fit["gradient_norm"],
        "iterations": fit["iterations"],
        "stop_reason": STOP_REASONS[fit["stop_reason"]],
        "usable": fit["usable"],
        "descent": {
            "method": spec.options.method,
            "standardize": spec.options.standardize,
            **{name: fit[name] for name in DESCENT_FIGURES},
        },
        "exact": {
            "coefficients": exact[:-1],
            "intercept": exact[-1],
            "loss": fit["exact_loss"],
            "rank": fit["rank"],
            "unique": fit["unique"],
        },
        "comparison": {name: fit[name] for name in COMPARISON_FIGURES},
        "statistics": {
            **{name: fit[name] for name in STATISTICS},
            "confidence": spec.options.confidence,
            "coefficients": tested[:-1],
            "intercept": tested[-1],
        },
        "warnings": [
            {"code": code, "message": advice.message(code, fit, spec)}
            for code in advice.WARNING_CODES
            if fit[code]
        ],
    }
