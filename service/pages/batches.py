"""A batch's page: its items searched, sorted and paged, and each coefficient's spread."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import polars as pl

from pente.model.jobs import Job, Spec
from pente.model.layout import Floats, Integers, Records
from pente.model.records import ABSENT, UNDETERMINED
from pente.results.documents import Document
from service import context, items

PAGE_ITEMS = 100
MOST_COLUMNS = 30  # of coefficients, beside the intercept
_MOST_WORDS = 20  # of a search, all of which a key must hold
_SUMMARY_ORDERS = ("rows", "unexplained", "holdout_rmse", "l1", "l2")


@dataclass(frozen=True, slots=True)
class Spread:
    """One exact coefficient, over the items that determine it."""

    name: str
    count: int
    quartiles: list[float]  # the least, the three quartiles and the greatest

    @property
    def percents(self) -> list[float]:
        """Where each of those stands between the least and the greatest."""
        low, high = self.quartiles[0] / 2, self.quartiles[-1] / 2  # halved, lest the gap overflow
        return [(q / 2 - low) / (high - low) * 100 if low < high else 50 for q in self.quartiles]


def describe(job: Job, search: str, sort: str, skip: int) -> dict[str, Any]:
    """One page. `sort` names a column, after a minus sign for the greatest first."""
    spec, contents = job.spec, context.contents(job)
    chunks = list(items.select(contents, {}))
    keys = pl.Series([key for chunk in chunks for key in chunk.keys], dtype=pl.String)
    results = np.frombuffer(b"".join(c.results.tobytes() for c in chunks), spec.result_dtype)
    statuses = np.frombuffer(b"".join(chunk.statuses.tobytes() for chunk in chunks), np.int64)
    is_fitted = statuses == items.SUCCEEDED  # a batch canceled before it was grouped has no chunk
    estimates = results["estimates"]
    is_lacking = np.isin(estimates["standing"], (ABSENT, UNDETERMINED)) | ~is_fitted[:, None]
    exact = np.where(is_lacking, np.nan, estimates["exact"])

    order = _order(sort, keys, results, np.where(is_fitted, 1, np.nan), exact, spec)
    for word in search.lower().split()[:_MOST_WORDS]:
        if len(spec.group_by) > 1:  # such a key is JSON
            word = orjson.dumps(word).decode()[1:-1]
        order = order[keys.str.to_lowercase().str.contains(word, literal=True).to_numpy()[order]]
    skip = min(skip, max(len(order) - 1, 0) // PAGE_ITEMS * PAGE_ITEMS)
    is_comparable = _share_baselines(results["baselines"], is_fitted)
    return {
        "items": _documents(chunks, order[skip : skip + PAGE_ITEMS], spec),
        "skip": skip,
        "found": len(order),
        "spreads": _spreads(exact[is_comparable], spec),
        "other_baselines": int((is_fitted & ~is_comparable).sum()),
    }


def key_cells(key: str, spec: Spec) -> list[str]:
    """A key's cell in each of the group columns."""
    return orjson.loads(key) if len(spec.group_by) > 1 else [key]


def _order(
    sort: str,
    keys: pl.Series,
    results: Records,
    nan_unless_fitted: Floats,
    exact: Floats,
    spec: Spec,
) -> Integers:
    """By default, items that are not usable come first. Those with no such figure come last."""
    column, _, digits = sort.removeprefix("-").partition(".")
    place = int(digits) if digits.isdecimal() and len(digits) < 5 else 0
    if column == "key" and place < max(len(spec.group_by), 1):
        if len(spec.group_by) > 1:
            keys = keys.str.json_decode(pl.List(pl.String)).list.get(place)
        numbers = keys.cast(pl.Float64, strict=False)
        values = keys.str.to_lowercase() if numbers.has_nulls() else numbers
    elif column == "coefficient" and place <= spec.columns:
        values = pl.Series(exact[:, place]).fill_nan(None)
    elif column in _SUMMARY_ORDERS:
        values = pl.Series(results["summary"][column] * nan_unless_fitted).fill_nan(None)
    else:
        values = pl.Series(results["summary"]["usable"].astype(int))
    ranked = values.to_frame("value").with_row_index()
    ranked = ranked.sort("value", descending=sort[:1] == "-", nulls_last=True, maintain_order=True)
    return ranked["index"].to_numpy().astype(np.int64)


def _documents(chunks: list[items.Items], wanted: Integers, spec: Spec) -> list[Document]:
    found: dict[int, Document] = {}
    for chunk in chunks:
        own = wanted[(chunk.start <= wanted) & (wanted < chunk.start + len(chunk.keys))]
        if len(own):
            found |= zip(own.tolist(), chunk.take(own - chunk.start).documents(spec), strict=True)
    return [found[place] for place in wanted.tolist()]


def _share_baselines(baselines: Floats, is_fitted: Any) -> Any:
    """The items with the commonest baselines. Coefficients against others mean something else."""
    if not baselines[is_fitted].size:
        return is_fitted
    distinct, counts = np.unique(baselines[is_fitted], axis=0, return_counts=True)
    return is_fitted & (baselines == distinct[counts.argmax()]).all(axis=1)


@np.errstate(all="ignore")
def _spreads(exact: Floats, spec: Spec) -> list[Spread]:
    spreads = []
    names = [*spec.column_names, "intercept"][: spec.parameters]
    for name, values in zip(names, exact.T, strict=False):
        if len(values := values[np.isfinite(values)]):
            quartiles = np.quantile(values, (0, 0.25, 0.5, 0.75, 1))
            spreads.append(Spread(name, len(values), quartiles.tolist()))
    return spreads
