"""A caller's socket, which limits the size of a request's head and how long a caller may stall."""

import contextlib
import errno
import select
import socket
import struct
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gunicorn.http.errors import LimitRequestHeaders, LimitRequestLine
from gunicorn.util import close_graceful

from pente.logs import log

_MAX_URL_BYTES = 2**20
_MAX_HEAD_BYTES = _MAX_URL_BYTES + 2**16
_SLOWEST_BYTES_PER_SECOND = 1024
_GRACE_SECONDS = 1.0  # a caller counts as stalled once it is this far behind
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class Stalled(ConnectionResetError):
    """The caller kept a thread waiting too long. gunicorn takes this for a lost connection."""


@dataclass(frozen=True, slots=True)
class Patience:
    """What a process spends on stalled callers: so many seconds each, in so many threads."""

    seconds: float
    places: threading.Semaphore


class Caller(socket.socket):
    """`recv` and `sendall` block, but only while the caller keeps up.

    Time spent waiting puts the caller behind, and each byte of a body or a reply makes some of
    that up. A timeout on each call would not do, as a trickle of bytes never meets one.
    """

    def __init__(self, accepted: socket.socket, patience: Patience) -> None:
        super().__init__(accepted.family, accepted.type, accepted.proto, accepted.detach())
        super().setblocking(False)
        self._patience = patience
        self._seconds_behind = 0.0
        self._has_place = False
        self._head_bytes: int | None = 0  # None once the head has been read

    @contextlib.contextmanager
    def exchange(self) -> Iterator[None]:
        """One request and its reply."""
        self._seconds_behind, self._head_bytes = 0.0, 0
        try:
            yield
        finally:
            self._give_up_place()

    def end_head(self, url: str) -> None:
        if len(url) > _MAX_URL_BYTES:
            raise LimitRequestLine(len(url), _MAX_URL_BYTES)
        self._seconds_behind, self._head_bytes = 0.0, None

    def hang_up(self) -> None:
        """Close, after a moment in which unread input cannot reset the reply away."""
        if self.fileno() >= 0:
            close_graceful(socket.socket(fileno=self.detach()), _GRACE_SECONDS)

    def setblocking(self, flag: bool) -> None:
        """Ignore gunicorn's choice: all waiting is done in `_wait`."""

    def settimeout(self, value: float | None) -> None:
        """As `setblocking`."""

    def recv(self, size: int, flags: int = 0) -> bytes:
        while True:
            try:
                data = super().recv(size, flags)
                break
            except BlockingIOError:
                self._wait(select.POLLIN)
        if self._head_bytes is None:
            self._catch_up(len(data))
        else:
            self._head_bytes += len(data)
            if self._head_bytes > _MAX_HEAD_BYTES:
                raise LimitRequestHeaders("The head is too long.")
        return data

    def sendall(self, data: Any, flags: int = 0) -> None:
        unsent = memoryview(data)
        while unsent:
            try:
                sent = self.send(unsent, flags)
            except BlockingIOError:
                self._wait(select.POLLOUT)
            else:
                self._catch_up(sent)
                unsent = unsent[sent:]

    def _catch_up(self, byte_count: int) -> None:
        earned = byte_count / _SLOWEST_BYTES_PER_SECOND
        self._seconds_behind = max(0.0, self._seconds_behind - earned)
        if not self._seconds_behind:
            self._give_up_place()

    def _wait(self, event: int) -> None:
        if self._seconds_behind >= _GRACE_SECONDS:
            self._has_place = self._has_place or self._patience.places.acquire(blocking=False)
            if not self._has_place or self._seconds_behind >= self._patience.seconds:
                self._drop(event)
        # A short wait, since a full buffer takes more bytes long before poll says that it will.
        poller, started = select.poll(), time.monotonic()
        poller.register(self, event)
        poller.poll(_GRACE_SECONDS * 1000)
        self._seconds_behind += time.monotonic() - started

    def _drop(self, event: int) -> None:
        log("caller dropped", stopped="sending" if event == select.POLLIN else "reading")
        if event == select.POLLOUT:  # free the kernel's buffer too
            self.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            self.close()
        raise Stalled(errno.ECONNRESET, "The caller stalled.")

    def _give_up_place(self) -> None:
        if self._has_place:
            self._has_place = False
            self._patience.places.release()
