"""Run Redis, the API and a worker until a signal says to stop."""

import fcntl
import logging
import os
import signal
import socket
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from pente.errors import PenteError
from pente.local import redis_server
from pente.local.children import Child
from pente.logs import log
from pente.settings import Settings
from pente.store.catalog import count_slots
from pente.store.connection import Connection, Unavailable
from pente.store.durability import DurabilityCheck
from pente.store.storage.files import NotShared, Storage

_TICK_SECONDS = 0.05
_SLOW_START_SECONDS = 5
_MAX_SOCKET_DIR = 60  # characters; a Unix socket's whole path may have about 100
# -P keeps a folder called `service` or `worker` in the current directory from being imported.
_PENTE = [sys.executable, "-P", "-m", "pente"]


def serve(settings: Settings, listener: socket.socket, data_dir: Path) -> None:
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as nohup does
            signal.signal(number, lambda received, _frame: signals.append(received))
    with ExitStack() as stack:
        parent = "/tmp" if len(tempfile.gettempdir()) > _MAX_SOCKET_DIR else None
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="pente-", dir=parent))
        url, stores = settings.redis_url, []
        has_own_folder = not (url or settings.storage_url)
        if not url:
            lock, socket_path = stack.enter_context(_claim(data_dir)), Path(scratch, "redis.sock")
            url, command = f"unix://{socket_path}", redis_server.command(data_dir, socket_path)
            # Redis holds the lock too, so that no second one can ever write the same files.
            held, log_file = (lock.fileno(),), str(redis_server.log_file(data_dir))
            stores = [Child("redis", command, dict(os.environ), held, log_file)]
            rows = settings.storage_url or str(data_dir.absolute() / "rows")
            settings = replace(settings, storage_url=rows)
        shared = {"PENTE_REDIS_URL": url, "PENTE_STORAGE_URL": settings.storage_url}
        environment = {**os.environ, **shared, "TMPDIR": scratch}
        descriptor = listener.fileno()
        roles = [
            Child("api", [*_PENTE, "api", f"--listener={descriptor}"], environment, (descriptor,)),
            Child("worker", [*_PENTE, "worker"], environment),
        ]
        stack.callback(_stop, stores)
        stack.callback(_stop, roles)

        connection, is_ready = Connection(url), False
        slow_at = time.monotonic() + _SLOW_START_SECONDS
        durability = DurabilityCheck(connection)
        while not signals:
            if settings.redis_url and not (is_ready or settings.allow_volatile_redis):
                durability.require_if_reachable()
            for child in (*stores, *roles):
                child.keep_running()
            if not is_ready:
                _check_storage(Storage(connection, settings), has_own_folder)
                slots = _slots(connection)
                if is_ready := bool(slots):
                    _greet(listener, settings)
                elif time.monotonic() > slow_at:
                    _explain_delay(slots is not None)
                    slow_at = float("inf")
            time.sleep(_TICK_SECONDS)


def _claim(data_dir: Path) -> IO[str]:
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (data_dir / "pente.lock").open("w")
    except OSError as error:
        raise PenteError(f"Cannot use the data folder {data_dir}: {error.strerror}.") from error
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        raise PenteError(
            f"The data folder {data_dir} is in use by another Pente. Choose another --data-dir."
        ) from None
    os.umask(0o077)  # the folder may be one that others can read
    return lock


def _stop(children: list[Child]) -> None:
    for child in children:
        child.ask_to_stop()
    for child in children:
        child.wait_to_stop()


def _check_storage(storage: Storage, is_own_folder: bool) -> None:
    """Without its folder of rows, a data folder still has results, which must stay readable."""
    with suppress(Unavailable):
        try:
            storage.require_shared()
        except NotShared:
            if not is_own_folder:
                raise
            log("stored rows are lost", logging.WARNING, folder=str(storage.folder))
            storage.start_anew()


def _slots(connection: Connection) -> int | None:
    try:
        return count_slots(connection)
    except Unavailable:
        return None


def _explain_delay(has_redis: bool) -> None:
    compiling = "Compiling the numerics. This takes about a minute, on the first start only."
    print(compiling if has_redis else "Waiting for Redis 7 or later to answer.", flush=True)


def _greet(listener: socket.socket, settings: Settings) -> None:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    key = ' -H "Authorization: Bearer $PENTE_API_KEY"' if settings.api_keys else ""
    print(
        f"Pente is ready at {url} (Ctrl-C stops it). Try:\n\n"
        f"  curl {url}/v1/fits{key} -H 'Prefer: wait=10' -H 'Content-Type: application/json' \\\n"
        """    -d '{"x": [1, 2, 3], "y": [2, 5, 3]}'\n""",
        flush=True,
    )
