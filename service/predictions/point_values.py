"""Points in JSON as numbers, with each feature read as the kind that it was fitted as."""

from typing import Any

import numpy as np
import polars as pl

from pente.model.jobs import Spec
from pente.model.layout import Floats
from pente.model.refusals import invalid, quoted
from pente.tables import fitted_times
from service.intake.arrays import BadArray, pack


def read_points(values: list[Any], spec: Spec, pointer: str) -> Floats:
    """By point and feature, with NaN for null."""
    try:
        return _points(values, spec)
    except BadArray as bad:
        raise invalid(pointer + bad.pointer, bad.detail) from None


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
        days = fitted_times.from_numbers(x[:, place], is_date, None)
        if written:
            cells = pl.Series(list(written.values()))
            read = fitted_times.from_text(cells, is_date, None)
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
