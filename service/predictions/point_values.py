"""Points in JSON as numbers, with each feature read as the kind that it was fitted as."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from pente.model.jobs import Spec
from pente.model.layout import Floats
from pente.model.refusals import invalid, quoted
from pente.tables import fitted_times, json_table
from service import context
from service.intake.arrays import BadArray, pack
from service.predictions.row_errors import FINE, MISSING_VALUE, Codes
from service.predictions.table_rows import TableReader


def read_points(values: list[Any], spec: Spec, pointer: str) -> tuple[Floats, Codes]:
    """The model's inputs by point and input, and each point's error."""
    try:
        if spec.formula is not None:
            return _through_formula(values, spec)
        x = _points(values, spec)
    except BadArray as bad:
        raise invalid(pointer + bad.pointer, bad.detail) from None
    return x, np.where(np.isnan(x).any(axis=1), MISSING_VALUE, FINE).astype(np.uint8)


def read_weights(holder: dict[str, Any], pointer: str) -> Floats:
    """The `weights` beside an `x`."""
    count = len(holder["x"])
    if "weights" not in holder:
        return np.ones(count)
    try:
        weights = np.frombuffer(pack(holder["weights"], "weights"))
    except BadArray as bad:
        raise invalid(pointer + bad.pointer, bad.detail) from None
    if len(weights) != count:
        detail = f"x and weights must have the same length, not {count} and {len(weights)}."
        raise invalid(f"{pointer}/weights", detail)
    if (weights < 0).any():
        row = (weights < 0).argmax()
        raise invalid(f"{pointer}/weights/{row}", f"weights[{row}] must not be negative.")
    return weights


def _through_formula(values: list[Any], spec: Spec) -> tuple[Floats, Codes]:
    """Each point holds the columns that the formula names, and is read as a table's row is."""
    names, rows = spec.design.sources, [row if type(row) is list else [row] for row in values]
    for number, row in enumerate(rows):
        if len(row) != len(names) or not {list, dict}.isdisjoint(map(type, row)):
            rule = f"hold a cell for each of {', '.join(map(quoted, names))}"
            if not names:
                rule = "be an empty list, as the formula uses no column"
            raise BadArray(f"/x/{number}", f"x[{number}] must {rule}.")
    if not names:
        return np.empty((len(rows), 0)), np.full(len(rows), FINE, np.uint8)
    data = {name: [row[place] for row in rows] for place, name in enumerate(names)}
    reader = TableReader(replace(spec, kind="fit", group_by=[]), {}, context.shared().settings)
    found = reader.rows(json_table.read(data, reader.reading))
    return found.x.T, found.errors


def _points(values: list[Any], spec: Spec) -> Floats:
    width = len(spec.features)
    timed = [place for place, name in enumerate(spec.features) if name in spec.units]
    texts: dict[int, dict[int, str]] = {place: {} for place in timed}  # by feature, then point
    try:
        packed = pack(values, "x", width)
    except BadArray:
        packed = pack(_plain(values, texts), "x", width)
    x = np.frombuffer(packed).reshape(-1, width).copy()
    for place, written in texts.items():
        is_date = spec.features[place] in spec.dates
        days = fitted_times.from_numbers(x[:, place], is_date, spec.date_format)
        if written:
            cells = pl.Series(list(written.values()))
            read = fitted_times.from_text(cells, is_date, spec.date_format)
            days[list(written)] = read.fill_null(np.inf).to_numpy()
        if np.isinf(days).any():
            row = int(np.isinf(days).argmax())
            cell = values[row][place] if isinstance(values[row], list) else values[row]
            kind = "an ISO date" if is_date else "a duration such as P1DT6H"
            raise BadArray(f"/x/{row}", f"x[{row}] must hold {kind}, not {quoted(cell)}.")
        x[:, place] = days
    return x


def _plain(values: list[Any], texts: dict[int, dict[int, str]]) -> list[Any]:
    """The points with booleans as numbers. Text of a feature in `texts` is moved to there."""

    def plain(cell: Any, number: int, place: int) -> Any:
        if place not in texts:
            return int(cell) if type(cell) is bool else cell
        if type(cell) is not str:
            return cell
        texts[place][number] = cell
        return None

    return [
        [plain(cell, number, place) for place, cell in enumerate(row)]
        if type(row) is list
        else plain(row, number, 0)
        for number, row in enumerate(values)
    ]
