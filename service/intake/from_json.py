"""Datasets that were sent as JSON."""

from collections import Counter
from typing import Any

import numpy as np
from marshmallow import ValidationError

from pente.datasets import offsets_of
from pente.jobs import Spec
from pente.settings import Settings
from service.intake.arrays import BadArray, pack, row_width
from service.intake.screening import Fault, Unscreened
from service.intake.specs import check_size, first_repeat, make_spec
from service.problems import invalid, quoted
from service.schemas.base import unknown_name
from service.schemas.requests import BatchRequest, Dataset, FitRequest

_SCHEMAS = {"fit": FitRequest(), "batch": BatchRequest()}
_DATASET_FIELDS = frozenset(Dataset().fields)
_ONE = np.ones(1).tobytes()


def read(document: Any, kind: str, settings: Settings) -> tuple[Spec, Unscreened]:
    values = _SCHEMAS[kind].check(document)
    datasets = [values] if kind == "fit" else values["datasets"]
    check_size(settings, datasets=len(datasets))
    keys = ["0"] if kind == "fit" else _keys(datasets)
    names = values.get("feature_names")
    width = _usual_width(datasets, names)
    check_size(settings, columns=width)
    features = names or (["x"] if width == 1 else [f"x{j + 1}" for j in range(width)])
    weighted = any(dataset.get("weights") is not None for dataset in datasets)
    spec = make_spec(settings, kind, values, features, weighted=weighted)

    xs, ys, weights, lengths, faults = [], [], [], [], {}
    for number, dataset in enumerate(datasets):
        try:
            x, y, weight = _pack_dataset(dataset, width)
        except BadArray as bad:
            faults[number] = Fault(bad.code, bad.pointer, bad.detail)
            x = y = weight = b""
        xs.append(x)
        ys.append(y)
        if weighted:
            weights.append(weight or _ONE * (len(y) // 8))
        lengths.append(len(y) // 8)
    offsets = offsets_of(lengths)
    check_size(settings, values=int(offsets[-1]) * spec.inputs)
    columns = [*np.frombuffer(b"".join(xs)).reshape(-1, width).T, np.frombuffer(b"".join(ys))]
    if weighted:
        columns.append(np.frombuffer(b"".join(weights)))

    def describe(row: int, column: int) -> tuple[str, str]:
        place = row - offsets[offsets.searchsorted(row, "right") - 1]
        name = "x" if column < width else "y" if column == width else "weights"
        if name == "x" and width > 1:
            return f"/x/{place}/{column}", f"x[{place}][{column}]"
        return f"/{name}/{place}", f"{name}[{place}]"

    return spec, Unscreened(columns, offsets, keys, faults, describe)


def _keys(datasets: list[Any]) -> list[str]:
    """Check the batch's outline, which is the request's own, and return each dataset's key."""
    if not datasets:
        raise invalid("/datasets", "datasets must hold at least one dataset.")
    keys = []
    for number, dataset in enumerate(datasets):
        if not isinstance(dataset, dict):
            raise invalid(f"/datasets/{number}", f"A dataset is an object, not {quoted(dataset)}.")
        key = dataset.get("key", str(number))
        is_whole = "x" in dataset and "y" in dataset and isinstance(key, str)
        if not (is_whole and _DATASET_FIELDS.issuperset(dataset)):
            errors = {name: ["Missing."] for name in "xy" if name not in dataset}
            for name in [name for name in dataset if name not in _DATASET_FIELDS][:20]:
                errors = {name: [unknown_name(name, _DATASET_FIELDS)], **errors}
            raise ValidationError({"datasets": {number: errors or {"key": ["Must be text."]}}})
        keys.append(key)
    if (repeated := first_repeat(keys)) is not None:
        number = keys.index(repeated, keys.index(repeated) + 1)
        raise invalid(f"/datasets/{number}/key", f"The key {quoted(repeated)} is used twice.")
    return keys


def _usual_width(datasets: list[dict[str, Any]], names: list[str] | None) -> int:
    """The number of features: as many as are named, or else as most datasets have."""
    xs = (dataset["x"] for dataset in datasets)
    widths = Counter(row_width(x) for x in xs if x and isinstance(x, list))
    width = widths.most_common(1)[0][0] if widths else len(names or "x")
    if names is not None and len(names) != width and len(names) not in widths:
        raise invalid("/feature_names", f"There are {len(names)} names for {width} features.")
    width = width if names is None else len(names)
    if width == 0:
        raise invalid("/x", "A row of x must hold at least one feature.")
    return width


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
