"""Find a text table's delimiter and header, under whatever titles and comments stand above it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import dropwhile, islice
from typing import Any

from pente.model.refusals import invalid, quoted
from pente.tables.table import Reading, fold

# A comma comes late, as it is also a decimal mark.
_DELIMITERS = ("\t", ";", "|", ",", " ")
_SPELT = {"tab": "\t", "\\t": "\t", "space": " "}
_HEAD_BYTES = 2**20
_HEAD_LINES = 1000
_SAMPLE_ROWS = 30
_UNIT = re.compile(
    r"[(\[].*[)\]]|[$€£¥%]|°\w|\w+/(?!a$)\w+|[kcmµ]?[mgsl]|h|t|ppm|pcs|units|usd|eur|gbp",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\s*")


@dataclass(frozen=True, slots=True)
class Layout:
    delimiter: str
    names: list[str]
    lines_above: int  # above the first row of data
    sample: list[list[str]]  # the first rows of data


@dataclass(frozen=True, slots=True)
class _Row:
    cells: list[str]
    start: int  # lines above it
    end: int


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def rows_of(lines: Iterable[str], delimiter: str) -> Any:
    """Python's reader, which is slow but takes padding before quotes, and stray quotes."""
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def find(body: bytes, reading: Reading) -> Layout:
    """The header is the first row that holds every column named, under any delimiter."""
    stream = io.BytesIO(body)
    for _ in islice(stream, reading.skip_rows):
        pass
    head = stream.read(_HEAD_BYTES).decode(errors="ignore")
    lines = head.split("\n", _HEAD_LINES)[:_HEAD_LINES]
    delimiters = _candidates(reading.delimiter, head)
    if reading.header is not False:
        wanted = {fold(name) for name in reading.named}
        telltale = fold(reading.y.split("\n")[0].replace('"', ""))
        for number, line in enumerate(lines):
            if telltale not in fold(line.replace('"', "")):
                continue
            for delimiter in delimiters:
                rows = _parse(lines, number, delimiter, _SAMPLE_ROWS)
                if rows and rows[0].start == number and (names := _as_header(rows, wanted)):
                    return _layout(delimiter, names, rows[0].end, rows[1:], reading)
    # Either there is no header, or the caller is about to be told what it lacks.
    guesses = [(delimiter, _body_of(_parse(lines, 0, delimiter, 200))) for delimiter in delimiters]
    most = max(len(rows) for _, rows in guesses)
    delimiter, rows = next(guess for guess in guesses if len(guess[1]) >= 0.8 * most)
    if not rows:
        first = next((line.strip() for line in lines if line.strip()[:1] not in "#"), "")
        raise invalid(
            "/delimiter",
            f"No table with two or more columns was found: the first row is {quoted(first)}. If "
            "that is several columns, set delimiter.",
        )
    if reading.header is not False:
        return _layout(delimiter, rows[0].cells, rows[0].end, rows[1:], reading)
    width = max(max(place for place, cell in enumerate(row.cells) if cell) for row in rows) + 1
    names = [str(place + 1) for place in range(width)]
    return _layout(delimiter, names, rows[0].start, rows, reading)


def _candidates(asked: str | None, head: str) -> list[str]:
    if asked is None:
        return [mark for mark in _DELIMITERS if mark in head] or [","]
    mark = _SPELT.get(asked.lower(), asked)
    if len(mark.encode()) != 1 or mark in '"\r\n\0':
        raise invalid("/delimiter", "delimiter must be one ASCII character, or tab or space.")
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
    if sum(map(bool, names)) < 2 or wanted <= set(map(fold, below)):
        return None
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


def _body_of(rows: list[_Row]) -> list[_Row]:
    """The rows from the first that looks like the table's, without titles and comments."""
    filled = [row for row in rows if sum(map(bool, row.cells)) > 1 and not _is_comment(row.cells)]
    if not filled:
        return []
    usual = Counter(len(row.cells) for row in filled).most_common(1)[0][0]
    return list(
        dropwhile(lambda row: len(row.cells) < usual and not _has_numbers(row.cells), filled)
    )


def _layout(
    delimiter: str, names: list[str], above: int, rows: list[_Row], reading: Reading
) -> Layout:
    if reading.header is None and all(is_number(name) for name in names if name):
        raise invalid(
            "/header",
            "The first row holds numbers, not names. Set header=false and name the columns 1, 2 "
            "and so on, or header=true if these are the names.",
        )
    if reading.header is not False and rows and _holds_units(rows[0].cells, names, reading):
        above, rows = rows[0].end, rows[1:]
    return Layout(delimiter, names, reading.skip_rows + above, [row.cells for row in rows])


def _holds_units(cells: list[str], names: list[str], reading: Reading) -> bool:
    """Whether this row has no number in it, and a unit where a number is wanted."""
    numeric = {fold(name) for name in (reading.y, *(reading.x or ()))}
    wanted = (cell for name, cell in zip(names, cells, strict=False) if fold(name) in numeric)
    has_digits = any(character.isdecimal() for cell in cells for character in cell[:3])
    return not has_digits and any(map(_UNIT.fullmatch, wanted))
