"""A worksheet's cells, as a list of those that hold something.

Polars cuts the XML into cells, with no Python object for each. Nothing is made for an empty cell,
and a shared string is never copied, so the cost follows what the file holds.
"""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from pente.model.refusals import Refusal, check_limit
from pente.settings import Settings
from pente.tables import xlsx_parts
from pente.tables.xlsx_parts import Book, Sheet

_MILLISECONDS_A_DAY = 86_400_000
_UNIX_EPOCH = 25_569  # as days since 1899-12-30
_DAYS_TO_1904 = 1462
_SMALL_GRID = 2**21
_EMPTIEST_GRID = 50  # places for each cell that holds something
_CELL_OPENINGS = ("<c ", "<c>", "<c/", "<c\n", "<c\r")
_MOST_IRREGULAR_TAGS = 5_000_000  # each takes a call of Python
_ROW_OR_CELL = re.compile(r"<(row|c)(?=[\s/>])([^<>]*)>")
_REFERENCE = re.compile(r"""\sr\s*=\s*["']([A-Za-z]{0,3})([0-9]{1,7})["']""")


def read(book: Book, sheet: Sheet, settings: Settings) -> pl.DataFrame:
    """`row` and `column` from 0, `text`, `number` if it is a plain one, and `is_uncalculated`."""
    parts, merges, count = [], [pl.Series(dtype=pl.String)], 0
    for xml in _with_references(xlsx_parts.pieces(book.archive, sheet.path, _CELL_OPENINGS)):
        parts.append(_cells(xml, book))
        count += parts[-1].height
        check_limit(settings, "max_json_values", count, "cells in the workbook (send CSV)")
        if "<mergeCell " in xml:
            merges.append(pl.Series([xml]).str.extract_all("<mergeCell [^>]*>").explode())
    cells = pl.concat(parts or [_cells("", book)], rechunk=True)
    _check_grid(cells["row"].n_unique() * cells["column"].n_unique(), count, settings)
    # A program that writes formulas stores nothing for them, or else 0 for every one.
    is_formula = pl.col("is_formula")
    is_stale = is_formula & pl.col("is_unset")
    if book.awaits_calculation and cells["is_formula"].any():
        is_stale |= is_formula & (pl.col("is_zero") | ~is_formula).all().over("column")
    text = pl.when(is_stale).then(pl.lit("0")).otherwise("text")
    cells = cells.select("row", "column", "number", text=text, is_uncalculated=is_stale)
    return _with_merged(cells.filter(pl.col("text") != ""), pl.concat(merges), settings)


def _check_grid(places: int, cells: int, settings: Settings) -> None:
    check_limit(settings, "max_json_values", places, "cells in the workbook (send CSV)")
    if places > max(_SMALL_GRID, _EMPTIEST_GRID * cells):
        raise Refusal(413, "The sheet's cells are too scattered to be a table. Send CSV.")


def _with_references(pieces: Iterable[str]) -> Iterator[str]:
    """Start each cell as `<c r="B7"`. Nearly every writer does, though it need not."""
    row = column = 0

    def placed(tag: re.Match[str]) -> str:
        nonlocal row, column
        found = _REFERENCE.search(tag[2])
        if tag[1] == "row":
            row, column = int(found[2]) if found else row + 1, 0
            return tag[0]
        column = _column_number(found[1]) + 1 if found else column + 1
        return f'<c r="{_column_letters(column - 1)}{found[2] if found else row}"{tag[2]}>'

    tags = 0
    for xml in pieces:
        whole = pl.Series([xml])
        if not tags and not whole.str.contains(r'<c([\t\r\n/>]| [^r]| r[^=]| r=[^"])').item():
            yield xml
            continue
        tags += whole.str.count_matches(r"<(row|c)[\s/>]").item()
        if tags > _MOST_IRREGULAR_TAGS:
            limit = f"{_MOST_IRREGULAR_TAGS:,} cells that do not start with their place"
            raise Refusal(413, f"The sheet has over {limit}. Save it again, or send CSV.")
        yield _ROW_OR_CELL.sub(placed, xml)


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**n for n, letter in enumerate(letters.upper()[::-1])) - 1


def _column_letters(number: int) -> str:
    return "" if number < 0 else _column_letters(number // 26 - 1) + chr(65 + number % 26)


def _places(references: pl.Series) -> dict[str, pl.Series]:
    letters = references.str.strip_chars_end("0123456789")
    numbers = {name: _column_number(name) for name in letters.unique() if 0 < len(name) <= 3}
    return {
        "row": references.str.slice(letters.str.len_bytes()).cast(pl.Int32) - 1,
        "column": letters.replace_strict(numbers, return_dtype=pl.Int32).cast(pl.Int32),
    }


def _cells(xml: str, book: Book) -> pl.DataFrame:
    def attribute(name: str) -> pl.Expr:
        return pl.col("xml").str.extract(rf"""^[^>]*?\s{name}\s*=\s*["'](\w+)""")

    cell, kind, stored = pl.col("xml"), pl.col("kind"), pl.col("stored")
    has_times = bool(book.date_styles or book.duration_styles)
    cells = (
        pl.DataFrame({"xml": pl.Series([xml]).str.split('<c r="').explode().slice(1)})
        .with_columns(
            reference=cell.str.slice(0, cell.str.find('"', literal=True)),
            stored=cell.str.extract(r"<v(?:\s[^>]*)?>([^<]+)"),
            kind=attribute("t").fill_null("n"),
            style=attribute("s").fill_null("0") if has_times else pl.lit(""),
            is_formula=cell.str.contains(r"<f[\s/>]"),
        )
        .filter(stored.is_not_null() | pl.col("is_formula") | (kind == "inlineStr"))
    )
    number = cells.select(pl.when(kind == "n").then(stored.cast(pl.Float64, strict=False)))[:, 0]
    text, kinds, style = cells["stored"], cells["kind"], cells["style"]
    is_date = style.is_in(book.date_styles) & (number >= 0) & (number < 3e6)
    is_duration = style.is_in(book.duration_styles) & (number.abs() < 3e6)
    for chosen, source, spell in (
        (number.is_not_null(), number, _as_number),
        (is_date, number, lambda days: _as_date(days, book.counts_from_1904)),
        (is_duration, number, _as_duration),
        (kinds == "s", cells["stored"], lambda n: book.strings.gather(n.cast(pl.UInt32))),
        (kinds == "str", cells["stored"], xlsx_parts.unescaped),
        (kinds == "inlineStr", cells["xml"], xlsx_parts.text_of),
        (kinds == "b", cells["stored"], lambda b: b.replace({"0": "False", "1": "True"})),
        (kinds == "e", cells["stored"], lambda errors: errors.str.replace(".*", "#N/A")),
    ):
        if chosen.any():
            at = chosen.arg_true()
            # Each row picks its old text or its new one, and neither is copied.
            picks = np.arange(len(text))
            picks[at.to_numpy()] = len(text) + np.arange(len(at))
            text = pl.concat([text, spell(source.gather(at))], rechunk=True).gather(picks)
    return cells.select(
        "is_formula",
        **_places(cells["reference"]),
        text=text,
        number=pl.when(~(is_date | is_duration)).then(number),
        is_unset=stored.is_null() & (kind == "n"),
        is_zero=(stored == "0").fill_null(True),
    )


def _as_number(numbers: pl.Series) -> pl.Series:
    return numbers.cast(pl.String).str.strip_suffix(".0")


def _as_date(days: pl.Series, counts_from_1904: bool) -> pl.Series:
    """ISO text. Under a day is a time alone. Excel counts a 29 February 1900 that never was."""
    shift = _DAYS_TO_1904 if counts_from_1904 else (days < 60).cast(pl.Int32)
    milliseconds = ((days + shift - _UNIX_EPOCH) * _MILLISECONDS_A_DAY).round()
    text = milliseconds.cast(pl.Int64).cast(pl.Datetime("ms")).dt.to_string("%F %T%.f")
    dated = text.str.strip_suffix(" 00:00:00")
    return pl.select(pl.when(days < 1).then(text.str.slice(11)).otherwise(dated)).to_series()


def _as_duration(days: pl.Series) -> pl.Series:
    milliseconds = (days * _MILLISECONDS_A_DAY).round().cast(pl.Int64)
    clock = (milliseconds % _MILLISECONDS_A_DAY).cast(pl.Datetime("ms")).dt.to_string("%T%.f")
    return (milliseconds // _MILLISECONDS_A_DAY).cast(pl.String) + " days " + clock


def _with_merged(cells: pl.DataFrame, merges: pl.Series, settings: Settings) -> pl.DataFrame:
    """Give a merged cell's value to each row that it spans, and a number to each column too.

    Rows and columns that hold nothing else are left alone: there a merge only makes a cell larger.
    """
    pattern = r"""["']([A-Za-z]+[0-9]+):([A-Za-z]+[0-9]+)["']"""
    corners = merges.str.extract_groups(pattern).struct.unnest().drop_nulls()
    if corners.is_empty():
        return cells
    ends = {f"last_{axis}": places for axis, places in _places(corners[:, 1]).items()}
    axes = {axis: cells[axis].unique().sort() for axis in ("row", "column")}
    spans = pl.DataFrame(_places(corners[:, 0]) | ends).join(
        cells.unique(list(axes)), on=list(axes)
    )
    across = pl.when(pl.col("number").is_null()).then("column").otherwise("last_column")
    spans = spans.with_columns(last_column=across)
    for axis, held in axes.items():
        last = held.search_sorted(spans[f"last_{axis}"], "right").cast(pl.Int64)
        first = held.search_sorted(spans[axis]).cast(pl.Int64)
        spans = spans.with_columns(first.alias(axis), last.alias(f"last_{axis}"))
    heights, widths = ((spans[f"last_{axis}"] - spans[axis]).clip(1) for axis in axes)
    _check_grid(int((heights * widths).sum()), cells.height, settings)
    for axis, held in axes.items():
        spans = spans.with_columns(pl.int_ranges(axis, f"last_{axis}")).explode(axis)
        spans = spans.drop_nulls(axis)
        spans = spans.with_columns(held.gather(spans[axis]))
    return pl.concat([cells, spans.select(cells.columns)]).unique(list(axes), keep="last")
