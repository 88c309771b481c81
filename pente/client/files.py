"""Files as bodies. They are read from disk as they are sent, and again for each retry."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from pente.client.memory_file import MemoryFile
from pente.errors import PenteError
from pente.media import CSV, TABLE_TYPES

# Is given the bytes sent so far, and how many there are.
OnProgress = Callable[[int, int], object]


class FileContent:
    """A file up to the length that it had when opened. urllib3 rewinds it by `seek`."""

    def __init__(self, file: IO[bytes] | MemoryFile, on_progress: OnProgress | None = None) -> None:
        self._file, self._on_progress = file, on_progress
        self.length, self.seek, self.tell = file.seek(0, os.SEEK_END), file.seek, file.tell
        file.seek(0)

    def read(self, size: int) -> bytes:
        sent = self.tell()
        piece = self._file.read(min(size, self.length - sent))
        if not piece and sent < self.length:
            raise PenteError("The file became shorter while it was being sent.")
        if self._on_progress:
            self._on_progress(sent + len(piece), self.length)
        return piece


@contextmanager
def opened(path: Path, on_progress: OnProgress | None = None) -> Iterator[FileContent]:
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(path.open("rb"))
        if not file.seekable():  # a pipe could not be sent twice
            pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, file)
        yield FileContent(file, on_progress)


def kind_of(path: Path, charset: str | None) -> tuple[str, bool]:
    """The media type that the name's ending gives, and whether the file is gzipped."""
    name = path.name.lower()
    kind = TABLE_TYPES.get(Path(name.removesuffix(".gz")).suffix, CSV)
    return f"{kind}; charset={charset}" if charset else kind, name.endswith(".gz")
