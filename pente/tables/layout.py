"""Find a text table's delimiter and header, under whatever titles and comments stand above it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import dropwhile, islice, takewhile, zip_longest
from typing import Any

from pente.model.refusals import invalid, quoted
from pente.tables import spellings
from pente.tables.table import Reading, fold

# A comma comes late, as it is also a decimal mark.
_DELIMITERS = ("\t", ";", "|", ",", " ")
_SPELT = {"tab": "\t", "\\t": "\t", "space": " "}
HEAD_BYTES = 2**20
HEAD_LINES = 1000
_SAMPLE_ROWS = 30
_UNIT_ROWS, _USUAL_UNIT_ROWS = 5, 2
_UNIT = re.compile(r"[^\W\d]|[$€£¥%°]")
_YEAR = re.compile(r"(18|19|20)\d\d")
_NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\s*")


@dataclass(frozen=True, slots=True)
class Layout:
    delimiter: str
    names: list[str]
    lines_above: int  # above the first row of data
    sample: list[list[str]]  # the first rows of data
    heading: list[list[str]]  # the titles, the header and the units: joined files repeat them
    value_places: list[int]  # the columns that start with numbers or dates
    width: int  # the cells to read from each row: at least one more than there are names
    lines_before: int = 0  # in the earlier pieces of a long text


@dataclass(frozen=True, slots=True)
class _Row:
    cells: list[str]
    start: int  # lines above it
    end: int


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def rows_of(lines: Iterable[str], delimiter: str) -> Any:
    """Python's reader, which is slow but takes padding before quotes, and stray quotes."""
    if delimiter == " ":
        lines = (line.rstrip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def find(body: bytes, reading: Reading) -> Layout:
    """The header is the first row that holds every column named, under any delimiter."""
    stream = io.BytesIO(body)
    for _ in islice(stream, reading.skip_rows):
        pass
    head = stream.read(HEAD_BYTES).decode(errors="ignore")
    lines = head.split("\n", HEAD_LINES)[:HEAD_LINES]
    delimiters = _candidates(reading.delimiter, head)
    if reading.header is not False and reading.named:
        wanted = {fold(name) for name in reading.named}
        telltale = fold(reading.named[0].split("\n")[0].replace('"', ""))
        for number, line in enumerate(lines):
            if telltale not in fold(line.replace('"', "")):
                continue
            for delimiter in delimiters:
                rows = _parse(lines, number, delimiter, _SAMPLE_ROWS)
                if rows and rows[0].start == number and (names := _as_header(rows, wanted)):
                    return _layout(lines, delimiter, names, rows[0].end, rows[1:], reading)
        if len(wanted) == 1 and (lone := _lone_column(lines, delimiters, wanted, reading)):
            return lone
    # No column was named, or there is no header, or the caller is about to be told what it lacks.
    guesses = [(delimiter, _body_of(_parse(lines, 0, delimiter, 200))) for delimiter in delimiters]
    most = max(len(rows) for _, rows in guesses)
    delimiter, rows = next(guess for guess in guesses if len(guess[1]) >= 0.8 * most)
    if not rows:
        first = next((line.strip() for line in lines if line.strip()[:1] not in "#"), "")
        raise invalid(
            "/delimiter",
            f"No table with two or more columns was found: the first row is {quoted(first)}. If "
            "that is several columns, set `delimiter`.",
        )
    if reading.header is not False:
        is_value = spellings.value_test(reading.missing_values)
        above = _parse(lines[: rows[0].start], 0, delimiter, HEAD_LINES)
        if reading.header is None and (header := _header_above(above, rows, is_value)):
            below = _parse(lines, header.end, delimiter, _SAMPLE_ROWS)
            return _layout(lines, delimiter, header.cells, header.end, below, reading)
        rows = _below_titles(rows, is_value)
        return _layout(lines, delimiter, rows[0].cells, rows[0].end, rows[1:], reading)
    width = max(max(place for place, cell in enumerate(row.cells) if cell) for row in rows) + 1
    names = [str(place + 1) for place in range(width)]
    return _layout(lines, delimiter, names, rows[0].start, rows, reading)


def _lone_column(
    lines: list[str], delimiters: list[str], wanted: set[str], reading: Reading
) -> Layout | None:
    """A table with just one name, which is all that a prediction may need.

    A mark that is not in its header is part of a cell, as in `1,5` or `25 Mar 2020`.
    """
    for delimiter in [mark for mark in delimiters if mark != " "] + ["\t"]:
        rows = _parse(lines, 0, delimiter, HEAD_LINES)
        for number, row in enumerate(rows):
            if {fold(cell) for cell in row.cells if cell} == wanted:
                below = rows[number + 1 :][:_SAMPLE_ROWS]
                if all(len(other.cells) <= len(row.cells) for other in below):
                    return _layout(lines, delimiter, row.cells, row.end, below, reading)
    return None


def _candidates(asked: str | None, head: str) -> list[str]:
    if asked is None:
        return [mark for mark in _DELIMITERS if mark in head] or [","]
    mark = _SPELT.get(asked.lower(), asked)
    if len(mark.encode()) != 1 or mark in '"\r\n\0':
        raise invalid("/delimiter", "`delimiter` must be one ASCII character, or tab or space.")
    return [mark]


def _parse(lines: list[str], first: int, delimiter: str, most: int) -> list[_Row]:
    """Up to `most` rows that are not blank, from line `first` on."""
    rows, start = [], first
    reader = rows_of((line + "\n" for line in islice(lines, first, None)), delimiter)
    try:
        for cells in reader:
            end = first + reader.line_num
            if any(cell.strip() for cell in cells):
                rows.append(_Row([cell.strip() for cell in cells], start, end))
            if len(rows) == most:
                break
            start = end
    except csv.Error:
        pass  # a cell too long for a header: what came before it will do
    return rows


def _as_header(rows: list[_Row], wanted: set[str]) -> list[str] | None:
    """The first row's names, if it holds all that are wanted and is no title or comment."""
    names, below = rows[0].cells, rows[1].cells if len(rows) > 1 else []
    if sum(map(bool, names)) < 2 or (wanted and wanted <= set(map(fold, below))):
        return None
    # Under a comment that is a header, a row may be commented out too.
    below = next((row.cells for row in rows[1:] if not _is_commented_out(row.cells)), below)
    if names[0].startswith("#") and fold(names[0]) not in wanted:
        # NumPy writes its header as a comment. A column may also be called `#`.
        is_extra = names[0] == "#" and len(names) > len(below)
        names = names[1:] if is_extra else [names[0].lstrip("# ") or "#", *names[1:]]
        if len(names) != len(below) or _is_comment(below):
            return None
    is_table = len(rows) == 1 or any(len(row.cells) > 1 for row in rows[1:])
    return names if is_table and wanted <= set(map(fold, names)) else None


def _has_numbers(cells: list[str]) -> bool:
    return sum(map(is_number, cells)) > 1


def _is_comment(cells: list[str]) -> bool:
    """A row of data may start with a key such as `#1`."""
    return cells[0].startswith("#") and (cells[0][1:2] in " " or not _has_numbers(cells))


def _is_commented_out(cells: list[str]) -> bool:
    return _is_comment(cells) and _has_numbers(cells)


def _body_of(rows: list[_Row]) -> list[_Row]:
    """The rows from the first that looks like the table's, without titles and comments."""
    filled = [row for row in rows if sum(map(bool, row.cells)) > 1 and not _is_comment(row.cells)]
    if not filled:
        return []
    usual = Counter(len(row.cells) for row in filled).most_common(1)[0][0]
    return list(
        dropwhile(lambda row: len(row.cells) < usual and not _has_numbers(row.cells), filled)
    )


def _header_above(
    above: list[_Row], rows: list[_Row], is_value: Callable[[str], bool]
) -> _Row | None:
    """If these rows start with data, their header: a comment, or a row that is one cell short."""
    values = [cell for cell in rows[0].cells if cell and is_value(cell)]
    are_years = len(values) > 1 and all(map(_YEAR.fullmatch, values))
    above = [row for row in above if not _is_commented_out(row.cells)]
    if not above or not values or are_years:
        return None
    names = _as_header([above[-1], *rows], set())
    if not names or any(map(is_value, filter(None, names))):
        return None
    is_short = len(names) == len(rows[0].cells) - 1 and above[-1].end == rows[0].start
    is_header = is_short or above[-1].cells[0].startswith("#")
    places = _value_places(rows[1:_SAMPLE_ROWS], is_value)
    is_data = 2 * len(values) > len(places)
    return replace(above[-1], cells=names) if is_header and is_data else None


def _below_titles(rows: list[_Row], is_value: Callable[[str], bool]) -> list[_Row]:
    """Pass over titles that are as wide as the table, where no column's name shows the header.

    A row is a title if the next could name every column, and either it could not, or a blank line
    follows it, or too many rows of words do to be units. Data loggers write such a first row.
    """
    width = max(sum(map(bool, row.cells)) for row in rows[:_SAMPLE_ROWS])

    def could_name_all(row: _Row) -> bool:
        names = {cell for cell in row.cells if cell and not is_value(cell)}
        return len(names) + (row.cells[0] == "") >= width

    def is_words(row: _Row) -> bool:
        return not any(is_value(c) for c in row.cells if c.lower() not in spellings.MISSING)

    def opens_block(place: int) -> bool:
        before, row, after = rows[place - 1 : place + 2]
        return before.end < row.start and row.end == after.start and could_name_all(row)

    while len(rows) > 2 and could_name_all(rows[1]) and is_words(rows[1]):
        word_rows = sum(1 for _ in takewhile(is_words, rows[1:]))
        stands_apart = any(map(opens_block, range(1, min(word_rows + 1, len(rows) - 1))))
        is_title = not could_name_all(rows[0]) or stands_apart or word_rows > _USUAL_UNIT_ROWS
        if word_rows == len(rows) - 1 or not is_title:
            break
        rows = rows[1:]
    return rows


def _layout(
    lines: list[str],
    delimiter: str,
    names: list[str],
    above: int,
    rows: list[_Row],
    reading: Reading,
) -> Layout:
    if reading.header is None and all(is_number(name) for name in names if name):
        raise invalid(
            "/header",
            "The first row holds numbers, not names. Set `header=false` and name the columns 1, 2 "
            "and so on, or `header=true` if these are the names.",
        )
    rows = [row for row in rows if not _is_comment(row.cells)]
    is_value = spellings.value_test(reading.missing_values)
    # Units may include a word such as `none`, so it takes more than a gap to make a row data.
    filled = ([cell for cell in row.cells if cell.lower() not in spellings.MISSING] for row in rows)
    data = [row for row, cells in zip(rows, filled, strict=True) if any(map(is_value, cells))]
    data = data[: reading.max_rows]
    places = _value_places(data[:_SAMPLE_ROWS], is_value)
    if reading.header is not False and len(names) > 1:
        for row in rows[:_UNIT_ROWS]:
            if not data or row is data[0] or not _holds_units(row.cells, places):
                break
            above, rows = row.end, rows[1:]
        if _start_with_row_names(data, names, lines, delimiter):
            names = ["", *names]
    over = _parse(lines[:above], 0, delimiter, HEAD_LINES)
    heading = [row.cells for row in over if not _is_commented_out(row.cells)]
    sample = [row.cells for row in rows[: reading.max_rows]]
    above += reading.skip_rows
    return Layout(delimiter, names, above, sample, [names, *heading], places, len(names) + 1)


def _value_places(rows: list[_Row], is_value: Callable[[str], bool]) -> list[int]:
    columns = zip_longest(*(row.cells for row in rows), fillvalue="")
    return [
        place
        for place, cells in enumerate(columns)
        if 2 * sum(map(is_value, cells)) > sum(map(bool, cells))
    ]


def _holds_units(cells: list[str], value_places: list[int]) -> bool:
    """Whether a row without values has words where the rows below it have values, or dashes."""
    if not "".join(cells).strip("-"):
        return True
    over_values = (cells[place] for place in value_places if place < len(cells))
    return any(_UNIT.search(cell) and cell.lower() not in spellings.MISSING for cell in over_values)


def _start_with_row_names(
    rows: list[_Row], names: list[str], lines: list[str], delimiter: str
) -> bool:
    """Whether each row has one cell more than the header, because R wrote its name first.

    The extra cell could also be the last, or half of a decimal comma, so this asks for evidence.
    """
    rows = rows[:_SAMPLE_ROWS]
    if any(len(row.cells) != len(names) + 1 for row in rows):
        return False
    labels = [row.cells[0] for row in rows]
    if not any(row.cells[-1] for row in rows) or len(set(labels) - {""}) < max(len(rows), 2):
        return False
    line = lines[rows[0].start].lstrip()
    if line.startswith('"') and line.count('"') < 2 * len(rows[0].cells):
        return True
    counts = [[str(first + n) for n in range(len(labels))] for first in (0, 1)]
    are_words = all(label[0].isalpha() for label in labels)
    are_shifted = are_words and all(is_number(row.cells[-1]) for row in rows)
    return delimiter != "," and (labels in counts or are_shifted)
