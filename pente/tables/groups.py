"""Tell a table's rows apart by their keys, in order of first appearance."""

from dataclasses import dataclass

import numpy as np
import orjson
import polars as pl

from pente.model.datasets import offsets_of
from pente.model.layout import Integers
from pente.model.refusals import check_size, invalid
from pente.settings import Settings
from pente.tables.table import is_bulky


@dataclass(frozen=True, slots=True)
class Groups:
    keys: list[str]
    offsets: Integers  # where each group's rows start, once they are in order
    order: Integers | None  # None if they already are


def find(cells: pl.DataFrame, longest_key: int, settings: Settings) -> Groups:
    """A key is its cell less any padding."""
    # Most tables keep each group together. Then runs of equal cells are the groups.
    changes = pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))
    starts = cells.select(changes).to_series().scatter(0, True).arg_true()
    offsets = np.append(starts.to_numpy(), cells.height).astype(np.int64)
    lengths = offsets[1:] - offsets[:-1]
    runs = pl.DataFrame([_trimmed(column.gather(starts), longest_key) for column in cells])
    groups, order = runs, None
    if runs.n_unique() < runs.height:
        groups = runs.with_row_index("run").group_by(runs.columns, maintain_order=True).agg("run")
        moved = groups["run"].explode().to_numpy()
        new_offsets = offsets_of(lengths[moved])
        shifts = offsets[moved] - new_offsets[:-1]
        order = np.repeat(shifts, lengths[moved]) + np.arange(cells.height)
        offsets = new_offsets[offsets_of(groups["run"].list.len().to_numpy())]
    check_size(settings, datasets=groups.height)
    keys = groups.select(runs.columns)
    if keys.width == 1:
        return Groups(keys.to_series().to_list(), offsets, order)
    return Groups([orjson.dumps(row).decode() for row in keys.rows()], offsets, order)


def _trimmed(cells: pl.Series, longest_key: int) -> pl.Series:
    """The keys as text or, if that would be bulky, as codes into a list of the distinct ones."""
    cells = cells.fill_null("")
    texts = cells.unique() if is_bulky(cells) else cells
    trimmed = texts.str.strip_chars()
    if (trimmed.str.len_chars() > longest_key).any():
        raise invalid("/group_by", f"A group's key may have at most {longest_key} characters.")
    if texts is cells:
        return trimmed
    return trimmed.cast(pl.Enum(trimmed.unique())).gather(cells.cast(pl.Enum(texts)).to_physical())
