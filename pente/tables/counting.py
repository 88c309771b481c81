"""Count marks in a body, so that its size can be judged before it is parsed."""

import numpy as np
from numpy.typing import NDArray

_PIECE_BYTES = 2**18


def _pieces(body: bytes, overlap: int = 0) -> list[NDArray[np.uint8]]:
    whole = np.frombuffer(body, np.uint8)
    return [whole[at : at + _PIECE_BYTES + overlap] for at in range(0, len(body), _PIECE_BYTES)]


def count_bytes(body: bytes, marks: bytes) -> int:
    """How often any of the marks occurs. This is several times as fast as `bytes.count`."""
    return sum(int(np.count_nonzero(piece == mark)) for piece in _pieces(body) for mark in marks)


def has_pair(body: bytes, mark: bytes) -> bool:
    """Whether the mark ever comes twice in a row. This is several times as fast as `in`."""
    pair = mark[0] * 257
    for piece in _pieces(body, overlap=1):
        for start in (0, 1):
            pairs = piece[start : start + (len(piece) - start) // 2 * 2].view(np.uint16)
            if (pairs == pair).any():
                return True
    return False


def most_cells(body: bytes, delimiter: bytes) -> int:
    """How many cells the widest row has. Delimiters and line ends inside quotes do not count."""
    most = unfinished = 0
    is_quoted = False
    for piece in _pieces(body):
        is_mark, is_quote = (piece == delimiter[0]) | (piece == ord("\n")), piece == ord('"')
        if is_quoted or is_quote.any():
            inside = np.logical_xor.accumulate(is_quote) ^ is_quoted
            is_mark, is_quoted = is_mark & ~inside, bool(inside[-1])
        marks = piece[np.flatnonzero(is_mark)]
        ends = np.flatnonzero(marks == ord("\n"))
        cells = np.diff(ends, prepend=-1 - unfinished, append=len(marks))
        most, unfinished = max(most, int(cells.max())), int(cells[-1]) - 1
    return most
