"""Read a request's body, within the limits."""

import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import orjson
from flask import request

from pente.model.refusals import Refusal, check_limit
from pente.settings import Settings
from pente.tables.counting import count_bytes
from service.callers import Stalled
from service.context import shared

_SMALL_BYTES = 2**18  # a body this small costs too little to ration
_PIECE_BYTES = 2**20
_SLOT_WAIT_SECONDS = 1


@contextmanager
def received() -> Iterator[bytes]:
    """The body, unzipped. A large one holds an upload slot until the block ends."""
    settings, uploads = shared().settings, shared().uploads
    encoding = request.headers.get("Content-Encoding", "identity").strip().lower()
    if encoding not in ("identity", "gzip", "x-gzip"):
        raise Refusal(415, "The only Content-Encoding supported is gzip.")
    length = request.content_length
    check_limit(settings, "max_body_bytes", length or 0, "bytes in the body")
    is_small = length is not None and length <= _SMALL_BYTES and encoding == "identity"
    # A small Parquet file or workbook can still expand into a large table.
    if is_small and (is_json() or request.mimetype.startswith("text/")):
        yield _receive(settings, length)
        return
    if not uploads.acquire(timeout=_SLOT_WAIT_SECONDS):
        raise Refusal(
            503,
            f"{settings.max_uploads} uploads are being read already (PENTE_MAX_UPLOADS). "
            "Try again shortly.",
        )
    try:
        body = _receive(settings, length)
        if encoding != "identity":
            body = _unzip(body, settings)
        yield body
    finally:
        uploads.release()


def _receive(settings: Settings, length: int | None) -> bytes:
    try:
        body = _read(request.stream, settings, "bytes in the body")
    except Stalled as error:
        raise Refusal(400, "The body stopped, or came too slowly (PENTE_STALL_SECONDS).") from error
    except OSError as error:
        raise Refusal(400, "The body did not arrive whole.") from error
    if length is not None and len(body) < length:
        raise Refusal(400, f"The body ended after {len(body):,} of {length:,} bytes.")
    return body


def _read(stream: IO[bytes] | gzip.GzipFile, settings: Settings, what: str) -> bytes:
    whole = io.BytesIO()
    while piece := stream.read(_PIECE_BYTES):
        whole.write(piece)
        check_limit(settings, "max_body_bytes", whole.tell(), what)
    return whole.getvalue()


def _unzip(body: bytes, settings: Settings) -> bytes:
    try:
        return _read(gzip.GzipFile(fileobj=io.BytesIO(body)), settings, "bytes after gzip")
    except (OSError, EOFError, zlib.error) as error:
        raise Refusal(400, "The body is not whole, valid gzip.") from error


def is_json() -> bool:
    return request.mimetype == "application/json"


def parse_json(body: bytes, outline: Callable[[bytes], Any] | None = None) -> Any:
    """`outline` may parse the top levels alone. If it declines, the whole body is parsed."""
    settings = shared().settings
    # Each value becomes an object many times its size, so they are counted first.
    if len(body) > settings.max_json_values:
        values = count_bytes(body, b",[{")
        check_limit(settings, "max_json_values", values, "values for JSON (send a file)")
    body = body.removeprefix(codecs.BOM_UTF8)
    return (outline and outline(body)) or loads(body, "The body")


def loads(text: bytes | memoryview, what: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise Refusal(400, f"{what} is not valid JSON: {error}.") from error
