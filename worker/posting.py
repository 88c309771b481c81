"""One HTTP POST, through the environment's proxy, with one deadline for all of it."""

import socket
import threading
import time
from contextlib import suppress
from typing import Any

import urllib3

from pente.client.proxies import pool_for


def post(url: str, body: bytes, headers: dict[str, str], seconds: float) -> int | None:
    """The status code, or None if the reply's head was not whole in time. Its body is not read."""
    deadline, finished = time.monotonic() + seconds, threading.Event()
    connections: list[Any] = []
    watchdog = threading.Thread(target=_cut_off, args=(connections, seconds, finished), daemon=True)
    watchdog.start()
    try:
        with pool_for(url, retries=False, timeout=seconds) as manager:
            pool: Any = manager.connection_from_url(url)

            class Watched(pool.ConnectionCls):  # type: ignore[misc]
                def connect(self) -> None:
                    connections.append(self)
                    super().connect()

            pool.ConnectionCls = Watched
            response = manager.request(
                "POST", url, body=body, headers=headers, redirect=False, preload_content=False
            )
            response.close()
    except urllib3.exceptions.HTTPError:
        return None
    finally:
        finished.set()
    # A head that was cut off can look whole.
    return response.status if time.monotonic() < deadline else None


def _cut_off(connections: list[Any], seconds: float, finished: threading.Event) -> None:
    """A socket's own timeout is for each read, which a reply that trickles never meets."""
    while not finished.wait(seconds):
        for connection in connections:
            # There is no socket to reach while it connects or shakes hands, so keep trying.
            with suppress(OSError, AttributeError):
                descriptor = connection.sock.fileno()
                with socket.fromfd(descriptor, socket.AF_INET, socket.SOCK_STREAM) as duplicate:
                    duplicate.shutdown(socket.SHUT_RDWR)
        seconds = 0.1
