"""Receive a long body with as few copies and page faults as can be."""

import ctypes
import io
import mmap
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gunicorn.http.body import Body, LengthReader

_LONG_BYTES = 2**16
_HUGE_PAGE = 2**21
_MOST_KEPT_BYTES = 2**26

_kept: deque[io.BytesIO] = deque(maxlen=1)


class _DirectBody(Body):  # type: ignore[misc]
    """Hands on what the socket gives, which may be less than was asked. gunicorn would copy each
    byte through three buffers."""

    def read(self, size: int | None = None) -> bytes:
        reader, source = self.reader, self.reader.unreader
        if size is None or min(size, reader.length) < _LONG_BYTES:
            return super().read(size)
        if held := self.buf.tell() or source.buf.seek(0, io.SEEK_END):
            return super().read(min(size, held))
        self.failed = True  # unless it ends well: the connection could not be used again
        piece = source.sock.recv(min(size, reader.length))
        reader.length, self.failed = reader.length - len(piece), False
        return piece


def read_directly(request: Any) -> None:
    """For gunicorn's request, before any of its body is read."""
    if isinstance(request.body.reader, LengthReader):
        request.body = _DirectBody(request.body.reader)


@contextmanager
def buffer_for(size: int) -> Iterator[io.BytesIO]:
    """Room for a body, which is to be truncated once it is written.

    The last long body's is used again. Fresh pages cost more than the bytes take to arrive.
    """
    if not _HUGE_PAGE < size <= _MOST_KEPT_BYTES:
        yield _fresh_buffer(size)
        return
    try:
        buffer = _kept.pop()
    except IndexError:
        buffer = _fresh_buffer(size)
    try:
        yield buffer
    finally:
        if not buffer.closed:
            buffer.seek(0)
            _kept.append(buffer)


def _fresh_buffer(size: int) -> io.BytesIO:
    """Room that takes memory only as it is written, and then in huge pages where Linux has them."""
    buffer = io.BytesIO(bytes(size))
    if size > 2 * _HUGE_PAGE and hasattr(mmap, "MADV_HUGEPAGE"):
        with buffer.getbuffer() as view:
            address = ctypes.addressof(ctypes.c_char.from_buffer(view))
        skipped = -address % mmap.PAGESIZE
        start, length = ctypes.c_void_p(address + skipped), ctypes.c_size_t(size - skipped)
        ctypes.CDLL(None).madvise(start, length, mmap.MADV_HUGEPAGE)
    return buffer
