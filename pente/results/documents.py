"""Jobs and results as the API and webhooks show them. orjson writes what is not finite as null."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from datetime import UTC, datetime
from functools import lru_cache
from itertools import compress, repeat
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
Columns = dict[str, Any]  # by name, a value for each result
NamesByPlace = dict[int, list[str] | None]  # for the results that can have any. None if not known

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
    seconds, rest = divmod(milliseconds, 1000)
    return f"{_to_the_second(seconds)}.{rest:03}Z"


@lru_cache(maxsize=64)
def _to_the_second(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().removesuffix("+00:00")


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
    figures, options = inference.figures(results, rows_dropped, spec), spec.options
    columns = {name: values.tolist() for name, values in figures.items()}
    columns |= {name: [int(n) if n < 2**53 else n for n in columns[name]] for name in _COUNTS}
    columns["undetermined"] = _for_each(undetermined_names(results, spec), len(results))
    columns["undefined"] = undefined or [None] * len(results)
    names, descent, exact, tests = _coefficients(results, spec)
    for place, reason in enumerate(columns["stop_reason"]):
        if reason == DIVERGED:
            descent["coefficients"][place] = descent["intercept"][place] = None

    def section(name: str) -> Columns:
        return {shown_as: columns[figure] for shown_as, figure in _SECTIONS[name]}

    how: Columns = {"method": repeat(options.method), "standardize": repeat(options.standardize)}
    errors = {name: repeat(getattr(options, name)) for name in ("standard_errors", "confidence")}
    levels = baselines(results, spec)
    return list(
        _by_row(
            feature_names=names,
            units=repeat(spec.units),
            baselines=_by_row(**levels) if levels else repeat({}),
            **descent,
            stop_reason=[STOP_REASONS[code] for code in columns["stop_reason"]],
            **section(RESULT),
            penalty=_by_row(**section(PENALTY), units=repeat(options.penalty_units)),
            at_bounds=_for_each(names_at_bounds(results, spec), len(results)),
            descent=_by_row(**how, **section(DESCENT)),
            exact=_by_row(**exact, **section(EXACT), undetermined=columns["undetermined"]),
            comparison=_by_row(**section(COMPARISON)),
            statistics=_by_row(**section(STATISTICS), **errors, **tests),
            holdout=repeat(None) if options.holdout is None else _by_row(**section(HOLDOUT)),
            warnings=_warnings(advice.codes(figures, spec), columns, spec),
        )
    )


def _by_row(**columns: Iterable[Any]) -> Iterator[Document]:
    """A dictionary for each row of these columns. A batch has too many for a loop in Python."""
    return map(dict, map(zip, repeat(tuple(columns)), zip(*columns.values(), strict=False)))


def _coefficients(
    results: Records, spec: Spec
) -> tuple[list[list[str]], Columns, Columns, Columns]:
    """Each result's names. Then its descent's values, its exact ones, and their tests."""
    estimates, all_names, width = results["estimates"], spec.column_names, spec.columns + 1
    tested = inference.coefficient_tests(results, spec.options.confidence)
    each = tested.reshape(-1, len(TEST_FIGURES)).T.tolist()
    flat = list(_by_row(**dict(zip(TEST_FIGURES, each, strict=True))))
    tests: Columns = {
        "coefficients": [flat[first : first + width - 1] for first in range(0, len(flat), width)],
        "intercept": flat[width - 1 :: width],
    }
    descent, exact = (
        {"coefficients": values[:, :-1].tolist(), "intercept": values[:, -1].tolist()}
        for values in (estimates["descent"], estimates["exact"])
    )
    names = [all_names] * len(results)
    for place in (results["summary"]["parameters"] < spec.parameters).nonzero()[0].tolist():
        # A dataset has no coefficients for the levels that it lacks.
        held = np.flatnonzero(estimates["standing"][place, :-1] != ABSENT).tolist()
        held = spec.design.in_own_order(held, results["baselines"][place].tolist())
        for lists in (names, *(part["coefficients"] for part in (descent, exact, tests))):
            lists[place] = [lists[place][column] for column in held]
    return names, descent, exact, tests


def _warnings(codes: list[tuple[str, ...]], columns: Columns, spec: Spec) -> list[list[Document]]:
    found: list[list[Document]] = [[]] * len(codes)
    for place in compress(range(len(codes)), codes):
        fit = {name: values[place] for name, values in columns.items()} | {"warnings": codes[place]}
        found[place] = [
            {"code": code, "message": advice.message(code, fit, spec)} for code in codes[place]
        ]
    return found


def baselines(results: Records, spec: Spec) -> dict[str, list[str | None]]:
    """By category, the level that each result's coefficients are against. None if not fitted."""
    found = {}
    for name, (place, levels) in spec.design.contrasted.items():
        codes = results["baselines"][:, place]
        is_known = (results["summary"]["outcome"] == FITTED) & (codes >= 0) & (codes < len(levels))
        spellings = np.array([*levels, None], object)
        found[name] = spellings[np.where(is_known, codes, -1).astype(int)].tolist()
    return found


def undetermined_names(results: Records, spec: Spec) -> NamesByPlace:
    """The coefficients that differ between a result's equally good solutions."""
    lacking = results["summary"]["nullity"].nonzero()[0].tolist()
    return _names_standing(UNDETERMINED, results, lacking, spec)


def names_at_bounds(results: Records, spec: Spec) -> NamesByPlace:
    """The coefficients of a result's exact solution that rest on a bound."""
    bounded = range(len(results) if spec.options.bounds else 0)
    return _names_standing(AT_BOUND, results, bounded, spec)


def _names_standing(
    wanted: float, results: Records, places: Sequence[int], spec: Spec
) -> NamesByPlace:
    found: NamesByPlace = {}
    names = [*spec.column_names, "intercept"] if len(places) else []
    for place in places:
        standing = results["estimates"]["standing"][place]
        is_known = not np.isnan(standing[0])  # format 1 does not have it
        found[place] = list(compress(names, standing == wanted)) if is_known else None
    return found


def _for_each(names: NamesByPlace, count: int) -> list[list[str] | None]:
    return list(map(names.get, range(count), repeat([])))
