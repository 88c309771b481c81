"""Datasets that were sent as JSON arrays."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
import orjson

from pente.intake.screening import Fault, Unscreened, screen
from pente.intake.survey import check_coefficients, first_repeat
from pente.model.datasets import Datasets, offsets_of
from pente.model.jobs import Spec
from pente.model.refusals import check_size, invalid, quoted
from pente.options import default_names
from pente.settings import Settings
from service.intake import bodies
from service.intake.arrays import BadArray, pack, row_width
from service.intake.specs import make_spec
from service.schemas.requests import (
    BatchRequest,
    Dataset,
    FitRequest,
    TableBatchRequest,
    TableFitRequest,
)

_FIT, _BATCH, _DATASET = FitRequest(), BatchRequest(), Dataset()
_TABLES = {"fit": TableFitRequest(), "batch": TableBatchRequest()}
_DATASET_FIELDS = frozenset(_DATASET.fields)
_ONE = np.ones(1).tobytes()
# A batch with each dataset left as text, so that only one dataset's numbers are objects at a time.
_Outline = msgspec.defstruct(
    "_Outline",
    [
        (name, list[msgspec.Raw] if name == "datasets" else msgspec.Raw, msgspec.UNSET)
        for name in _BATCH.fields
    ],
    forbid_unknown_fields=True,
)


@dataclass(slots=True)
class _Packed:
    """The datasets that have one number of features, end to end. `weights` may end early."""

    lengths: dict[int, int] = field(default_factory=dict)  # by place in the batch
    x: bytearray = field(default_factory=bytearray)
    y: bytearray = field(default_factory=bytearray)
    weights: bytearray = field(default_factory=bytearray)

    def add(self, number: int, x: bytes, y: bytes, weights: bytes) -> None:
        if weights:
            self.fill_weights()
            self.weights += weights
        self.x += x
        self.y += y
        self.lengths[number] = len(y) // 8

    def fill_weights(self) -> None:
        self.weights += _ONE * ((len(self.y) - len(self.weights)) // 8)


def parse(body: bytes, kind: str) -> tuple[dict[str, Any], bool]:
    """The checked fields, and whether they name a table's columns instead of holding arrays."""
    sent = bodies.parse_json(body, _outline if kind == "batch" else None)
    given = sent.keys() if isinstance(sent, dict) else set()
    if {"data", "dataset"} <= given:
        raise invalid("/dataset", "Send the table as `data` or name a `dataset`, and not both.")
    if is_table := "data" in given or "dataset" in given:
        return _TABLES[kind].check(sent), is_table
    for name in ("formula", "cluster", "group_by"):
        if name in given and name in _TABLES[kind].fields:
            raise invalid(f"/{name}", f"`{name}` names columns, so send the table as `data`.")
    return (_FIT if kind == "fit" else _BATCH).check(sent), is_table


def read(values: dict[str, Any], kind: str, settings: Settings) -> tuple[Spec, Datasets]:
    if isinstance(values.get("holdout"), str):
        raise invalid("/holdout", "holdout: Must be a fraction. Only a table has named columns.")
    if kind == "fit":
        keys = ["0"]
        by_width, faults = _pack_all([values])
    else:
        keys = []
        check_size(settings, datasets=len(values["datasets"]))
        by_width, faults = _pack_all(_each_dataset(values["datasets"], keys))
    names = values.get("feature_names")
    width = _usual_width(by_width, names)
    check_size(settings, columns=width)
    packed = by_width.pop(width, _Packed())
    for other, strays in by_width.items():
        detail = f"x has rows of {other} features, and the batch has {width}."
        faults |= dict.fromkeys(strays.lengths, Fault("ragged_rows", "/x", detail))
    features = names or default_names(width)
    if faults and kind == "fit":  # before options are judged against a width that is unknown
        raise invalid(faults[0].pointer, faults[0].detail)
    check_size(settings, columns=width * values.get("degree", 1))
    spec = make_spec(settings, kind, values, features, weighted=bool(packed.weights))
    check_coefficients(spec, "/feature_names")
    offsets = offsets_of([packed.lengths.get(number, 0) for number in range(len(keys))])
    check_size(settings, values=int(offsets[-1]) * spec.inputs)
    columns = [*np.frombuffer(packed.x).reshape(-1, width).T, np.frombuffer(packed.y)]
    if spec.weighted:
        packed.fill_weights()
        columns.append(np.frombuffer(packed.weights))

    def describe(row: int, column: int) -> tuple[str, str]:
        place = row - offsets[offsets.searchsorted(row, "right") - 1]
        name = "x" if column < width else "y" if column == width else "weights"
        if name == "x" and width > 1:
            return f"/x/{place}/{column}", f"x[{place}][{column}]"
        return f"/{name}/{place}", f"{name}[{place}]"

    return spec, screen(Unscreened(columns, offsets, keys, faults, describe), spec)


def _outline(body: bytes) -> dict[str, Any] | None:
    """None if anything is amiss, which the whole parse and the schema then put into words.

    msgspec only finds where each value lies. orjson reads them all, as on every other endpoint:
    the two differ on what they make of a very long number.
    """
    try:
        given = msgspec.structs.asdict(msgspec.json.decode(body, type=_Outline))
        return {
            name: orjson.loads(memoryview(value)) if isinstance(value, msgspec.Raw) else value
            for name, value in given.items()
            if value is not msgspec.UNSET
        }
    except msgspec.MsgspecError, orjson.JSONDecodeError, RecursionError, UnicodeError:
        return None


def _each_dataset(datasets: list[Any], keys: list[str]) -> Iterator[dict[str, Any]]:
    """Parse each dataset, and add its key to `keys`. A fault in the outline is the request's."""
    if not datasets:
        raise invalid("/datasets", "datasets must hold at least one dataset.")
    for number, dataset in enumerate(datasets):
        if isinstance(dataset, msgspec.Raw):
            dataset = bodies.loads(memoryview(dataset), f"Dataset {number}")
        if not _is_sound(dataset):
            _DATASET.check_item(dataset, "datasets", number)
        keys.append(dataset.get("key", str(number)))
        yield dataset
    if (repeated := first_repeat(keys)) is not None:
        number = keys.index(repeated, keys.index(repeated) + 1)
        raise invalid(f"/datasets/{number}/key", f"The key {quoted(repeated)} is used twice.")


def _is_sound(dataset: Any) -> bool:
    """Only a dataset whose outline looks wrong is worth the schema's time."""
    is_whole = type(dataset) is dict and "x" in dataset and "y" in dataset
    return is_whole and _DATASET_FIELDS.issuperset(dataset) and type(dataset.get("key", "")) is str


def _pack_all(datasets: Iterable[dict[str, Any]]) -> tuple[dict[int, _Packed], dict[int, Fault]]:
    by_width: dict[int, _Packed] = defaultdict(_Packed)
    faults = {}
    for number, dataset in enumerate(datasets):
        try:
            width = row_width(dataset["x"])
            x, y, weights = _pack_dataset(dataset, width)
        except BadArray as bad:
            faults[number] = Fault(bad.code, bad.pointer, bad.detail)
        else:
            if y:
                by_width[width].add(number, x, y, weights)
    return by_width, faults


def _usual_width(by_width: dict[int, _Packed], names: list[str] | None) -> int:
    """The number of features: as many as are named, or else as most datasets have."""
    width = max(by_width, key=lambda w: len(by_width[w].lengths), default=len(names or "x"))
    if names is None:
        return width
    if len(names) != width and len(names) not in by_width:
        raise invalid("/feature_names", f"There are {len(names)} names for {width} features.")
    return len(names)


def _pack_dataset(dataset: dict[str, Any], width: int) -> tuple[bytes, bytes, bytes]:
    x, y, weights = pack(dataset["x"], "x", width), pack(dataset["y"], "y"), b""
    lengths = {"x": len(dataset["x"])}
    if dataset.get("weights") is not None:
        weights, lengths["weights"] = pack(dataset["weights"], "weights"), len(dataset["weights"])
    for name, length in lengths.items():
        if length != len(dataset["y"]):
            detail = f"{name} and y must have the same length, not {length} and {len(y) // 8}."
            raise BadArray("/y" if name == "x" else "/weights", detail, "unequal_lengths")
    return x, y, weights
