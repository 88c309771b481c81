"""Decide which rows and datasets can be fitted, whatever they came from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from pente.model.datasets import Datasets, count_held_out, offsets_of
from pente.model.jobs import Spec
from pente.model.layout import Flags, Floats, Integers
from pente.model.refusals import invalid
from pente.text import counted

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

    The columns are the features and y, then any weights, clusters' codes and hold-out flags.
    `describe` takes a row and a column, and gives a pointer and words for that value.
    `advise` says what to do about one that is bad.
    """

    columns: list[Floats]
    offsets: Integers
    keys: list[str]
    faults: dict[int, Fault]
    describe: Callable[[int, int], tuple[str, str]]
    advise: Callable[[int, int], str] = lambda row, column: GAP_ADVICE
    # The rest only a table has.
    places: Integers | None = None  # of each row in its source
    amounts: list[Floats] = field(default_factory=list)  # the columns that a total would sum
    kinds: Mapping[str, str] = field(default_factory=dict)  # of the table's columns
    undefined: dict[int, Flags] = field(default_factory=dict)  # by column: a transform's NaNs
    levels: dict[int, pl.Series] = field(default_factory=dict)  # by column: what codes stand for
    clusters: pl.Series | None = None  # and what the clusters' codes do


@dataclass(frozen=True, slots=True)
class Sifted:
    """What became of the rows. All but `keep` are by dataset."""

    keep: Flags | None  # None keeps every row
    dropped: Integers
    undefined: dict[int, dict[str, int]]  # how many of those each transform accounts for
    faults: dict[int, Fault]


def screen(sent: Unscreened, spec: Spec) -> Datasets:
    """Drop rows that are absent or incomplete. A fault fails a batch's item, or a fit's request."""
    sifted = sift(sent, spec)
    keep, has_flags = sifted.keep, isinstance(spec.options.holdout, str)
    offsets = sent.offsets if keep is None else offsets_of(keep)[sent.offsets]
    rows, held_out = None if keep is None else np.flatnonzero(keep), None
    if has_flags:
        rows, held_out = _held_out_last(sent.columns[-1], rows, offsets)
    as_sent, kept = (edges[1:] - edges[:-1] for edges in (sent.offsets, offsets))
    faults = judge(as_sent, kept, held_out, sifted.faults, spec)
    columns, places = sent.columns[: spec.inputs], sent.places
    if rows is not None:
        columns = [column[rows] for column in columns]
        places = rows - np.repeat(sent.offsets[:-1], kept) if places is None else places[rows]
    if spec.is_clustered:
        columns[-1] = _dense_in_each(columns[-1], offsets)
    errors = {number: {"code": f.code, "detail": f.detail} for number, f in sorted(faults.items())}
    return Datasets(
        columns, offsets, sent.keys, sifted.dropped, errors, places=places, held_out=held_out,
        undefined=sifted.undefined,
    )  # fmt: skip


def judge(
    sent: Integers, kept: Integers, held_out: Integers | None, faults: dict[int, Fault], spec: Spec
) -> dict[int, Fault]:
    """Every dataset's fault, given its counts of rows and those faults that its rows showed."""
    faults, options = dict(faults), spec.options
    if not faults and options.holdout is None and not options.searches and kept.all():
        return faults
    for number in np.flatnonzero(kept == 0).tolist():
        reason = "each lacks a value or has weight 0"
        if sent[number] == 0:
            reason = "x and y are empty"
        elif any(entry.steps for entry in (*spec.design.inputs, spec.design.target)):
            reason = "each lacks a value, has weight 0, or has a transform that is undefined"
        faults.setdefault(number, Fault("no_rows", "/y", f"There are no usable rows: {reason}."))
    held_out = count_held_out(kept, spec.options.holdout) if held_out is None else held_out
    for number in np.flatnonzero(held_out == kept).tolist():
        faults.setdefault(number, Fault("no_rows", "/holdout", "`holdout` leaves no rows to fit."))
    fitted, folds = kept - held_out, spec.options.folds * spec.options.searches
    for number in np.flatnonzero(fitted < folds).tolist():
        detail = f"There are {folds} `folds` but only {counted(int(fitted[number]), 'row')} to fit."
        faults.setdefault(number, Fault("too_few_rows", "/folds", detail))
    if faults and spec.kind == "fit":
        raise invalid(faults[0].pointer, faults[0].detail)
    return faults


def sift(sent: Unscreened, spec: Spec, spares_the_rest: bool = False) -> Sifted:
    """Judge rows alone. One that is at fault takes its dataset's, unless it `spares_the_rest`."""
    columns, offsets, faults = sent.columns, sent.offsets, dict(sent.faults)
    suspect = [number for number, column in enumerate(columns) if not np.isfinite(column).all()]
    weights = len(spec.features) + 1
    if not suspect and not (spec.weighted and not (columns[weights] > 0).all()):
        return Sifted(None, np.zeros(len(sent.keys), np.int64), {}, faults)

    def fail(rows: Flags, column: int, code: str, complaint: str) -> None:
        flagged = np.flatnonzero(rows)
        keep[flagged] = False
        numbers, first = np.unique(offsets.searchsorted(flagged, "right") - 1, return_index=True)
        for number, row in zip(numbers.tolist(), flagged[first].tolist(), strict=True):
            if number not in faults:
                pointer, words = sent.describe(row, column)
                advice = f" {sent.advise(row, column)}" if np.isinf(columns[column][row]) else ""
                faults[number] = Fault(code, pointer, f"{words} {complaint}{advice}")

    present = columns[weights] != 0 if spec.weighted else np.ones(offsets[-1], bool)
    keep, incomplete = present.copy(), np.zeros_like(present)
    for column in suspect:
        fail(np.isinf(columns[column]) & present, column, "bad_value", "cannot be read as a value.")
        missing = np.isnan(columns[column]) & present
        if spec.options.missing == "reject":
            if column in sent.undefined:
                complaint = f"leaves {_transform(spec, column)} undefined, and {_REJECTS}"
                fail(sent.undefined[column] & present, column, "bad_value", complaint)
            fail(missing, column, "missing_value", f"is missing, and {_REJECTS}")
        incomplete |= missing
    if spec.weighted:
        fail(columns[weights] < 0, weights, "bad_value", "is negative, and a weight cannot be.")
    keep &= ~incomplete
    if faults and not spares_the_rest:
        sound = np.ones(len(sent.keys), bool)
        sound[list(faults)] = False
        keep &= np.repeat(sound, np.diff(offsets))
    return Sifted(keep, _count(incomplete, offsets), _count_undefined(sent, present, spec), faults)


_REJECTS = "`missing=reject` is set."


def _transform(spec: Spec, column: int) -> str:
    return (*spec.design.inputs, spec.design.target)[column].transformed


def _count(rows: Flags, offsets: Integers) -> Integers:
    return np.diff(np.flatnonzero(rows).searchsorted(offsets))


def _count_undefined(sent: Unscreened, present: Flags, spec: Spec) -> dict[int, dict[str, int]]:
    """A row counts once, for the first transform that is undefined in it."""
    found: dict[int, dict[str, int]] = {}
    for column, undefined in sent.undefined.items():
        counts, present = _count(undefined & present, sent.offsets), present & ~undefined
        for number in np.flatnonzero(counts).tolist():
            found.setdefault(number, {})[_transform(spec, column)] = int(counts[number])
    return found


def _held_out_last(
    flags: Floats, rows: Integers | None, offsets: Integers
) -> tuple[Integers, Integers]:
    """The rows with each dataset's held-out ones moved to its end, and how many those are."""
    rows = np.arange(len(flags)) if rows is None else rows
    is_held = flags[rows] == 1
    rank = np.repeat(2 * np.arange(len(offsets) - 1), np.diff(offsets)) + is_held
    return rows[rank.argsort(kind="stable")], _count(is_held, offsets)


def _dense_in_each(codes: Floats, offsets: Integers) -> Floats:
    """Number each dataset's clusters from 0, in the order that their codes have."""
    whole, lengths = codes.astype(np.int64), np.diff(offsets)
    if len(lengths) == 1 or not len(whole):
        is_used = np.bincount(whole) > 0
        return codes if is_used.all() else (is_used.cumsum(dtype=np.float64) - 1)[whole]
    pairs = np.repeat(np.arange(len(lengths)) * (whole.max() + 1), lengths) + whole
    ranks, filled = pl.Series(pairs).rank("dense").cast(pl.Float64).to_numpy(), lengths > 0
    return ranks - np.repeat(np.minimum.reduceat(ranks, offsets[:-1][filled]), lengths[filled])
