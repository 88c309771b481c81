"""Keep a body as it arrives: in memory or, if it is long, on disk."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO

from pente.store.storage.backends import Room, explained
from pente.store.storage.files import Storage
from service import long_bodies
from service.intake.retries import Checksum


class Spool:
    """Bytes are taken from the caller only as they are asked for.

    It goes to disk once it has, or is `expected` to have, over `most` bytes. `stack` releases it.
    """

    def __init__(
        self,
        pieces: Iterator[bytes],
        expected: int,
        most: int,
        storage: Storage,
        stack: ExitStack,
        with_checksum: bool,
    ) -> None:
        self.checksum, self._with_checksum = Checksum(), with_checksum
        self._expected, self._most, self._storage, self._stack = expected, most, storage, stack
        room_needed = expected if expected <= most else 0
        self._file: IO[bytes] = stack.enter_context(long_bodies.buffer_for(room_needed))
        self._room: Room | None = None  # once it is on disk
        self._size = self._position = 0
        # A generator ends at its first error, so nothing more is asked of a body that has failed.
        self._filling = (self._keep(piece) for piece in pieces)

    def read(self, size: int) -> bytes:
        """The next bytes, as soon as they have come."""
        while self._size < self._position + size and next(self._filling, False):
            pass
        self._file.seek(self._position)
        found = self._file.read(min(size, self._size - self._position))
        self._position += len(found)
        return found

    def whole(self) -> IO[bytes]:
        """The file of all the bytes, from its start. The checksum is final after this."""
        while next(self._filling, False):
            pass
        with explained():
            self._file.truncate(self._size)
            self._file.seek(0)
        return self._file

    def _keep(self, piece: bytes) -> bool:
        if self._with_checksum:
            self.checksum = self.checksum.extended(piece)
        if self._room is None and max(self._size + len(piece), self._expected) > self._most:
            self._move_to_disk()
        self._append(piece)
        return True

    def _move_to_disk(self) -> None:
        memory, self._room = self._file, self._storage.scratch_room()
        self._room.take(self._expected)
        memory.seek(0)
        so_far, self._size = memory.read(self._size), 0
        self._file = self._stack.enter_context(self._storage.scratch_file())
        memory.close()
        self._append(so_far)

    def _append(self, piece: bytes) -> None:
        with explained():
            if self._room:
                self._room.take(len(piece))
            self._file.seek(self._size)
            self._size += self._file.write(piece)
            self._file.flush()
