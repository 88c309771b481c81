"""The connection to Redis, and calls to the store's functions."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from importlib.resources import files
from typing import Any

import hiredis
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from pente.store import wakeup

Command = tuple[Any, ...]

# What Redis raises while it is down, frozen, loading, read-only or unable to write to disk.
Unavailable = redis.RedisError

_SOURCE = f"local QUEUE, WAKEUP = '{wakeup.QUEUE}', [==[{wakeup.MESSAGE}]==]\n" + "".join(
    files(__package__).joinpath(f"{name}.lua").read_text() for name in ("state", "catalog", "queue")
)
# Names carry the code's digest, so that two releases can share a Redis during an upgrade.
_NAME = "pente_" + hashlib.sha256(_SOURCE.encode()).hexdigest()[:12]
_LIBRARY = f"#!lua name={_NAME}\nlocal NAME = '{_NAME}'\n{_SOURCE}"


def function(name: str, *arguments: Any) -> Command:
    return ("FCALL", f"{_NAME}_{name}", 0, *arguments)


def data_key(job_id: str) -> str:
    return f"pente:data:{job_id}"


class Connection:
    """A pool of connections that never replays a command, and waits `timeout` seconds at most."""

    def __init__(self, url: str, timeout: float = 1.5) -> None:
        self._pool = redis.ConnectionPool.from_url(
            url,
            protocol=2,
            socket_timeout=timeout,
            socket_connect_timeout=timeout,
            socket_read_size=2**18,
            retry=Retry(NoBackoff(), 0),
            max_connections=2**16,
        )

    def run(self, *commands: Command) -> list[Any]:
        """Send the commands in one round trip, and return their replies."""
        return self.stream(lambda: [commands])

    def stream(self, batches: Callable[[], Iterable[Sequence[Command]]]) -> list[Any]:
        """Send each batch as soon as it is made, so that Redis works while the next one is."""
        try:
            return self._exchange(batches())
        except redis.ResponseError as error:
            if "Function not found" not in str(error):
                raise
        self._exchange([[("FUNCTION", "LOAD", "REPLACE", _LIBRARY)]])
        return self._exchange(batches())

    def call(self, name: str, *arguments: Any) -> Any:
        return self.run(function(name, *arguments))[0]

    def _exchange(self, batches: Iterable[Sequence[Command]]) -> list[Any]:
        connection, count = self._pool.get_connection(), 0
        try:
            for commands in batches:
                connection.send_packed_command([b"".join(map(hiredis.pack_command, commands))])
                count += len(commands)
            replies = [connection.read_response() for _ in range(count)]
        except BaseException:
            connection.disconnect()  # replies may be left unread
            raise
        finally:
            self._pool.release(connection)
        # A transaction returns its commands' errors instead of raising them.
        if isinstance(replies[-1], list) and replies[-1] and isinstance(replies[-1][-1], Exception):
            raise replies[-1][-1]
        return replies
