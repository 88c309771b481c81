"""A container's health check: exits with 0 if its worker has lately reached Redis."""

import contextlib
import os
import sys
import tempfile
import time
from pathlib import Path

_PULSE = Path(tempfile.gettempdir(), f"pente-worker-{os.getuid()}")
_HEALTHY_SECONDS = 10


def beat() -> None:
    with contextlib.suppress(OSError):  # a read-only disk must not stop the sweep
        _PULSE.touch()


def clear() -> None:
    with contextlib.suppress(OSError):
        _PULSE.unlink()


if __name__ == "__main__":
    sys.exit(not _PULSE.exists() or time.time() - _PULSE.stat().st_mtime > _HEALTHY_SECONDS)
