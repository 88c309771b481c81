"""Which rows under a header are the table's data, in text and in sheets alike.

Blank rows, comments, repeated headings and closing notes are passed over. A second table, a
labelled total and a row that has slipped out of its columns are refused. A row is judged by all
its cells, so the columns in use only decide how few rows need to be looked at.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import polars as pl

from pente.model.refusals import Refusal, invalid, quoted
from pente.tables import spellings
from pente.tables.layout import Layout
from pente.tables.table import Columns, Reading

_CELL_CHARACTERS = 100  # so much of a cell is enough to judge its row by
_PADDING = " \t\r\n\x1a\ufeff\u00a0"
_CLOSING_ROWS = 50
_TOTAL = r"(?i)^(grand )?(totals?|sum):?$"
_SOURCE = r"(?i)^(data )?(sources?|notes?)\s*:"
_FOOTNOTE = r"(?i)^([*†‡©¹²³]|[(\[]?\w[)\]] |(sources?|notes?)\b|[-=_`]{3})|: "


@dataclass(frozen=True, slots=True)
class Signs:
    """What a glance at the source showed, which the columns in use may not."""

    at_end: bool = True  # there may be a total or a note in the last rows
    anywhere: bool = True  # there may be a comment, or a row with too many cells
    comments_out: bool = True  # a row that starts with `# ` is a comment, even if it has values


@dataclass(frozen=True, slots=True)
class Piece:
    """A long text is judged in pieces, which are cut between plain rows of data."""

    rows_above: Callable[[], int] = lambda: 0  # which may wait for the pieces above to be read
    is_last: bool = True


@dataclass(frozen=True, slots=True)
class Grid:
    """All that stands under a header."""

    layout: Layout
    every_cell: Callable[[], pl.LazyFrame]  # `row`, and each column as text, named by its place
    locate: Callable[[int], str]  # a `row`, in words
    signs: Signs
    piece: Piece = Piece()


def data_rows(frame: pl.DataFrame, grid: Grid, columns: Columns, reading: Reading) -> pl.DataFrame:
    """Those of `frame`'s rows that are data. It has `row`, and the columns in use by place."""
    if len(grid.layout.names) == 1:
        return _of_lone_column(frame, grid).slice(0, reading.max_rows)
    if _lack_numbers(frame, columns).any():
        frame = _without_blank_rows(frame, grid)
    odd = _lack_numbers(frame, columns)
    if frame.is_empty() or not (odd.any() or grid.signs.at_end or grid.signs.anywhere):
        return frame if reading.max_rows is None else frame.head(reading.max_rows)
    written = frame["row"].cast(pl.Int64)
    near = odd | odd.shift(1, fill_value=False) | odd.shift(-1, fill_value=False)
    suspects = pl.concat([frame["row"].filter(near), frame["row"].tail(_CLOSING_ROWS)])
    seen = _survey(grid, suspects, reading)
    passed = seen.filter(pl.col("is_comment") | pl.col("is_repeat"))["row"]
    frame = frame.filter(~pl.col("row").is_in(passed.implode()))
    seen = seen.filter(~pl.col("is_comment"))
    above = written.diff().gather(written.search_sorted(seen["row"].cast(pl.Int64)))
    seen = seen.with_columns(
        place=frame["row"].search_sorted(seen["row"]).cast(pl.Int64),  # the rows of data above it
        after_blank=(above > 1).fill_null(False),
    )
    end = _end_of_data(seen, frame.height) if grid.piece.is_last else frame.height
    end = min(end, reading.max_rows or end)
    refusals = [*_second_tables(seen, grid, reading), *_slipped_rows(seen, grid)]
    if reading.max_rows is None and grid.piece.is_last:
        refusals += _labelled_totals(seen, end, grid, columns)
    place, refusal = min(refusals, key=lambda found: found[0], default=(end, None))
    if refusal is not None and place < end:
        raise refusal
    return frame.head(end)


def _lack_numbers(frame: pl.DataFrame, columns: Columns) -> pl.Series:
    """Whether each row has no number in the columns in use. One False stands for all."""
    numeric = frame.select(map(str, set(columns.numeric)))
    if any(cells.dtype != pl.String and not cells.has_nulls() for cells in numeric):
        return pl.Series([False])

    def has_number(cells: pl.Series) -> pl.Series:
        if cells.dtype != pl.String:
            return cells.is_not_null()
        return cells.str.contains(r"^[^\pL]*\d[^\pL]*$").fill_null(False)

    # Columns of numbers go first, so that few rows are left to look at in the others.
    rows = pl.int_range(frame.height, eager=True)
    for cells in sorted(numeric, key=lambda cells: not has_number(cells.head(10)).any()):
        rows = rows.filter(~has_number(cells if len(rows) == len(cells) else cells.gather(rows)))
        if rows.is_empty():
            break
    return pl.repeat(False, frame.height, eager=True).scatter(rows, True)


def _named_width(found: Layout) -> int:
    """Cells to the right of the last name are remarks in the margin."""
    return max((n + 1 for n, name in enumerate(found.names) if name), default=len(found.names))


def _is_filled(places: Iterable[int]) -> pl.Expr:
    cells = (pl.col(str(place)).str.strip_chars(_PADDING) != "" for place in places)
    return pl.any_horizontal(False, *cells).fill_null(False)


def _without_blank_rows(frame: pl.DataFrame, grid: Grid) -> pl.DataFrame:
    source, found = grid.every_cell(), grid.layout
    beyond = range(len(found.names), len(source.collect_schema()) - 1)
    is_filled = _is_filled([*range(_named_width(found)), *beyond])
    return frame.filter(source.select(is_filled).collect(engine="streaming").to_series())


def _of_lone_column(frame: pl.DataFrame, grid: Grid) -> pl.DataFrame:
    """Every row to the last filled one. No other cell tells a gap or a bad value from a note."""
    is_within = grid.every_cell().select(_is_filled([0]).cum_max(reverse=True))
    return frame.filter(is_within.collect().to_series())


def _tidied(cells: pl.Expr) -> pl.Expr:
    trimmed = cells.str.strip_chars(_PADDING).str.slice(0, _CELL_CHARACTERS)
    return trimmed.fill_null("")


def _wording(cells: pl.Expr) -> pl.Expr:
    """A list of tidied cells as one text, which is the same when a heading is repeated."""
    words = cells.list.filter(pl.element() != "").list.join("\0")
    return words.str.to_lowercase().str.replace_all(r"[\s_\x1f-]+", "").str.strip_chars("#\0")


def _survey(grid: Grid, suspects: pl.Series, reading: Reading) -> pl.DataFrame:
    """Describe the suspect rows, and any that start with `#` or have too many cells."""
    found, source, cell = grid.layout, grid.every_cell(), pl.element()
    named = _named_width(found)
    has_slipped = _is_filled(range(len(found.names), len(source.collect_schema()) - 1))
    has_hash = pl.col("0").str.contains(r"^\s*#").fill_null(False)
    cells, first = pl.col("cells"), pl.col("first")
    filled = cells.list.filter(cell != "")
    is_value = spellings.is_value(cell, reading.missing_values)
    places = [place for place in found.value_places if place < named]
    words = cells.list.gather(pl.lit(places, pl.List(pl.Int64))).list.filter(
        cell.str.contains(r"^[(\[]?\pL|\s\pL{4}") & ~is_value
    )
    heading = pl.DataFrame({"cells": found.heading}).select(
        _wording(cells.list.eval(_tidied(cell)))
    )
    header = pl.DataFrame({"cells": found.heading[:1]}).select(cells.list.eval(_tidied(cell)))
    is_comment = cells.list.first().str.starts_with("#") & (
        (cells.list.slice(1).list.filter(is_value).list.len() == 0)
        | (first.str.contains(r"^#+\s") & grid.signs.comments_out)
    )
    return (
        source.filter(pl.col("row").is_in(suspects.implode()) | has_hash | has_slipped)
        .select(
            "row",
            has_slipped=has_slipped,
            cells=pl.concat_list(map(str, range(named))).list.eval(_tidied(cell)),
        )
        .with_columns(
            first=filled.list.first(),
            filled=filled.list.len(),
            values=cells.list.filter(is_value).list.len(),
            misplaced_words=words.list.n_unique(),
            wording=_wording(cells),
        )
        .select(
            pl.exclude("cells", "wording"),
            is_comment=is_comment.fill_null(False),
            is_header=pl.col("wording") == heading.item(0, 0),
            is_repeat=pl.col("wording").is_in(heading.to_series().implode())
            & (pl.col("values") < pl.col("filled")),
            is_reordered=_wording(cells.list.sort())
            == header.select(_wording(cells.list.sort())).item(),
            total=cells.list.eval(cell.str.contains(_TOTAL).arg_true()).list.first(),
        )
        .collect(engine="streaming")
    )


def _end_of_data(seen: pl.DataFrame, rows: int) -> int:
    """How many rows stand above the closing notes."""
    first, values = pl.col("first"), pl.col("values")
    is_prose = (values == 0) | ((values == 1) & first.str.contains(_SOURCE))
    closing = seen.filter(~pl.col("is_repeat") & is_prose)
    closing = closing.filter(pl.col("place") == rows - pl.len() + pl.int_range(pl.len()))
    # A name alone may be a row of data whose values are missing. A note gives itself away.
    stands_out = (pl.col("filled") == 1) & (pl.col("misplaced_words") == 1)
    notes = closing.filter(pl.col("after_blank") | first.str.contains(_FOOTNOTE) | stands_out)
    return rows if notes.is_empty() or notes["place"][0] == 0 else notes["place"][0]


def _second_tables(seen: pl.DataFrame, grid: Grid, reading: Reading) -> list[tuple[int, Refusal]]:
    """The first header that is not just the table's own again, with any titles above it."""
    place, is_lone = pl.col("place"), pl.col("filled") == 1
    is_new, has_no_values = ~pl.col("is_repeat"), pl.col("values") == 0
    touches_next = is_new & (place.shift(-1) == place + 1)
    is_title = touches_next & (has_no_values | (is_lone & pl.col("after_blank")))
    is_other_header = is_new & (
        (has_no_values & (pl.col("misplaced_words") > 1))
        | (pl.col("is_reordered") & (pl.col("values") < pl.col("filled")))
    )
    # A title may stand over a header of years. A key whose values are missing comes again.
    opens_block = is_title & is_lone & has_no_values & pl.col("after_blank")
    opens_block &= ~pl.col("after_blank").shift(-1) & pl.col("first").is_unique()
    opens_block &= ~pl.col("is_repeat").shift(-1) & (reading.max_rows is None)
    is_below_data = place + grid.piece.rows_above() > 0
    starts = is_other_header | (is_title & pl.col("is_header").shift(-1)) | opens_block
    marked = seen.with_columns(is_title=is_title.fill_null(False), starts=starts & is_below_data)
    if not marked["starts"].any():
        return []
    at = marked["starts"].arg_true()[0]
    if marked["is_reordered"][at]:
        detail = (
            f"{grid.locate(marked['row'][at])} repeats the header with its columns in another "
            "order. Put the columns of every part in one order."
        )
        return [(marked["place"][at], invalid("/header", detail))]
    others = (~marked["is_title"].head(at)).arg_true()
    top = others[-1] + 1 if len(others) else 0
    rows = marked["place"][top]
    detail = (
        f"{grid.locate(marked['row'][top])} starts a second table, with its own title or header. "
        f"Set `max_rows={grid.piece.rows_above() + rows}` to stop above it, or remove the line if "
        "all is one table."
    )
    return [(rows, invalid("/max_rows", detail))]


def _slipped_rows(seen: pl.DataFrame, grid: Grid) -> list[tuple[int, Refusal]]:
    slipped, count = seen.filter(pl.col("has_slipped")), len(grid.layout.names)
    if slipped.is_empty():
        return []
    if grid.layout.delimiter == " ":
        what = (
            f"does not have the header's {count} cells, and spaces cannot show which is which. "
            "Write NA in a gap and put quotes round a name that has a space, or use commas."
        )
    else:
        what = (
            f"has more cells than the header's {count}. Put quotes round a cell that holds the "
            "delimiter, name every column, or set `delimiter`."
        )
    return [
        (slipped["place"][0], invalid("/delimiter", f"{grid.locate(slipped['row'][0])} {what}"))
    ]


def _labelled_totals(
    seen: pl.DataFrame, end: int, grid: Grid, columns: Columns
) -> list[tuple[int, Refusal]]:
    """A last row that alone is labelled as a total, whether or not its numbers add up."""
    last = seen.filter((pl.col("place") == end - 1) & ~pl.col("is_repeat"))
    if end < 2 or last.is_empty() or last["total"][0] in (None, *columns.group_by):
        return []
    labels = _tidied(pl.col(str(last["total"][0])))
    found = grid.every_cell().select(labels).filter(pl.first().str.contains(_TOTAL))
    totals = found.collect(engine="streaming").to_series()
    if (totals == totals[-1]).sum() > 1:
        return []
    rows = grid.piece.rows_above() + end
    detail = (
        f"{grid.locate(last['row'][0])} is a {quoted(totals[-1])} row. Set `max_rows={rows - 1}` "
        f"to leave it out, or `max_rows={rows}` if it is data."
    )
    return [(end - 1, invalid("/max_rows", detail))]
