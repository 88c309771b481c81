"""A batch's items as one flat table."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from pente.model.figures import FIGURES, HOLDOUT, Figure
from pente.model.jobs import FINAL_STATUSES, Spec
from pente.model.records import STOP_REASONS
from pente.options import Options
from pente.results import advice, documents, inference
from service.items import SUCCEEDED, Items
from service.table_files import distinct_names

_PLACED_EARLIER = ("usable", "agrees")
_SCALARS = [figure for figure in FIGURES if figure.name not in _PLACED_EARLIER]
_PIECE_BYTES = 2**22


def tables(chunks: Iterable[Items], spec: Spec) -> Iterator[pl.DataFrame]:
    """The table in pieces that fit the cache. There is always one, to give the columns."""
    waiting: list[Items] = []
    for items in chunks:
        if sum(earlier.results.nbytes for earlier in waiting) > _PIECE_BYTES:
            yield _table(waiting, spec)
            waiting = []
        waiting.append(items)
    yield _table(waiting, spec)


def _table(chunks: list[Items], spec: Spec) -> pl.DataFrame:
    def joined(field: str, dtype: Any) -> np.ndarray[Any, Any]:
        stored = b"".join(getattr(items, field).view(np.uint8) for items in chunks)
        return np.frombuffer(stored, dtype)

    results, statuses = joined("results", spec.result_dtype), joined("statuses", np.int64)
    figures = inference.figures(results, joined("rows_dropped", np.int64), spec)
    estimates, names = results["estimates"], spec.column_names

    def by_feature(prefix: str, row: str) -> dict[str, Any]:
        return {prefix + name: estimates[row][:, j] for j, name in enumerate(names)}

    mixes, mix_of_item = np.unique(advice.applicable(figures, spec), return_inverse=True)
    spellings = pl.Series(
        [" ".join(advice.codes_in(bits)) for bits in mixes.tolist()], dtype=pl.String
    )
    outcome = {
        "intercept": estimates["descent"][:, -1],
        **by_feature("coef_", "descent"),
        "exact_intercept": estimates["exact"][:, -1],
        **by_feature("exact_coef_", "exact"),
        "intercept_se": estimates["standard_error"][:, -1],
        **by_feature("se_", "standard_error"),
        "stop_reason": pl.Series(STOP_REASONS)[figures["stop_reason"].astype(np.uint32)],
        "agrees": figures["agrees"],
        "warnings": spellings[mix_of_item],
        **{f.name: figures[f.name] for f in _SCALARS if _is_asked(f, spec.options)},
        "undetermined": _listed(documents.undetermined_names(results, spec), len(results)),
        **{
            f"baseline_{name}": pl.Series(levels, dtype=pl.String)
            for name, levels in documents.baselines(results, spec).items()
        },
    }
    if spec.options.bounds:
        outcome["at_bounds"] = _listed(documents.names_at_bounds(results, spec), len(results))
    errors = list(chain.from_iterable(items.errors for items in chunks))
    lacking = np.flatnonzero(statuses != SUCCEEDED)
    details = {row: error["detail"] for row in lacking.tolist() if (error := errors[row])}
    columns = [
        pl.Series("status", FINAL_STATUSES)[statuses],
        _mostly(None, details, len(errors)).alias("error"),
        pl.Series("usable", figures["usable"]),
        *(_column(name, values, lacking) for name, values in outcome.items()),
    ]
    keys = pl.Series(list(chain.from_iterable(items.keys for items in chunks)), dtype=pl.String)
    parts = [keys]
    if len(spec.group_by) > 1:
        cells = keys.str.json_decode(pl.List(pl.String))
        parts = [cells.list.get(place) for place in range(len(spec.group_by))]
    titles = distinct_names(spec.group_by or ["key"], [column.name for column in columns])
    return pl.DataFrame([*map(pl.Series.alias, parts, titles, strict=True), *columns])


def _is_asked(figure: Figure, options: Options) -> bool:
    name = "holdout" if figure.shown.section == HOLDOUT else figure.shown.if_asked
    return name is None or getattr(options, name) != getattr(Options(), name)


def _listed(names: documents.NamesByPlace, rows: int) -> pl.Series:
    texts = {row: None if some is None else ", ".join(some) for row, some in names.items()}
    return _mostly("", texts, rows)


def _mostly(usual: str | None, others: Mapping[int, str | None], rows: int) -> pl.Series:
    """A column of text, with no Python object for the rows that have the usual one."""
    choices = np.zeros(rows, np.uint32)
    choices[list(others)] = np.arange(1, len(others) + 1)
    return pl.Series([usual, *others.values()], dtype=pl.String)[choices]


def _column(name: str, values: Any, lacking: np.ndarray[Any, Any]) -> pl.Series:
    """A column with null where an item has no result, or a figure is not finite."""
    if isinstance(values, np.ndarray) and values.dtype == np.float64:
        values = np.array(values)
        values[np.isinf(values)] = np.nan
    column = pl.Series(name, values, nan_to_null=True)
    return column.scatter(lacking, None) if len(lacking) else column
