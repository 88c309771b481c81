"""Group a table's rows by the keys of a batch's items."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from pente.intake.respelling import as_known
from pente.settings import Settings
from pente.store.contents import Contents
from pente.tables import groups
from service.schemas.base import MAX_TEXT


@dataclass(frozen=True)
class FittedKeys:
    contents: Contents

    @cached_property
    def _keys(self) -> set[str]:
        chunks = range(len(self.contents.starts()) - 1)
        return {key for chunk in chunks for key in self.contents.labels(chunk).keys}

    def group(self, cells: pl.DataFrame, settings: Settings) -> groups.Groups:
        """A cell that no item has counts as the fitted one that it is another spelling of."""
        found = groups.find(cells, MAX_TEXT, settings)
        if self._keys.issuperset(found.keys):
            return found
        known = _cells_of(list(self._keys), cells.width)
        changes = list(map(as_known, _cells_of(found.keys, cells.width), known, strict=True))
        if not any(changes):
            return found
        respelt = (
            column.str.strip_chars().replace(change) if change else column
            for column, change in zip(cells, changes, strict=True)
        )
        return groups.find(pl.DataFrame(respelt), MAX_TEXT, settings)


def _cells_of(keys: list[str], width: int) -> list[pl.Series]:
    """By column. A key of several is a list in JSON."""
    texts = pl.Series(keys, dtype=pl.String)
    if width == 1:
        return [texts]
    lists = texts.str.json_decode(pl.List(pl.String))
    return [lists.list.get(place) for place in range(width)]
