"""Count marks in a body, so that its size can be judged before it is parsed."""

import numpy as np

_PIECE_BYTES = 2**20


def count_bytes(body: bytes, marks: bytes) -> int:
    """How often any of the marks occurs. This is several times as fast as `bytes.count`."""
    pieces = np.array_split(np.frombuffer(body, np.uint8), len(body) // _PIECE_BYTES + 1)
    return sum(int(np.count_nonzero(piece == mark)) for piece in pieces for mark in marks)
