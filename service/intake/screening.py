"""Decide which rows and datasets can be fitted, for JSON and for files alike."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pente.model.datasets import Datasets, count_held_out, offsets_of
from pente.model.jobs import Spec
from pente.model.layout import Flags, Floats, Integers
from pente.model.refusals import invalid

GAP_ADVICE = "If it marks a gap, list it in `missing_values`."


@dataclass(frozen=True, slots=True)
class Fault:
    """Why one dataset cannot be fitted."""

    code: str
    pointer: str
    detail: str


@dataclass(frozen=True, slots=True)
class Unscreened:
    """Datasets as they were sent, with NaN for a missing value and an infinity for a bad one.

    `describe` takes a row and a column, and gives a pointer and words for that value.
    `advise` says what to do about one that is bad.
    """

    columns: list[Floats]
    offsets: Integers
    keys: list[str]
    faults: dict[int, Fault]
    describe: Callable[[int, int], tuple[str, str]]
    advise: Callable[[int, int], str] = lambda row, column: GAP_ADVICE


def screen(sent: Unscreened, spec: Spec) -> Datasets:
    """Drop rows that are absent or incomplete. A fault fails a batch's item, or a fit's request."""
    columns, offsets, faults = sent.columns, sent.offsets, dict(sent.faults)
    dropped = np.zeros(len(sent.keys), np.int64)
    suspect = [number for number, column in enumerate(columns) if not np.isfinite(column).all()]
    if suspect or (spec.weighted and not (columns[-1] > 0).all()):
        keep, dropped = _screen_rows(sent, spec, suspect, faults)
        columns = [column[keep] for column in columns]
        offsets = offsets_of(keep)[offsets]
    for number in np.flatnonzero(offsets[1:] == offsets[:-1]).tolist():
        reason = "each lacks a value or has weight 0"
        if sent.offsets[number] == sent.offsets[number + 1]:
            reason = "x and y are empty"
        faults.setdefault(number, Fault("no_rows", "/y", f"There are no usable rows: {reason}."))
    rows = np.diff(offsets)
    for number in np.flatnonzero(count_held_out(rows, spec.options.holdout) == rows).tolist():
        faults.setdefault(number, Fault("no_rows", "/holdout", "`holdout` leaves no rows to fit."))
    if faults and spec.kind == "fit":
        raise invalid(faults[0].pointer, faults[0].detail)
    errors = {number: {"code": f.code, "detail": f.detail} for number, f in sorted(faults.items())}
    return Datasets(columns, offsets, sent.keys, dropped, errors)


def _screen_rows(
    sent: Unscreened, spec: Spec, suspect: list[int], faults: dict[int, Fault]
) -> tuple[Flags, Integers]:
    """Add to `faults`. Return which rows to keep, and how many each dataset had to drop."""
    columns, offsets = sent.columns, sent.offsets

    def fail(rows: Flags, column: int, code: str, complaint: str) -> None:
        flagged = np.flatnonzero(rows)
        numbers, first = np.unique(offsets.searchsorted(flagged, "right") - 1, return_index=True)
        for number, row in zip(numbers.tolist(), flagged[first].tolist(), strict=True):
            if number not in faults:
                pointer, words = sent.describe(row, column)
                advice = f" {sent.advise(row, column)}" if np.isinf(columns[column][row]) else ""
                faults[number] = Fault(code, pointer, f"{words} {complaint}{advice}")

    present = columns[-1] != 0 if spec.weighted else np.ones(offsets[-1], bool)
    incomplete = np.zeros_like(present)
    for column in suspect:
        fail(np.isinf(columns[column]) & present, column, "bad_value", "cannot be read as a value.")
        missing = np.isnan(columns[column]) & present
        if spec.options.missing == "reject":
            fail(missing, column, "missing_value", "is missing, and `missing=reject` is set.")
        incomplete |= missing
    if spec.weighted:
        fail(columns[-1] < 0, len(columns) - 1, "bad_value", "is negative, and a weight cannot be.")
    sound = np.ones(len(sent.keys), bool)
    sound[list(faults)] = False
    keep = present & ~incomplete & np.repeat(sound, np.diff(offsets))
    return keep, np.diff(offsets_of(incomplete)[offsets])
