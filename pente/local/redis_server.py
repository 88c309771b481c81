"""Find or install a Redis server, and say how to run it privately and durably."""

import asyncio
import fcntl
import shutil
import sys
from pathlib import Path

from pente.errors import PenteError
from pente.paths import cache_dir

# A write is on disk before it is acknowledged, and nothing is ever evicted. The rest keeps the
# log's rewrites rare and cheap: packed floats do not compress. docker-compose.yml says the same.
DURABILITY = (
    *("--appendonly", "yes", "--appendfsync", "always", "--maxmemory-policy", "noeviction"),
    *("--save", "", "--rdbcompression", "no", "--auto-aof-rewrite-min-size", "1gb"),
)
_ADVICE = "Put redis-server 7 or later on PATH, or set PENTE_REDIS_URL."


def log_file(data_dir: Path) -> Path:
    return data_dir.resolve() / "redis.log"


def command(data_dir: Path, socket_path: Path) -> list[str]:
    return [
        executable(),
        *("--port", "0", "--unixsocket", str(socket_path), "--unixsocketperm", "600"),
        *("--dir", str(data_dir), "--logfile", str(log_file(data_dir)), "--loglevel", "warning"),
        *DURABILITY,
    ]


def executable() -> str:
    """`redis-server` from PATH, or else conda-forge's, installed once in the user's cache."""
    if found := shutil.which("redis-server"):
        return found
    prefix = cache_dir() / "redis"
    try:
        prefix.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise PenteError(
            f"Cannot install Redis in {prefix}: {error.strerror}. {_ADVICE}"
        ) from error
    with open(cache_dir() / "redis.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "installed").exists():
            print(f"No redis-server on PATH: installing conda-forge's in {prefix}", file=sys.stderr)
            asyncio.run(_install(prefix))
            (prefix / "installed").touch()
    return str(prefix / "bin" / "redis-server")


async def _install(prefix: Path) -> None:
    import rattler

    try:
        host = rattler.VirtualPackage.detect()
        packages = await rattler.solve(["conda-forge"], ["redis-server >=7"], virtual_packages=host)
        await rattler.install(packages, prefix, show_progress=False)
    except Exception as error:  # rattler's errors have no common base
        raise PenteError(f"Could not install Redis ({type(error).__name__}). {_ADVICE}") from error
