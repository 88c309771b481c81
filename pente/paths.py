"""Where Pente keeps files for the current user, by the XDG convention."""

import os
from pathlib import Path

SHARED_MEMORY = "/dev/shm"  # a folder in memory, on Linux


def cache_dir() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or _home() / ".cache") / "pente"


def data_dir() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or _home() / ".local/share") / "pente"


def _home() -> Path:
    try:
        return Path.home()
    except RuntimeError:  # a user with no HOME and no account; Docker gives those "/" too
        return Path("/")
