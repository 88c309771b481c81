"""Check that Redis keeps every write that it acknowledges."""

import contextlib
import logging
import time

import redis

from pente.errors import PenteError
from pente.logs import log
from pente.store.connection import Connection, Unavailable

_NEEDED = {
    "appendonly": "yes",
    "appendfsync": "always",
    "no-appendfsync-on-rewrite": "no",
    "maxmemory-policy": "noeviction",
}
_RECHECK_SECONDS = 10  # another server may take its place, or its settings may change
_OVERRIDE = "set PENTE_ALLOW_VOLATILE_REDIS=true to accept the risk"


class VolatileRedis(PenteError):
    """Redis can lose or evict jobs, or will not say."""


class DurabilityCheck:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._trusted_until = 0.0
        self._has_warned = False

    def require(self) -> None:
        """Raise `VolatileRedis` or `Unavailable`, unless Redis was lately seen to be durable."""
        if time.monotonic() < self._trusted_until:
            return
        found = self._read_info() | self._read_config()
        wrong = [
            f"`{name} {needed}` (it is {found[name]})"
            for name, needed in _NEEDED.items()
            if found.get(name, needed) != needed
        ]
        if wrong:
            raise VolatileRedis(
                "This Redis can lose or evict accepted jobs. "
                f"Give it {' and '.join(wrong)}, or {_OVERRIDE}."
            )
        if "appendfsync" not in found and not self._has_warned:
            self._has_warned = True
            log("cannot check that redis has appendfsync always", logging.WARNING)
        self._trusted_until = time.monotonic() + _RECHECK_SECONDS

    def require_if_reachable(self) -> None:
        """For a start, which must not fail just because Redis is not there yet."""
        with contextlib.suppress(Unavailable):
            self.require()

    def _read_info(self) -> dict[str, str]:
        try:
            sections = self._connection.run(("INFO", "persistence"), ("INFO", "memory"))
        except redis.exceptions.NoPermissionError as error:
            raise VolatileRedis(
                "Pente cannot tell whether this Redis keeps jobs. "
                f"Let its user run INFO, or {_OVERRIDE}."
            ) from error
        lines = b"\n".join(sections).decode().splitlines()
        info = dict(line.split(":", 1) for line in lines if ":" in line)
        if info.get("loading") == "1":  # it reports its log as off while it reads it
            raise redis.BusyLoadingError("Redis is loading its data.")
        return {
            "appendonly": "yes" if info.get("aof_enabled") == "1" else "no",
            "maxmemory-policy": info.get("maxmemory_policy", "not shown"),
        }

    def _read_config(self) -> dict[str, str]:
        """What INFO does not show. It is empty on a managed server that forbids CONFIG."""
        try:
            [reply] = self._connection.run(("CONFIG", "GET", "*appendfsync*"))
        except redis.ResponseError:
            return {}
        words = [word.decode() for word in reply]
        return dict(zip(words[::2], words[1::2], strict=True))
