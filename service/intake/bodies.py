"""Read a request's body, within the limits."""

import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import IO, Any, cast

import orjson
from flask import request

from pente.media import TABLE_TYPES
from pente.model.refusals import Refusal, check_limit, invalid
from pente.settings import Settings
from pente.tables.counting import count_bytes
from service import context
from service.callers import Stalled
from service.context import shared
from service.intake.spool import Spool

_SMALL_BYTES = 2**18  # a body this small costs too little to ration
_PIECE_BYTES = 2**20
_SLOT_WAIT_SECONDS = 1
_MOST_EXPANSION = 100  # of a gzipped dataset, once it is longer than a request may be


@contextmanager
def upload_slot() -> Iterator[None]:
    """Leave to read a table that may take much memory."""
    parts = shared()
    if not parts.uploads.acquire(timeout=_SLOT_WAIT_SECONDS):
        raise Refusal(
            503,
            f"{parts.settings.max_uploads} uploads are being read already (PENTE_MAX_UPLOADS). "
            "Try again shortly.",
        )
    try:
        yield
    finally:
        parts.uploads.release()


@contextmanager
def received() -> Iterator[bytes]:
    """The body, unzipped. A large one holds an upload slot until the block ends."""
    with _arriving("max_body_bytes") as pieces:
        whole = io.BytesIO()
        whole.writelines(pieces)
        yield whole.getvalue()


@contextmanager
def spooled(
    limit: str, *, may_use_disk: bool = True, with_checksum: bool = False
) -> Iterator[Spool]:
    """As `received`, in bounded memory. `limit` names the setting that bounds its size."""
    storage = context.storage()
    most = storage.settings.memory_body_bytes if may_use_disk else getattr(storage.settings, limit)
    with _arriving(limit) as pieces, ExitStack() as stack:
        spool = Spool(pieces, request.content_length or 0, most, storage, stack, with_checksum)
        try:
            yield spool
        except Refusal:
            spool.whole()  # a caller that is still sending would not hear the refusal
            raise


def plain_length() -> int:
    """The body's length, if it is known before it has come. Otherwise 0."""
    return 0 if "Content-Encoding" in request.headers else request.content_length or 0


@contextmanager
def _arriving(limit: str) -> Iterator[Iterator[bytes]]:
    settings, length = shared().settings, request.content_length
    encoding = request.headers.get("Content-Encoding", "identity").strip().lower()
    if encoding not in ("identity", "gzip", "x-gzip"):
        raise Refusal(415, "The only Content-Encoding supported is gzip.")
    check_limit(settings, limit, length or 0, "bytes in the body")
    is_small = length is not None and length <= _SMALL_BYTES and encoding == "identity"
    # A small Parquet file or workbook can still expand into a large table.
    is_cheap = is_small and (is_json() or request.mimetype.startswith("text/"))
    with nullcontext() if is_cheap else upload_slot():
        sent = _Sent(settings, limit, length)
        yield iter(sent.read, b"") if encoding == "identity" else _unzipped(sent, settings, limit)


class _Sent:
    """The body as it comes, with a refusal for each way in which it may not."""

    def __init__(self, settings: Settings, limit: str, length: int | None) -> None:
        self._settings, self._limit, self._length, self.size = settings, limit, length, 0

    def read(self, size: int = _PIECE_BYTES) -> bytes:
        if self.size == self._length:
            return b""
        try:
            piece = request.stream.read(size)
        except Stalled as error:
            detail = "The body stopped, or came too slowly (PENTE_STALL_SECONDS)."
            raise Refusal(400, detail) from error
        except OSError as error:
            raise Refusal(400, "The body did not arrive whole.") from error
        self.size += len(piece)
        check_limit(self._settings, self._limit, self.size, "bytes in the body")
        if not piece and self.size < (length := self._length or 0):
            raise Refusal(400, f"The body ended after {self.size:,} of {length:,} bytes.")
        return piece


def _unzipped(sent: _Sent, settings: Settings, limit: str) -> Iterator[bytes]:
    try:
        with gzip.GzipFile(fileobj=cast(IO[bytes], sent), mode="rb") as stream:
            while piece := stream.read(_PIECE_BYTES):
                check_limit(settings, limit, size := stream.tell(), "bytes after gzip")
                if size > _MOST_EXPANSION * sent.size:
                    check_limit(settings, "max_body_bytes", size, "bytes after gzip")
                yield piece
    except (OSError, EOFError, zlib.error) as error:
        raise Refusal(400, "The body is not whole, valid gzip.") from error


def check_kind(query: dict[str, Any]) -> None:
    """Refuse a body that is neither a table's file nor JSON with its options inside."""
    if not is_json() and request.mimetype not in TABLE_TYPES.values():
        kinds = ", ".join(["application/json", *TABLE_TYPES.values()])
        raise Refusal(415, f"Set Content-Type to one of: {kinds}.")
    if is_json() and query:
        name = next(iter(query))
        raise invalid(f"/{name}", f"With JSON, options such as {name} go in the body.")


def charset() -> str:
    return request.mimetype_params.get("charset", "UTF-8")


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
