"""The connection to Redis, and calls to the store's scripts."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import hiredis
import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.exceptions import NoScriptError
from redis.retry import Retry

from pente.errors import PenteError
from pente.model.records import FORMAT
from pente.store.scripts import SCRIPTS

Command = tuple[Any, ...]

# Redis did not do what was asked. `failures.explain` tells an outage from the other causes.
Unavailable = redis.RedisError

# A claim follows other operations, and would be lost if only it ran. So it is loaded last.
_LOAD_ALL = [
    ("SCRIPT", "LOAD", SCRIPTS[name].source) for name in sorted(SCRIPTS, key="claim".__eq__)
]


def operation(name: str, *arguments: Any) -> Command:
    return ("EVALSHA", SCRIPTS[name].digest, 0, name, FORMAT, *arguments)


def data_key(job_id: str) -> str:
    return f"pente:data:{job_id}"


def url_options(url: str) -> dict[str, Any]:
    """What a URL says, as redis-py reads it. The store and the broker both connect by this."""
    try:
        options = parse_url(url)
        kind = options.get("connection_class", redis.Connection)
        if kind is redis.SSLConnection:
            options = {"ssl_cert_reqs": "required", "ssl_check_hostname": True, **options}
        # Making a connection, which does not yet connect, finds the options that it cannot take.
        redis.ConnectionPool(**options).make_connection()
    except ValueError:  # whose message may quote a part of the password
        raise PenteError(
            "PENTE_REDIS_URL has a scheme, a port or an option's value that cannot be read. "
            "In a password, write characters such as / ? # with percent-encoding."
        ) from None
    except (TypeError, redis.RedisError) as error:
        raise PenteError(f"PENTE_REDIS_URL has an option that cannot be used: {error}") from None
    return options


class Connection:
    """A pool of connections that never replays a command, and waits `timeout` seconds at most."""

    def __init__(self, url: str, timeout: float = 1.5) -> None:
        self.url = url
        unless_the_url_differs: dict[str, Any] = {
            "socket_timeout": timeout,
            "socket_connect_timeout": timeout,
            "socket_read_size": 2**18,
            "max_connections": 2**16,
        }
        always: dict[str, Any] = {
            "protocol": 2,
            "decode_responses": False,
            "retry": Retry(NoBackoff(), 0),
        }
        self._pool = redis.ConnectionPool(**unless_the_url_differs | url_options(url) | always)

    def run(self, *commands: Command) -> list[Any]:
        """Send the commands in one round trip, and return their replies."""
        return self.stream(lambda: [commands])

    def stream(self, batches: Callable[[], Iterable[Sequence[Command]]]) -> list[Any]:
        """Send each batch as soon as it is made, so that Redis works while the next one is."""
        try:
            return self._exchange(batches())
        except NoScriptError:
            self._exchange([_LOAD_ALL])
        return self._exchange(batches())

    def transact(self, *commands: Command) -> list[Any]:
        """Run all of the commands or none. Their scripts come too, so that none is missing."""
        loads = [("SCRIPT", "LOAD", SCRIPTS[c[3]].source) for c in commands if c[0] == "EVALSHA"]
        return list(self.run(("MULTI",), *loads, *commands, ("EXEC",))[-1][len(loads) :])

    def call(self, name: str, *arguments: Any) -> Any:
        return self.run(operation(name, *arguments))[0]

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
        for reply in replies[-1] if isinstance(replies[-1], list) else ():
            if isinstance(reply, Exception):
                raise reply
        return replies
