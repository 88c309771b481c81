"""A category's cells as codes. All work on text is done on the distinct cells only."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from pente.intake.respelling import as_known
from pente.model.layout import Floats, Integers
from pente.tables.table import as_text

_THOUSANDS = r"^[-+]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?$"
_SAMPLE_ROWS = 4096


def encode(cells: pl.Series, gaps: Sequence[str], known: Sequence[str]) -> tuple[Floats, pl.Series]:
    """Each cell's code, and the levels: those `known`, or if there are none, those of the cells.

    A code is NaN for a gap, and an infinity for a level that is not known.
    """
    distinct, places = _distinct(cells)
    texts = spelt(as_text(distinct))
    if distinct.dtype == pl.Datetime:  # pandas has no plain dates, and so gives each a midnight
        texts = texts.str.replace(r"\.0+($|[-+])", "$1").str.strip_suffix(" 00:00:00")
    is_gap = texts.is_in(["", *spelt(pl.Series(gaps, dtype=pl.String))]).fill_null(True)
    if known:
        levels = pl.Series(known, dtype=pl.String)
        texts = texts.replace(as_known(texts, levels))
    else:
        levels = in_order(texts.filter(~is_gap).unique())
    numbers = np.arange(len(levels), dtype=float)
    codes = texts.replace_strict(levels, numbers, default=np.inf, return_dtype=pl.Float64)
    return np.where(is_gap.to_numpy(), np.nan, codes.to_numpy()).take(places), levels


def spelt(texts: pl.Series) -> pl.Series:
    """Without padding, and 2.0 as 2: one gap makes floats of a data frame's whole numbers."""
    plain = pl.first().str.strip_chars().str.replace(r"^(?:-(0)(?:\.0)?|(-?[0-9]+)\.0)$", "$1$2")
    return texts.to_frame().select(plain).to_series()


def in_order(levels: pl.Series) -> pl.Series:
    """By value if all are numbers, else by code point."""
    levels = levels.sort()
    values = values_of(levels)
    return levels if np.isnan(values).any() else levels.gather(values.argsort(kind="stable"))


def ranks(ordered: list[str]) -> tuple[int, ...]:
    """Each level's place by value, or -1 for text. Empty if the numbers are in that order."""
    values = values_of(pl.Series(ordered, dtype=pl.String))
    is_number = ~np.isnan(values)
    if (np.diff(values[is_number]) >= 0).all():
        return ()
    return tuple(np.where(is_number, values.argsort(kind="stable").argsort(), -1).tolist())


def values_of(levels: pl.Series) -> Floats:
    """NaN for a level that is no number. A comma marks thousands if it can, or else a fraction."""
    if levels.str.contains(",", literal=True).any():
        levels = levels.str.replace_all(",", "", literal=True).zip_with(
            levels.str.contains(_THOUSANDS), levels.str.replace(",", ".", literal=True)
        )
    values = levels.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.isfinite(values), values, np.nan)


def _distinct(cells: pl.Series) -> tuple[pl.Series, Integers]:
    """The distinct cells, perhaps with some that no row has, and each row's place among them."""
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
    if (compact := _as_range(cells)) is not None:
        return compact
    if cells.dtype.is_numeric() or cells.dtype.is_temporal():
        distinct = cells.drop_nulls().unique().sort()
        places = distinct.to_physical().search_sorted(cells.to_physical())
        places = pl.select(pl.when(cells.is_not_null()).then(places)).to_series()
    else:
        distinct, places = _distinct_texts(cells.cast(pl.String))
    if places.has_nulls():
        places = places.cast(pl.Int64).fill_null(len(distinct))
    return distinct.extend_constant(None, 1), places.to_numpy()


def _distinct_texts(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """A sample usually shows every level, which saves a pass over the rows."""
    if len(cells) > 16 * _SAMPLE_ROWS:
        distinct = cells.sample(_SAMPLE_ROWS, with_replacement=True, seed=0).drop_nulls().unique()
        if len(distinct) < _SAMPLE_ROWS // 16:
            coded = cells.cast(pl.Enum(distinct), strict=False)
            if coded.null_count() == cells.null_count():
                return distinct, coded.to_physical()
    distinct = cells.drop_nulls().unique()
    return distinct, cells.cast(pl.Enum(distinct)).to_physical()


def _as_range(cells: pl.Series) -> tuple[pl.Series, Integers] | None:
    """Whole numbers that lie close together, such as months, need neither hashing nor sorting."""
    if cells.dtype not in (pl.Float64, pl.Int64, pl.Int32) or cells.has_nulls() or not len(cells):
        return None
    values = cells.to_numpy()
    first, last = values.min().item(), values.max().item()
    if not (-(2**31) < first <= last < 2**31 and last - first < len(values)):
        return None
    places = values.astype(np.int64)
    if cells.dtype == pl.Float64 and not np.array_equal(places, values):
        return None
    places -= int(first)
    is_held = pl.Series(np.bincount(places) > 0)
    whole = pl.int_range(int(first), int(last) + 1)
    return pl.select(pl.when(is_held).then(whole)).to_series(), places
