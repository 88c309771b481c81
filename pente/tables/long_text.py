"""Read a text table of any length, a few megabytes at a time."""

import codecs
import re
from collections.abc import Generator, Iterator
from dataclasses import replace
from itertools import accumulate, chain
from typing import IO

import polars as pl

from pente.model.refusals import check_limit
from pente.tables import cells, delimited, extent, layout, numbers
from pente.tables.counting import count_bytes
from pente.tables.layout import Layout
from pente.tables.lookahead import one_ahead
from pente.tables.table import Reading, Table, choose_columns, side_by_side
from pente.tables.views import first_cells

_LEAST_PIECE_BYTES = 2**16
_CUTTING_BYTES = 2**18  # a piece ends somewhere in so many of its last bytes
_DIGIT = re.compile(rb"\d")


def pieces(file: IO[bytes], charset: str, reading: Reading) -> Iterator[Table]:
    return one_ahead(_tables(file, charset, reading))


def _tables(file: IO[bytes], charset: str, reading: Reading) -> Generator[Table]:
    size = max(reading.settings.piece_bytes, _LEAST_PIECE_BYTES)
    chunks, body, skipped = _as_utf8(file, charset, size), b"", 0
    # The first piece has the whole head. Lines that are to be skipped need not be kept.
    for chunk in chunks:
        *passed, body = (body + chunk).split(b"\n", reading.skip_rows - skipped)
        skipped += len(passed)
        if skipped == reading.skip_rows and len(body) >= layout.HEAD_BYTES:
            break
    body = body if skipped == reading.skip_rows else b""
    found = delimited.find_layout(body, replace(reading, skip_rows=0))
    found, rows = replace(found, lines_before=skipped), 0
    columns = choose_columns(found.names, reading)
    for text, line_ends, is_last in one_ahead(_cut(body, chunks, found, reading)):
        left = (
            reading
            if reading.max_rows is None
            else replace(reading, max_rows=reading.max_rows - rows)
        )
        table = delimited.read_rows(text, found, columns, left, extent.Piece(rows, is_last))
        yield _with_numbers(table, text, found, reading)
        rows += table.values.height
        if rows == reading.max_rows:
            return
        # A later piece starts with the line end that the last one ended with.
        lines = found.lines_before + line_ends - 1
        found = replace(found, lines_above=1, lines_before=lines)


def _as_utf8(file: IO[bytes], charset: str, size: int) -> Iterator[bytes]:
    """Chunks of text, whose lines end as `delimited.read` would have them."""
    with delimited.decoding(charset) as codec:
        decoder = codecs.getincrementaldecoder(codec)()
    has_bare_returns, held = None, b""
    for chunk in chain(iter(lambda: file.read(size), b""), [b""]):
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
    body: bytes, chunks: Iterator[bytes], found: Layout, reading: Reading
) -> Generator[tuple[bytes, int, bool]]:
    """Each piece, its line ends, and whether it is the last, which can hold any closing notes."""
    following = next(chunks, None)
    while following is not None:
        chunk, following = following, next(chunks, None)
        end = _end_of_piece(body, found.delimiter.encode())
        if end and (following is not None or len(chunk) >= _LEAST_PIECE_BYTES):
            piece, body = body[:end], body[end - 1 :]
            yield piece, count_bytes(piece, b"\n"), False
        body += chunk
        check_limit(reading.settings, "max_body_bytes", len(body) - len(chunk), "bytes in a line")
    yield body, 0, True


def _end_of_piece(body: bytes, delimiter: bytes) -> int:
    """Just after a line end near the last: outside quotes, and among plain rows. Or else 0."""
    end, is_clean = _best_end(body, delimiter, _CUTTING_BYTES // 64)
    return end if is_clean else _best_end(body, delimiter, _CUTTING_BYTES)[0]


def _best_end(body: bytes, delimiter: bytes, window: int) -> tuple[int, bool]:
    """Among the lines of so many last bytes. Also whether it leaves nothing to be desired."""
    start = body.rfind(b"\n", 1, max(len(body) - window, len(body) // 2)) + 1
    start = start or body.find(b"\n", 1) + 1
    lines = body[start:].split(b"\n")[:-1]
    if not start or not lines:
        return start, False
    quotes = [line.count(b'"') for line in lines]
    above = count_bytes(body, b'"') - body.count(b'"', start) if b'"' in body else 0
    is_outside = [(above + count) % 2 == 0 for count in accumulate(quotes)]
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
