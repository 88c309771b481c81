"""Jobs and results as the API and webhooks show them. orjson writes what is not finite as null."""

from collections.abc import Sequence
from dataclasses import fields
from datetime import UTC, datetime
from itertools import compress
from typing import Any

import numpy as np

from pente.model.figures import (
    COMPARISON,
    DESCENT,
    EXACT,
    FIGURES,
    HOLDOUT,
    PENALTY,
    RESULT,
    STATISTICS,
    in_section,
)
from pente.model.jobs import Job, Spec
from pente.model.layout import Integers, Records
from pente.model.records import ABSENT, AT_BOUND, DIVERGED, FITTED, STOP_REASONS, UNDETERMINED
from pente.options import Options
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

_SECTIONS = {
    section: [(shown_as, figure.name) for shown_as, figure in in_section(section).items()]
    for section in (RESULT, EXACT, COMPARISON, STATISTICS, DESCENT, HOLDOUT, PENALTY)
}
_COUNTS = [figure.name for figure in FIGURES if figure.shown.is_count]
_OPTIONS = [option.name for option in fields(Options)]
TEST_FIGURES = ("standard_error", "t", "p_value", "lower", "upper", "vif")


def job_document(job: Job) -> Document:
    progress, error, result = (_fit_state if job.spec.kind == "fit" else _batch_state)(job)
    return {
        "id": job.id,
        "kind": job.spec.kind,
        "status": job.status,
        "label": job.spec.label,
        "created_at": timestamp(job.created_at),
        "started_at": timestamp(job.started_at),
        "finished_at": timestamp(job.finished_at),
        "expires_at": timestamp(job.expires_at),
        "ttl": job.ttl,
        "dataset": job.spec.dataset,
        "formula": job.spec.formula,
        "options": {name: getattr(job.spec.options, name) for name in _OPTIONS},
        "webhook": job.webhook and {"status": job.webhook.status, "attempts": job.webhook.attempts},
        "progress": progress,
        "error": error,
        "result": result,
    }


def timestamp(milliseconds: int | None) -> str | None:
    if milliseconds is None:
        return None
    moment = datetime.fromtimestamp(milliseconds / 1000, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _fit_state(job: Job) -> tuple[Document, Document | None, Document | None]:
    if job.status == "succeeded" and job.labels and job.result is not None:
        dropped, undefined = job.labels.rows_dropped, [job.labels.undefined.get("0")]
        [result] = result_documents(job.result, dropped, job.spec, undefined)
        last = {name: result[name] for name in ("iterations", "loss", "gradient_norm")}
        return {"fraction": 1.0, **last}, None, result
    progress = {"fraction": 0.0, "iterations": 0, "loss": None, "gradient_norm": None}
    error = job.error or (WORKER_LOST if job.result is None else OUT_OF_RANGE)
    return progress | job.progress, error if job.status == "failed" else None, None


def _batch_state(job: Job) -> tuple[Document, Document | None, Document | None]:
    counts = {name: job.counts.get(name, 0) for name in ("total", "succeeded", "failed")}
    fraction = (counts["succeeded"] + counts["failed"]) / max(counts["total"], 1)
    result = {
        **counts,
        "usable": job.counts.get("usable", 0),
        "stop_reasons": {reason: job.counts.get(reason, 0) for reason in STOP_REASONS},
        "feature_names": job.spec.column_names,
        "units": job.spec.units,
    }
    if job.status == "failed":  # before its rows were grouped
        return {"fraction": fraction, **counts}, job.error or WORKER_LOST, None
    return {"fraction": fraction, **counts}, None, result if job.has_ended else None


def result_documents(
    results: Records,
    rows_dropped: Sequence[int] | Integers,
    spec: Spec,
    undefined: Sequence[dict[str, int] | None] = (),
) -> list[Document]:
    """The `result` of each of these fitted datasets. `undefined` is as their labels have it."""
    figures = inference.figures(results, rows_dropped, spec)
    tests = inference.coefficient_tests(results, spec.options.confidence)
    names, estimates = spec.column_names, results["estimates"]
    columns = {name: values.tolist() for name, values in figures.items()}
    columns |= {name: estimates[name].tolist() for name in ("descent", "exact")}
    columns |= {"tests": tests.tolist(), "warnings": advice.codes(figures, spec)}
    columns["undetermined"] = undetermined_names(results, spec)
    columns["at_bounds"] = names_at_bounds(results, spec)
    columns["feature_names"] = [names] * len(results)
    columns["undefined"] = undefined or [None] * len(results)
    levels = baselines(results, spec)
    columns["baselines"] = [{name: levels[name][n] for name in levels} for n in range(len(results))]
    for place in np.flatnonzero(figures["parameters"] < spec.parameters).tolist():
        # A dataset has no coefficients for the levels that it lacks.
        held = np.flatnonzero(estimates["standing"][place, :-1] != ABSENT).tolist()
        held = spec.design.in_own_order(held, results["baselines"][place].tolist())
        columns["feature_names"][place] = [names[column] for column in held]
        for name in ("descent", "exact", "tests"):
            columns[name][place] = [columns[name][place][column] for column in (*held, -1)]
    units = spec.units
    return [
        _result(dict(zip(columns, row, strict=True)), spec, units)
        for row in zip(*columns.values(), strict=True)
    ]


def baselines(results: Records, spec: Spec) -> dict[str, list[str | None]]:
    """By category, the level that each result's coefficients are against. None if not fitted."""
    found = {}
    for name, (place, levels) in spec.design.contrasted.items():
        codes = results["baselines"][:, place]
        is_known = (results["summary"]["outcome"] == FITTED) & (codes >= 0) & (codes < len(levels))
        spellings = np.array([*levels, None], object)
        found[name] = spellings[np.where(is_known, codes, -1).astype(int)].tolist()
    return found


def undetermined_names(results: Records, spec: Spec) -> list[list[str] | None]:
    """For each result, the coefficients that differ between its equally good solutions."""
    lacking = np.flatnonzero(results["summary"]["nullity"])
    return _names_standing(UNDETERMINED, results, lacking, spec)


def names_at_bounds(results: Records, spec: Spec) -> list[list[str] | None]:
    """For each result, the coefficients of its exact solution that rest on a bound."""
    bounded = np.arange(len(results) if spec.options.bounds else 0)
    return _names_standing(AT_BOUND, results, bounded, spec)


def _names_standing(
    wanted: float, results: Records, places: Integers, spec: Spec
) -> list[list[str] | None]:
    """Only the results at `places` can have any."""
    found: list[list[str] | None] = [[]] * len(results)
    names = [*spec.column_names, "intercept"] if len(places) else []
    for place, standing in zip(places, results["estimates"]["standing"][places], strict=True):
        is_known = not np.isnan(standing[0])  # format 1 does not have it
        found[place] = list(compress(names, standing == wanted)) if is_known else None
    return found


def _result(fit: inference.Fit, spec: Spec, units: dict[str, str]) -> Document:
    diverged = fit["stop_reason"] == DIVERGED
    tested = [dict(zip(TEST_FIGURES, test, strict=True)) for test in fit["tests"]]
    fit |= {name: int(fit[name]) for name in _COUNTS if fit[name] < 2**53}

    def section(name: str) -> Document:
        return {shown_as: fit[figure] for shown_as, figure in _SECTIONS[name]}

    return {
        "feature_names": fit["feature_names"],
        "units": units,
        "baselines": fit["baselines"],
        "coefficients": None if diverged else fit["descent"][:-1],
        "intercept": None if diverged else fit["descent"][-1],
        "stop_reason": STOP_REASONS[fit["stop_reason"]],
        **section(RESULT),
        PENALTY: {**section(PENALTY), "units": spec.options.penalty_units},
        "at_bounds": fit["at_bounds"],
        DESCENT: {
            "method": spec.options.method,
            "standardize": spec.options.standardize,
            **section(DESCENT),
        },
        EXACT: {
            "coefficients": fit["exact"][:-1],
            "intercept": fit["exact"][-1],
            **section(EXACT),
            "undetermined": fit["undetermined"],
        },
        COMPARISON: section(COMPARISON),
        STATISTICS: {
            **section(STATISTICS),
            "standard_errors": spec.options.standard_errors,
            "confidence": spec.options.confidence,
            "coefficients": tested[:-1],
            "intercept": tested[-1],
        },
        HOLDOUT: None if spec.options.holdout is None else section(HOLDOUT),
        "warnings": [
            {"code": code, "message": advice.message(code, fit, spec)} for code in fit["warnings"]
        ],
    }
