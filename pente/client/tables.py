"""Lay datasets out as one table of named columns."""

from dataclasses import dataclass
from typing import Any

from pente.client import writers
from pente.client.datasets import Dataset, Misshapen
from pente.client.frames import Frame
from pente.errors import PenteError
from pente.options import default_names


@dataclass(frozen=True, slots=True)
class Table:
    columns: dict[str, Any]
    roles: dict[str, str]  # the names of the columns that are not features, by option

    def adding(self, role: str, name: str, column: Any) -> Table:
        while name in self.columns:
            name += "_"
        return Table(self.columns | {name: column}, self.roles | {role: name})


def _named(columns: list[Any], dataset: Dataset, chosen: Any) -> Table:
    others = {role: part for role, part in dataset.parts.items() if role != "x"}
    width = len(columns) - len(others)
    names = default_names(width) if chosen is None else [str(name).strip() for name in chosen]
    if len(names) != width or len(set(names) - {""}) != width:
        raise Misshapen(f"feature_names must hold a distinct name for each of {width} features.")
    table = Table(dict(zip(names, columns, strict=False)), {})
    for (role, part), column in zip(others.items(), columns[width:], strict=True):
        name = part.names[0] if isinstance(part, Frame) and part.names else role
        table = table.adding(role, name, column)
    return table


def of_fit(dataset: Dataset, feature_names: Any) -> Table:
    return _named(dataset.columns(), dataset, feature_names)


def of_batch(keys: list[Any], datasets: dict[str, Dataset], feature_names: Any) -> Table:
    """The datasets end to end, with a column of keys to group them by.

    Each is listed under the words that name it in a refusal.
    """
    if len({key for key in keys if isinstance(key, str) and key == key.strip()}) < len(keys):
        raise PenteError("The keys must be distinct text, with no space at either end.")
    weighted = [dataset for dataset in datasets.values() if dataset.weights is not None]
    whole: list[list[Any]] = []
    key_cells = []
    for key, (whose, dataset) in zip(keys, datasets.items(), strict=True):
        # A dataset with no rows still needs one to be an item, which then fails for having none.
        own = [writers.cells(column) or [None] for column in dataset.columns(whose)]
        if weighted and dataset.weights is None:
            own.append([1.0] * len(own[0]))
        whole = whole or [[] for _ in own]
        if len(own) != len(whole):
            raise Misshapen(f"x{whose} has another number of features than the first dataset's.")
        for column, part in zip(whole, own, strict=True):
            column += part
        key_cells += [key] * len(own[0])
    table = _named(whole, [*weighted, *datasets.values()][0], feature_names)
    return table.adding("group_by", "key", key_cells)
