"""The answer to a table: a row for each of its rows, predicted by that row's own model."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from pente.model.jobs import Spec
from pente.model.layout import Flags, Floats, Integers, Records
from pente.results import prediction, row_forecasts
from pente.store.contents import Contents
from service import items
from service.items import Items
from service.predictions.row_errors import ERRORS, NOT_FITTED, UNKNOWN_KEY, Codes, judged
from service.predictions.table_rows import Rows
from service.table_files import distinct_names

PREDICTED = (
    *("prediction", "confidence_lower", "confidence_upper"),
    *("prediction_lower", "prediction_upper"),
)
INFLUENCE = ("leverage", "studentized_residual", "cooks_distance")


@dataclass(frozen=True, slots=True)
class _Found:
    """What is known so far, by row."""

    figures: dict[str, Floats]
    extrapolated: Flags
    errors: Codes


@dataclass(frozen=True, slots=True)
class Answerer:
    """Answers the pieces of one table, in order."""

    contents: Contents
    solution: str
    influence: bool
    # For each key, how many rows that could have been fitted the earlier pieces had.
    complete_rows: Counter[str] = field(default_factory=Counter)

    @property
    def spec(self) -> Spec:
        return self.contents.spec

    def answer(self, rows: Rows) -> pl.DataFrame:
        count = len(rows.errors)
        names = [*PREDICTED, *["residual"] * (rows.y is not None), *INFLUENCE * self.influence]
        found = _Found(
            {name: np.full(count, np.nan) for name in names},
            np.zeros(count, bool),
            np.full(count, UNKNOWN_KEY, np.uint8),
        )
        for chunk, members, counts in self._chunks(rows):
            is_able = chunk.have(self.solution)
            is_served = np.repeat(is_able, counts)
            found.errors[members[~is_served]] = NOT_FITTED
            if is_able.any():
                able = chunk.take(np.flatnonzero(is_able))
                self._fill(found, rows, able, members[is_served], counts[is_able])
        return self._frame(found, rows.copied)

    def _chunks(self, rows: Rows) -> Iterator[tuple[Items, Integers, Integers]]:
        """Each chunk's items that have rows, those rows item by item, and how many each has."""
        if (groups := rows.groups) is None:
            chunk = next(items.select(self.contents, {})).take(np.array([0]))
            yield chunk, np.arange(len(rows.errors)), np.array([len(rows.errors)])
            return
        numbers = {key: number for number, key in enumerate(groups.keys)}
        for chunk in items.select(self.contents, {"key": numbers}):
            own = np.array([numbers[key] for key in chunk.keys])
            counts = groups.offsets[own + 1] - groups.offsets[own]
            shifts = groups.offsets[own] - (counts.cumsum() - counts)
            places = np.repeat(shifts, counts) + np.arange(counts.sum())
            yield chunk, places if groups.order is None else groups.order[places], counts

    def _fill(
        self, found: _Found, rows: Rows, chunk: Items, members: Integers, counts: Integers
    ) -> None:
        stored = self.contents.models(chunk.chunk)
        for datasets, block in row_forecasts.blocks(members, counts, stored.itemsize):
            models, results = stored[chunk.places[datasets]], chunk.results[datasets]
            self._fill_block(found, rows, block, models, results)
        if self.influence:
            outside = members[~self._were_fitted(found, rows, chunk, members, counts)]
            for name in INFLUENCE:
                found.figures[name][outside] = np.nan

    def _fill_block(
        self, found: _Found, rows: Rows, block: Integers, models: Records, results: Records
    ) -> None:
        spec, x = self.spec, np.moveaxis(rows.x.take(block, axis=1), 0, -1)
        weights = rows.weights[block] if isinstance(rows.weights, np.ndarray) else rows.weights
        forecast = prediction.forecast(models, results, x, spec, self.solution, weights)
        found.errors[block] = judged(rows.errors[block], forecast, models, results, x, spec)
        found.extrapolated[block] = forecast.extrapolated
        bounds = (forecast.confidence_intervals, forecast.prediction_intervals)
        figures = [forecast.predictions, *(pair[..., end] for pair in bounds for end in (0, 1))]
        figures = [row_forecasts.in_own_units(values, spec.terms.y_transform) for values in figures]
        if rows.y is not None:
            figures.append(rows.y[block] - forecast.predictions)
            if self.influence:
                leverage, summaries = forecast.leverage, results["summary"]
                measures = row_forecasts.influence(leverage, figures[-1], weights, summaries)
                figures += [leverage, *measures]
        for whole, values in zip(found.figures.values(), figures, strict=True):
            whole[block] = values

    def _were_fitted(
        self, found: _Found, rows: Rows, chunk: Items, members: Integers, counts: Integers
    ) -> Flags:
        """Whether each of these rows can have been in its fit."""
        is_complete = rows.is_fittable[members]
        if isinstance(self.spec.options.holdout, float):  # which took each dataset's last rows
            running = np.append(0, is_complete.cumsum())
            ends = counts.cumsum()
            before, after = running[ends - counts], running[ends]
            earlier = np.array([self.complete_rows[key] for key in chunk.keys])
            self.complete_rows.update(dict(zip(chunk.keys, (after - before).tolist(), strict=True)))
            last = before + chunk.results["summary"]["rows"] - earlier
            is_complete &= running[1:] <= np.repeat(last, counts)
        return is_complete & ~found.extrapolated[members]

    def _frame(self, found: _Found, copied: list[pl.Series]) -> pl.DataFrame:
        lacking = np.flatnonzero(found.errors)
        columns = []
        for name, values in found.figures.items():
            values[lacking] = values[np.isinf(values)] = np.nan
            columns.append(pl.Series(name, values, nan_to_null=True))
        columns[len(PREDICTED) : len(PREDICTED)] = [
            pl.Series("extrapolated", found.extrapolated).scatter(lacking, None),
            pl.Series("error", ERRORS, pl.String).gather(found.errors),
        ]
        names = distinct_names([cells.name for cells in copied], [cells.name for cells in columns])
        return pl.DataFrame([*map(pl.Series.alias, copied, names, strict=True), *columns])
