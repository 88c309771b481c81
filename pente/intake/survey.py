"""Settle what only the rows can say of a design: the kinds of its columns, and its levels."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from pente.intake import levels
from pente.intake.screening import Unscreened, sift
from pente.model import bounds
from pente.model.design import Design, Input, Product
from pente.model.jobs import Spec
from pente.model.layout import Floats
from pente.model.refusals import Refusal, invalid, quoted
from pente.model.terms import MAX_LEVELS, MAX_PARTS
from pente.options import MAX_FOLDS_BY_COLUMNS
from pente.settings import Settings

_LONGEST_LEVEL = 1000


@dataclass(frozen=True, slots=True)
class Survey:
    """What some rows showed. Those of a table's pieces are joined with `|`."""

    kinds: dict[str, str] = field(default_factory=dict)  # by the table's column
    levels: dict[int, frozenset[str]] = field(default_factory=dict)  # by the input's place

    def __or__(self, other: Survey) -> Survey:
        # A piece in which a column is empty takes it for numbers.
        telling = {name: kind for name, kind in self.kinds.items() if kind != "number"}
        both = {
            place: found | other.levels.get(place, set()) for place, found in self.levels.items()
        }
        return Survey(self.kinds | other.kinds | telling, other.levels | both)


def take(sent: Unscreened, draft: Spec) -> Survey:
    """Survey a piece. Only rows that are complete count, and a bad cell spoils no other row."""
    keep = sift(sent, draft, spares_the_rest=True).keep if sent.levels else None
    return of_rows(sent, sent.columns if keep is None else [c[keep] for c in sent.columns], draft)


def of_rows(sent: Unscreened, columns: list[Floats], draft: Spec) -> Survey:
    """`columns` are those of `sent`, with only the rows that are used."""
    found = {}
    for place, spellings in sent.levels.items():
        held = spellings  # which are those of the cells, so all are held unless rows were dropped
        if len(columns[place]) < len(sent.columns[place]):
            held = spellings.gather(np.flatnonzero(np.bincount(columns[place].astype(np.int64))))
        entry = draft.design.inputs[place]
        _check_count(entry, len(held), len(held))
        if (held.str.len_chars() > _LONGEST_LEVEL).any():
            detail = f"A level of {_written(entry)} may have at most {_LONGEST_LEVEL} characters."
            raise invalid("/formula", detail)
        found[place] = frozenset(held)
    return Survey(dict(sent.kinds), found)


def settle(draft: Spec, survey: Survey, settings: Settings) -> Spec:
    dates, durations = (
        [name for name, found in survey.kinds.items() if found == kind]
        for kind in ("date", "duration")
    )
    spec = replace(draft, dates=dates, durations=durations)
    if draft.formula_design is not None:
        design = _with_levels(draft.design, survey, draft.kind == "batch")
        _check_width(design, settings.max_columns)
        spec = replace(spec, formula_design=design.to_json())
    check_coefficients(spec, "/formula" if spec.formula else "/x")
    return spec


def check_coefficients(spec: Spec, pointer: str) -> None:
    """What can be judged once the coefficients are known. `pointer` is where names came from."""
    names = spec.column_names
    if (repeated := first_repeat(names)) is not None:
        raise invalid(pointer, f"Two features would be called {quoted(repeated)}.")
    initial = spec.options.initial_coefficients
    if initial is not None and len(initial) != len(names):
        listing = f": {_listing(names)}" if spec.formula and names else ""
        raise invalid(
            "/initial_coefficients",
            f"initial_coefficients: Must have one value for each of {len(names)} coefficients"
            f"{listing}.",
        )
    options = spec.options
    if options.bounds:
        bounds.limits(options.bounds, names, options.fit_intercept)
    if options.searches and options.folds > (most := MAX_FOLDS_BY_COLUMNS // (len(names) + 2)):
        detail = f"With {len(names)} coefficients there may be at most {most} folds."
        raise invalid("/folds", f"folds: {detail}")


def first_repeat(names: list[str]) -> str | None:
    if len(set(names)) == len(names):
        return None
    return Counter(names).most_common(1)[0][0]


def _with_levels(draft: Design, survey: Survey, is_batch: bool) -> Design:
    inputs, total = list(draft.inputs), 0
    for place, found in sorted(survey.levels.items(), key=lambda entry: len(entry[1])):
        entry, total = inputs[place], total + len(found)
        _check_count(entry, len(found), total)
        ordered = levels.in_order(pl.Series(list(found), dtype=pl.String)).to_list()
        if found and entry.baseline is not None and entry.baseline not in found:
            raise invalid(
                "/formula",
                f"{_written(entry)} has no level {quoted(entry.baseline)} in the rows that are "
                f"used. Its levels are: {_listing(ordered)}.",
            )
        ranks = levels.ranks(ordered) if is_batch else ()
        inputs[place] = replace(entry, levels=tuple(ordered), ranks=ranks)
    return replace(draft, inputs=tuple(inputs))


def _check_count(entry: Input, count: int, total: int) -> None:
    if total > MAX_LEVELS:
        raise Refusal(
            413,
            f"{_written(entry)} has {count:,} levels or more, and a formula's categories may have "
            f"{MAX_LEVELS:,} in all. For a fit of each level, use `group_by`.",
        )


def _check_width(design: Design, limit: int) -> None:
    def name(factors: Product) -> str:
        return ":".join(_written(design.inputs[factor.source]) for factor in factors)

    columns = sum(map(design.width, design.products))
    parts = sum(design.width(factors) * len(factors) for factors in design.products)
    if columns > limit or parts > MAX_PARTS:
        widest = max(design.products, key=design.width)
        excess = f"{columns:,} in all, and the limit is {limit:,} (PENTE_MAX_COLUMNS)"
        if columns <= limit:
            excess = f"{parts:,} factors in all its columns, and the limit is {MAX_PARTS:,}"
        gives = f"The term {name(widest)} gives {design.width(widest):,} columns"
        raise Refusal(413, f"{gives}. The formula has {excess}.")


def _written(entry: Input) -> str:
    return quoted(f"C({entry.name})" if entry.is_category else entry.name)


def _listing(names: list[str]) -> str:
    return ", ".join(map(quoted, names[:40])) + f" and {len(names) - 40} more" * (len(names) > 40)
