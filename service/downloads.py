"""Send a reply as it is made, so that a caller can always tell if it was cut short."""

import errno
import logging
from collections.abc import Callable, Iterator
from itertools import chain, islice

from flask import Response, request

from pente.logs import log
from pente.model.refusals import Refusal
from pente.store.connection import Unavailable
from pente.store.contents import Gone
from pente.store.storage.backends import StorageError

_KEPT_BYTES = 2**24

Pieces = Iterator[bytes]


def streamed(make_pieces: Callable[[], Pieces], mimetype: str) -> Response:
    """`make_pieces` must give the same bytes each time, and need no request context."""
    if request.environ["SERVER_PROTOCOL"] == "HTTP/1.0":
        return _with_length(make_pieces, mimetype)
    pieces = make_pieces()
    # Make the first now: once a reply has begun, it is too late to say that Redis is away.
    first = list(islice(pieces, 1))
    return Response(chain(first, _or_hang_up(pieces)), mimetype=mimetype)


def _with_length(make_pieces: Callable[[], Pieces], mimetype: str) -> Response:
    """HTTP/1.0, which nginx speaks, has no last chunk: only a length shows that a part is missing.

    A large reply is made twice, first to be measured, so that it takes neither memory nor disk.
    """
    kept, length = [], 0
    for piece in make_pieces():
        length += len(piece)
        if length <= _KEPT_BYTES:
            kept.append(piece)
    pieces = kept if length <= _KEPT_BYTES else _or_hang_up(make_pieces())
    return Response(pieces, mimetype=mimetype, headers={"Content-Length": str(length)})


def _or_hang_up(pieces: Pieces) -> Pieces:
    try:
        yield from pieces
    except (Gone, Refusal, StorageError, Unavailable) as error:
        log("download cut short", logging.WARNING, cause=type(error).__name__)
        raise ConnectionResetError(errno.ECONNRESET, "The rest cannot be read.") from error
