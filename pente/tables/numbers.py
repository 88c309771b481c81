"""Numbers as people write them: decimal commas, thousands marks, currency and per cent."""

import re
from collections.abc import Iterable

import polars as pl

from pente.model.refusals import invalid, quoted
from pente.tables.table import Reading, Table
from pente.tables.views import View

_PLAIN = re.compile(r"([-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)?")
# A point that cannot be a thousands mark.
_FRACTION = re.compile(r"[-+]?((0|\d{4,})?\.\d+|\d+\.(\d{1,2}|\d{4,}))([eE][-+]?\d+)?")
_CURRENCY = r"\p{Sc}"
_FULL_WIDTH = {chr(ord(plain) + 0xFEE0): plain for plain in "0123456789.,+-%"}
_RESPELLINGS = {"\u2212": "-", "\u2019": "'", " %": "%", **_FULL_WIDTH}
_SPACES = r"[ \u00a0\u202f\u2009]"


def evident_mark(sample: list[str], delimiter: str, body: bytes, reading: Reading) -> str | None:
    """The decimal mark, if a file's first numbers leave no doubt and no option overrules them."""
    if reading.date_pattern:
        return None
    mark = "," if any("," in cell for cell in sample) else "."
    if mark == reading.thousands or reading.decimal not in (None, mark):
        return None
    is_shown = any(_FRACTION.fullmatch(cell.replace(",", ".")) for cell in sample)
    if mark == ",":
        return mark if is_shown and delimiter != "," and b"." not in body else None
    return mark if is_shown or delimiter == "," or b"." not in body else None


def are_plain(cells: list[str], mark: str) -> bool:
    """Whether these cells are numbers as a program writes them."""
    return all(_PLAIN.fullmatch(cell.replace(mark, ".")) for cell in cells)


def _pattern(decimal: str, thousands: str | None = None) -> str:
    """A whole number cell. Groups of two are the Indian way."""
    marks = ("., '" if thousands is None else thousands).replace(decimal, "")
    grouped = f"|[1-9][0-9]{{0,2}}([{marks}][0-9]{{3}})+" if marks else ""
    if "," in marks:
        grouped += "|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}"
    point = re.escape(decimal)
    return f"^[-+]?(([0-9]+{grouped})({point}[0-9]*)?|{point}[0-9]+)([eE][-+]?[0-9]+)?%?$"


def _first_currency(pieces: Iterable[pl.Series]) -> str | None:
    found = (cells.filter(cells.str.contains(_CURRENCY)).head(1) for cells in pieces)
    return next((cell.str.extract(f"({_CURRENCY})")[0] for cell in found if len(cell)), None)


def _normalised(cells: pl.Series, currency: str | None) -> pl.Series:
    """Spell signs and spaces one way, and take off the column's one currency sign."""
    if not cells.str.contains(r"[^0-9.,eE+\-]|-$").any():
        return cells
    if currency:
        cells = cells.str.replace(f"{_SPACES}?{re.escape(currency)}{_SPACES}?", "")
    return (
        cells.str.replace_all(_SPACES, " ")
        .str.replace_many(_RESPELLINGS)
        .str.replace(r"^\(([^-+].*)\)$", "-$1")
        .str.replace(r"^([^-+].*)-$", "-$1")
    )


def _evidence(cells: pl.Series) -> tuple[int, int, pl.Series]:
    """How many cells read only with a decimal point, how many only with a comma, and the rest."""
    marked = cells.filter(cells.str.contains("[.,]"))
    by_point, by_comma = (marked.str.contains(_pattern(mark)) for mark in ".,")
    points, commas = (by_point & ~by_comma).sum(), (by_comma & ~by_point).sum()
    return int(points), int(commas), marked.filter(by_point & by_comma)


def telling(clues: Iterable[str]) -> list[str]:
    """At most two of these cells, which show the same marks as all of them do."""
    cells = _as_evidence(pl.Series(list(clues), dtype=pl.String))
    by_point, by_comma = (cells.str.contains(_pattern(mark)) for mark in ".,")
    sure = (cells.filter(by_point & ~by_comma), cells.filter(by_comma & ~by_point))
    return [found[0] for found in sure if len(found)]


def _as_evidence(cells: pl.Series) -> pl.Series:
    return _normalised(cells.str.strip_chars(), _first_currency([cells]))


def parse(text: View, name: str, table: Table, reading: Reading) -> View:
    """Trimmed text as float64, with null for whatever is not a number."""
    if reading.decimal is not None and reading.decimal == reading.thousands:
        raise invalid("/thousands", "`decimal` and `thousands` cannot be the same mark.")
    currency = text.decide("currency", _first_currency)
    text = text.map(lambda cells: _normalised(cells, currency))
    given = reading.decimal or {".": ",", ",": "."}.get(reading.thousands or "")
    decimal = given or text.decide("decimal", lambda pieces: _decimal_mark(pieces, name, table))
    spelling = {**dict.fromkeys("., '", ""), decimal: ".", "%": "e-2"}

    def read(cells: pl.Series) -> pl.Series:
        valid = cells.str.contains(_pattern(decimal, reading.thousands))
        plain = cells.str.replace_many(spelling).cast(pl.Float64, strict=False)
        return pl.select(pl.when(valid).then(plain)).to_series()

    return text.map(read)


def _decimal_mark(pieces: Iterable[pl.Series], name: str, table: Table) -> str:
    """The mark that the column shows, or else the one that the rest of the file shows."""
    points, commas, unsure, has_unsure_comma = 0, 0, None, False
    for more_points, more_commas, doubtful in map(_evidence, pieces):
        points, commas = points + more_points, commas + more_commas
        unsure = unsure or doubtful.first()
        has_unsure_comma |= doubtful.str.contains(",", literal=True).any()
    if unsure is None and not (points and commas):
        return "," if commas else "."
    if not (points or commas):
        texts = (column.unique() for column in table.values if column.dtype == pl.String)
        others = pl.concat([pl.Series(table.clues, dtype=pl.String), *texts])
        points, commas, _ = _evidence(_as_evidence(others))
        if points and commas:
            points = commas = 0
    if points != commas or points:
        return "." if points >= commas else ","
    if table.assume_point and not has_unsure_comma:
        return "."
    raise invalid(
        "/decimal",
        f"In column {quoted(name)}, {quoted(unsure)} could be a fraction or thousands, and "
        "nothing else in the file says which. Set `decimal` or `thousands`.",
    )
