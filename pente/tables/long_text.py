"""Read a text table of any length, a few megabytes at a time."""

import codecs
import re
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, chain

import polars as pl

from pente.model.refusals import check_limit
from pente.tables import cells, delimited, extent, layout, numbers
from pente.tables.counting import count_bytes
from pente.tables.layout import Layout
from pente.tables.lookahead import in_order
from pente.tables.table import Columns, Reading, Table, choose_columns, side_by_side
from pente.tables.views import first_cells

_LEAST_PIECE_BYTES = 2**16
_CUTTING_BYTES = 2**18  # a piece ends somewhere in so many of its last bytes
_DIGIT = re.compile(rb"\d")


def pieces(read_bytes: Callable[[int], bytes], charset: str, reading: Reading) -> Iterator[Table]:
    """Two pieces are parsed at a time, since one alone leaves cores idle at its start and end."""
    size = max(reading.settings.piece_bytes, _LEAST_PIECE_BYTES)
    chunks = _as_utf8(iter(partial(read_bytes, size), b""), charset)
    head, found = _head(chunks, reading)
    read = partial(_read, choose_columns(found.names, reading), reading)
    for table, rows in in_order(read, _cut(head, chunks, found, reading)):
        yield table
        if rows == reading.max_rows:
            return


@dataclass(frozen=True, slots=True)
class _Piece:
    text: bytes
    layout: Layout
    is_last: bool


def _head(chunks: Iterator[bytes], reading: Reading) -> tuple[bytes, Layout]:
    """The text that has the whole head. Lines that are to be skipped need not be kept."""
    body, skipped = b"", 0
    for chunk in chunks:
        *passed, body = (body + chunk).split(b"\n", reading.skip_rows - skipped)
        skipped += len(passed)
        if skipped == reading.skip_rows and len(body) >= layout.HEAD_BYTES:
            break
    body = body if skipped == reading.skip_rows else b""
    found = delimited.find_layout(body, replace(reading, skip_rows=0))
    return body, replace(found, lines_before=skipped)


def _read(
    columns: Columns, reading: Reading, piece: _Piece, above: Future[tuple[Table, int]] | None
) -> tuple[Table, int]:
    """Its table, and how many rows there are down to its end."""

    def rows_above() -> int:
        return above.result()[1] if above else 0

    left = reading
    if reading.max_rows is not None:
        left = replace(reading, max_rows=reading.max_rows - rows_above())
    place = extent.Piece(rows_above, piece.is_last)
    table = delimited.read_rows(piece.text, piece.layout, columns, left, place)
    table = _with_numbers(table, piece.text, piece.layout, reading)
    return table, rows_above() + table.values.height


def _as_utf8(chunks: Iterator[bytes], charset: str) -> Iterator[bytes]:
    """Chunks of text, whose lines end as `delimited.read` would have them."""
    with delimited.decoding(charset) as codec:
        decoder = codecs.getincrementaldecoder(codec)()
    has_bare_returns, held = None, b""
    for chunk in chain(chunks, [b""]):
        text = chunk
        if codec != "utf-8" or decoder.getstate()[0] or not chunk.isascii():
            with delimited.decoding(charset):
                text = decoder.decode(chunk, final=not chunk).encode()
        if has_bare_returns is None:
            text = text.removeprefix(codecs.BOM_UTF8)
            has_bare_returns = delimited.has_bare_returns(text)
        if has_bare_returns:
            text = held + text
            end = max(len(text.rstrip(b"\r")), len(text) - 2) if chunk else len(text)
            text, held = delimited.with_line_feeds(text[:end]), text[end:]
        if text:
            yield text


def _cut(
    latest: bytes, chunks: Iterator[bytes], found: Layout, reading: Reading
) -> Iterator[_Piece]:
    """The last piece is long enough to hold any closing notes."""
    held = b""  # what came before the `latest` chunk, and is in no piece yet
    for chunk in chunks:
        while len(chunk) < _LEAST_PIECE_BYTES and (more := next(chunks, None)):
            chunk += more
        is_long = len(chunk) >= _LEAST_PIECE_BYTES
        end = is_long and _end_of_piece(latest, found.delimiter.encode(), held.count(b'"'))
        if end:
            text = b"".join([held, memoryview(latest)[:end]])
            yield _Piece(text, found, is_last=False)
            # A later piece starts with the line end that the last one ended with.
            lines = found.lines_before + count_bytes(text, b"\n") - 1
            found, held = replace(found, lines_above=1, lines_before=lines), latest[end - 1 :]
        else:
            held += latest
        latest = chunk
        check_limit(reading.settings, "max_body_bytes", len(held), "bytes in a line")
    yield _Piece(held + latest, found, is_last=True)


def _end_of_piece(body: bytes, delimiter: bytes, quotes_before: int) -> int:
    """Just after a line end near the last: outside quotes, and among plain rows. Or else 0."""
    end, is_clean = _best_end(body, delimiter, quotes_before, _CUTTING_BYTES // 64)
    return end if is_clean else _best_end(body, delimiter, quotes_before, _CUTTING_BYTES)[0]


def _best_end(body: bytes, delimiter: bytes, quotes_before: int, window: int) -> tuple[int, bool]:
    """Among the lines of so many last bytes. Also whether it leaves nothing to be desired."""
    start = body.rfind(b"\n", 1, max(len(body) - window, len(body) // 2)) + 1
    start = start or body.find(b"\n", 1) + 1
    lines = body[start:].split(b"\n")[:-1]
    if not start or not lines:
        return start, False
    quotes = [line.count(b'"') for line in lines]
    above = count_bytes(body, b'"') - body.count(b'"', start) if b'"' in body else 0
    is_outside = [(quotes_before + above + count) % 2 == 0 for count in accumulate(quotes)]
    is_plain = [
        delimiter in line and count % 2 == 0 and line[:1] != b"#" and bool(_DIGIT.search(line))
        for line, count in zip(lines, quotes, strict=True)
    ]
    # A stray quote spoils the count, and then plain rows are all there is to go by.
    merits = [(is_outside[n], sum(is_plain[max(n - 1, 0) : n + 3])) for n in range(len(lines))]
    best = merits.index(max(merits))
    return start + sum(len(line) + 1 for line in lines[: best + 1]), merits[best] == (True, 4)


def _with_numbers(table: Table, body: bytes, found: Layout, reading: Reading) -> Table:
    """A column that is wanted both ways was read as text. Parse it too, if it is plain numbers."""

    def parsed(text: pl.Series) -> pl.Series:
        sample = first_cells([cells.trimmed(text.head(1000), reading)]).to_list()
        mark = numbers.evident_mark(sample, found.delimiter, body, reading)
        if mark is None or not numbers.are_plain(sample, mark):
            return text
        pointed = text if mark == "." else text.str.replace(",", ".", literal=True)
        values = pointed.cast(pl.Float64, strict=False)
        if values.null_count() == text.null_count():
            return values
        return text if cells.trimmed(text.filter(values.is_null()), reading).count() else values

    both = set(table.columns.text)
    columns = zip(table.columns.numeric, table.values, strict=True)
    return replace(table, values=side_by_side(parsed(c) if p in both else c for p, c in columns))
