"""Put rows that come in pieces into the order of their datasets, on disk and not in memory."""

import os
from collections.abc import Callable
from typing import IO

import numpy as np

from pente.model.datasets import offsets_of
from pente.model.layout import Flags, Floats, Integers
from pente.store.storage.backends import explained
from pente.store.storage.files import Storage


class Sorter:
    """A stable counting sort. Each row has a slot, and slots are few enough to count in memory."""

    def __init__(self, storage: Storage, waiting: IO[bytes], ordered: IO[bytes]) -> None:
        self._disk, self._waiting, self._ordered = storage.scratch_room(), waiting, ordered
        self._shapes: list[tuple[int, int]] = []

    def add(self, slots: Integers, columns: list[Floats]) -> None:
        self._disk.take(slots.nbytes * (len(columns) + 1))
        order = slots.argsort(kind="stable")
        with explained():
            for column in (slots.astype(float), *columns):
                self._waiting.write(column[order].data)
        self._shapes.append((len(columns) + 1, len(slots)))

    def sorted(self, counts: Integers, is_kept: Flags, pause: Callable[[], None]) -> Floats:
        """The columns of the slots that are kept, mapped from a file. `counts` are by slot."""
        offsets = offsets_of(counts * is_kept)
        whole, following = self._room(self._shapes[0][0] - 1, int(offsets[-1])), offsets[:-1].copy()
        self._waiting.seek(0)
        for width, rows in self._shapes:
            piece = np.frombuffer(self._waiting.read(8 * width * rows)).reshape(width, rows)
            piece = piece[:, is_kept[piece[0].astype(np.int64)]]
            slots, firsts, lengths = np.unique(
                piece[0].astype(np.int64), return_index=True, return_counts=True
            )
            targets = np.repeat(following[slots] - firsts, lengths) + np.arange(piece.shape[1])
            following[slots] += lengths
            for target, column in zip(whole, piece[1:], strict=True):
                target[targets] = column
            pause()
        self._waiting.truncate(0)
        return whole

    def _room(self, width: int, rows: int) -> Floats:
        if not rows:
            return np.empty((width, 0))
        self._disk.take(8 * width * rows)
        with explained():
            self._waiting.flush()
            if hasattr(os, "posix_fallocate"):  # a map that meets a full disk kills its process
                os.posix_fallocate(self._ordered.fileno(), 0, 8 * width * rows)
            return np.asarray(np.memmap(self._ordered, float, "r+", shape=(width, rows)))
