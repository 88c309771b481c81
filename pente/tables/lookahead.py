"""Let the steps of reading a table run side by side."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

_THREADS = 2


def in_order[Piece, Result](
    work: Callable[[Piece, Future[Result] | None], Result], pieces: Iterator[Piece]
) -> Iterator[Result]:
    """Each piece's result. Threads work on the next pieces while the last result is in use.

    `work` is also given the result of the piece before, which it may wait for. Errors come in the
    order of the pieces too, so one that lies beyond where the caller stops is never raised.
    """
    coming: deque[Future[Result]] = deque()
    failure = None
    with ThreadPoolExecutor(_THREADS) as threads:
        while True:
            try:
                piece = next(pieces)
            except StopIteration:
                break
            except Exception as error:
                failure = error
                break
            coming.append(threads.submit(work, piece, coming[-1] if coming else None))
            if len(coming) > _THREADS:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
    if failure:
        raise failure
