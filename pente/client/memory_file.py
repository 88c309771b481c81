"""A file in memory that is written once, and then read any number of times."""

import io
import os
from bisect import bisect_right
from typing import Any


class MemoryFile(io.RawIOBase):
    """It keeps the pieces as they were written. `BytesIO` spends as long again on joining them."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []
        self._starts, self._position = [0], 0  # of each piece, and then the end

    def writable(self) -> bool:
        return True

    def write(self, piece: Any) -> int:
        self._pieces.append(kept := bytes(piece))
        self._position = self._starts[-1] + len(kept)
        self._starts.append(self._position)
        return len(kept)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._starts[-1])[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        filled = 0
        while filled < len(buffer) and self._position < self._starts[-1]:
            number = bisect_right(self._starts, self._position) - 1
            rest = memoryview(self._pieces[number])[self._position - self._starts[number] :]
            part = rest[: len(buffer) - filled]
            buffer[filled : filled + len(part)] = part
            filled, self._position = filled + len(part), self._position + len(part)
        return filled
