"""A health check: `python -m worker.health [PID]` exits with 0 if workers are at work.

Each worker touches a private file of its own, and holds a lock on it for as long as it lives. The
check covers the worker with that process ID, or else every one of this user's.
"""

import contextlib
import fcntl
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import IO

_PREFIX = "pente-worker-"
_HEALTHY_SECONDS = 10


def temporary_folder() -> Path:
    """The usual one, or shared memory if no disk takes a file. Celery's pool then uses it too."""
    try:
        return Path(tempfile.gettempdir())
    except FileNotFoundError:
        tempfile.tempdir = "/dev/shm"
        return Path(tempfile.tempdir)


class Pulse:
    """One worker's file. A full or read-only disk stops the pulse, and nothing else."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None

    def beat(self) -> None:
        try:
            if self._file is None:
                self._file = tempfile.NamedTemporaryFile(  # noqa: SIM115
                    prefix=f"{_PREFIX}{os.getpid()}-", dir=temporary_folder(), delete=False
                )
                fcntl.lockf(self._file, fcntl.LOCK_EX)
            os.utime(self._file.name)
        except OSError:
            self.clear()

    def clear(self) -> None:
        if self._file:
            self._file.close()
            with contextlib.suppress(OSError):
                os.unlink(self._file.name)
        self._file = None


def _silence(path: Path) -> float | None:
    """Seconds since the last beat, or None if this is not the file of a live worker of ours."""
    with contextlib.suppress(OSError):
        status = path.lstat()
        if status.st_uid == os.getuid():
            with path.open("rb") as file:
                try:
                    fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError, PermissionError:
                    return time.time() - status.st_mtime
    return None


def is_healthy(process_id: str = "*") -> bool:
    paths = temporary_folder().glob(f"{_PREFIX}{process_id}-*")
    silences = [silence for silence in map(_silence, paths) if silence is not None]
    return bool(silences) and max(silences) <= _HEALTHY_SECONDS


if __name__ == "__main__":
    sys.exit(not is_healthy(*sys.argv[1:2]))
