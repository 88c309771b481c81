"""Let one step of reading a table run beside the next."""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing


def one_ahead[Piece](pieces: Generator[Piece]) -> Generator[Piece]:
    """The same pieces, of which none is None. A thread makes each while the last is in use."""
    with closing(pieces), ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, pieces, None)
        while (piece := coming.result()) is not None:
            coming = thread.submit(next, pieces, None)
            yield piece
