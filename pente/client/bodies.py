"""What to send for a fit, a batch or a prediction: JSON, or a file with options in the query."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlencode

from pente.client import tables, writers
from pente.client.datasets import Dataset, Misshapen, is_plain, json_values
from pente.client.encoding import decimal_mark, encode
from pente.client.files import FileContent
from pente.client.frames import Frame
from pente.client.prediction_options import PredictionOptions
from pente.errors import PenteError
from pente.media import CSV, PARQUET
from pente.options import (
    ColumnOptions,
    Options,
    ReadingOptions,
    column_names,
    declared,
    default_names,
)

Document = dict[str, Any]

_READING_OPTIONS = frozenset(option.name for option in declared(ReadingOptions))
_LISTS = [
    option.name
    for option in declared(ColumnOptions, Options, ReadingOptions, PredictionOptions)
    if option.is_list
]
_LONG_QUERY = 4000  # characters, past which a gateway may refuse the URL


@dataclass(frozen=True, slots=True)
class Body:
    content: bytes | FileContent
    media_type: str = "application/json"
    query: Document | None = None
    is_zipped: bool = False

    @property
    def headers(self) -> dict[str, str]:
        return {"Content-Type": self.media_type} | (
            {"Content-Encoding": "gzip"} if self.is_zipped else {}
        )


def with_lists(options: Document) -> Document:
    """A query takes one text where JSON wants a list, and callers should not have to know."""
    return options | {name: [options[name]] for name in _LISTS if type(options.get(name)) is str}


def for_fit(x: Any, y: Any, weights: Any, options: Document) -> Body:
    [dataset], options = _with_names({"": Dataset.checked(x, y, weights)}, options)
    needs_file = dataset.needs_file or not _READING_OPTIONS.isdisjoint(options)
    if needs_file or (dataset.suits_file and _can_be_parquet(options)):
        try:
            return _file(tables.of_fit(dataset, options.get("feature_names")), options)
        except Misshapen:
            if needs_file:  # otherwise the server says what is wrong, as it does for lists
                raise
    return Body(encode({**dataset.json_fields(), **options}))


def for_batch(given: Mapping[Any, Any] | Iterable[Document], options: Document) -> Body:
    """Plain numbers go as JSON, where a dataset of the wrong shape fails its own item alone."""
    if isinstance(given, Mapping):
        given = [_item(key, *parts) for key, parts in given.items()]
    items, is_file_asked = list(given), not _READING_OPTIONS.isdisjoint(options)
    is_whole = all(isinstance(item, dict) and "x" in item and "y" in item for item in items)
    parts = (item.get(name) for item in items for name in ("x", "y", "weights"))
    if not items or not is_whole or (not is_file_asked and all(map(is_plain, parts))):
        return Body(encode({"datasets": items, **options}))
    keys = [item.get("key", str(number)) for number, item in enumerate(items)]
    by_label = {}
    for number, (key, item) in enumerate(zip(keys, items, strict=True)):
        whose = f' of dataset {number} ("{key}")'
        by_label[whose] = Dataset.checked(item["x"], item["y"], item.get("weights"), whose)
    datasets, options = _with_names(by_label, options)
    if not is_file_asked and not any(d.needs_file for d in datasets):
        listed = [item | d.json_fields() for item, d in zip(items, datasets, strict=True)]
        return Body(encode({"datasets": listed, **options}))
    if unknown := {name for item in items for name in item} - {"key", "x", "y", "weights"}:
        raise PenteError(f"A dataset has no field {min(map(str, unknown))}.")
    by_label = dict(zip(by_label, datasets, strict=True))
    return _file(tables.of_batch(keys, by_label, options.get("feature_names")), options)


def _item(key: Any, x: Any, y: Any, weights: Any = None) -> Document:
    item = {"key": str(key), "x": x, "y": y}
    return item if weights is None else item | {"weights": weights}


def points(x: Any, coefficients: list[str]) -> Any:
    """The points to predict at, with a frame's columns in the order of the fit's features."""
    if isinstance(x, Frame) and x.is_matched_by_name:
        if not coefficients:  # as after `y ~ 1`
            return [[]] * len(x)
        features = _features(coefficients, x.names or [])
        is_nameless = features == default_names(len(features))
        if not is_nameless or not set(features).isdisjoint(x.names or []):
            x = x.in_order(features, "x")
    return json_values(x)


def _features(coefficients: list[str], frame_names: list[str]) -> list[str]:
    """The features behind these coefficients, whose names include any powers."""
    candidates = [
        coefficients[::degree]
        for degree in range(len(coefficients), 0, -1)
        if len(coefficients) % degree == 0
        and column_names(coefficients[::degree], degree) == coefficients
    ]
    # There are two candidates where the caller's own columns were called a and a^2.
    return next((names for names in candidates if set(names) == set(frame_names)), candidates[0])


def _with_names(datasets: dict[str, Dataset], options: Document) -> tuple[list[Dataset], Document]:
    """Put all frames' columns in one order, and name the features if the caller has not."""
    frames = [dataset.x for dataset in datasets.values() if isinstance(dataset.x, Frame)]
    if not frames:
        return list(datasets.values()), options
    names = next((frame.names for frame in frames if frame.is_matched_by_name), None)
    if names is None and all(frame.names == frames[0].names for frame in frames):
        names = frames[0].names
    if (chosen := options.get("feature_names")) is None:
        options = options | ({} if names is None else {"feature_names": names})
    elif names is not None and sorted(map(str, chosen)) == sorted(names):
        names = list(map(str, chosen))
    return [
        replace(dataset, x=dataset.x.in_order(names, f"x{whose}"))
        if names and isinstance(dataset.x, Frame) and dataset.x.is_matched_by_name
        else dataset
        for whose, dataset in datasets.items()
    ], options


def _can_be_parquet(options: Document) -> bool:
    query = urlencode(options | {"feature_names": ""}, doseq=True)
    return len(query) < _LONG_QUERY and writers.parquet_library() is not None


def _file(table: tables.Table, options: Document) -> Body:
    # As in a list, every row is data even if it is the sum of the others, and a number such as
    # 20200325 is no date. `predict` and a batch in JSON take them so, and all must agree.
    plain = {"max_rows": len(table.columns[table.roles["y"]]) or None, "date_format": "none"}
    given = {name: value for name, value in options.items() if value is not None}
    query = plain | given | {"feature_names": None, "x": "*"} | table.roles
    decimal = decimal_mark(options)
    if library := writers.parquet_library():
        file = writers.to_parquet(table.columns, library, decimal)
        return Body(FileContent(file), PARQUET, query)
    layout = {"delimiter": ",", "header": True}
    return Body(writers.to_csv(table.columns, decimal), CSV, query | layout)
