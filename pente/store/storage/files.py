"""The life of a file: announced to Redis, written, synced, held by datasets and jobs, deleted.

Only a file that Redis names as loose is ever deleted. So a crash leaves nothing behind for long,
and a part that is given the wrong Redis destroys nothing.
"""

import secrets
import tempfile
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from pente.errors import PenteError
from pente.model.stored import Extent
from pente.settings import Settings
from pente.store.connection import Connection, Unavailable
from pente.store.storage import backends
from pente.store.storage.backends import Backend, NoSuchFile, StorageError, Writer, explained

# Each storage has a file of this name. What it holds tells one storage from another.
MARKER, MARKER_BYTES = "pente-storage", 32
_IN_REDIS = "redis-"  # such a file stays readable after PENTE_STORAGE_URL has been set
_ALIGNMENT = 64
_LEASES_FOR_A_DRAFT = 3


class NotShared(PenteError):
    """This part's storage is not the one that its Redis knows."""


class Draft:
    """A file that is being written. A thread writes one batch while the caller makes the next."""

    def __init__(self, name: str, writer: Writer, thread: ThreadPoolExecutor) -> None:
        self.name, self.size = name, 0
        self._writer, self._thread = writer, thread
        self._batch: list[memoryview] = []
        self._writing: Future[None] | None = None
        self._has_ended = False

    def add(self, *buffers: Any) -> Extent:
        """Put these bytes in the next batch, straight after the last. Return where they will be."""
        start, views = self.size, [memoryview(buffer).cast("B") for buffer in buffers]
        self._batch += views
        self.size += sum(map(len, views))
        return start, self.size - start

    def end_batch(self) -> None:
        self.add(bytes(-self.size % _ALIGNMENT))
        self._wait()
        self._writing, self._batch = self._thread.submit(self._write, self._batch), []

    def end(self) -> None:
        """After this the file may be read, while the thread syncs it."""
        if not self._has_ended:
            self._wait()
            self._write(self._batch)
            with explained():
                self._writer.end()
            self._batch, self._has_ended = [], True
            self._writing = self._thread.submit(explained()(self._writer.sync))

    def sync(self) -> None:
        """End the file. After this it may also be handed to a dataset or a job."""
        self.end()
        self._wait()

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _write(self, batch: list[memoryview]) -> None:
        with explained():
            for data in batch:
                self._writer.write(data)


@dataclass(frozen=True, slots=True)
class Storage:
    connection: Connection
    settings: Settings

    @property
    def folder(self) -> Path | None:
        url = self.settings.storage_url
        return Path(url.removeprefix("file://")) if url and not url.startswith("s3://") else None

    def _backend(self, name: str) -> Backend:
        if name.startswith(_IN_REDIS):
            return backends.InRedis(self.connection, self.settings)
        if self.folder:
            return backends.Folder(self.folder, self.settings)
        if not self.settings.storage_url:
            raise StorageError(
                "Other parts keep rows in storage, and PENTE_STORAGE_URL is not set."
            )
        return backends.Bucket(self.settings.storage_url)

    def read(self, name: str, extents: list[Extent]) -> list[memoryview]:
        with explained():
            return self._backend(name).read(name, extents)

    @contextmanager
    def draft(self) -> Iterator[Draft]:
        """A new file, which is deleted unless something holds it by the end of the block."""
        name = ("" if self.settings.storage_url else _IN_REDIS) + secrets.token_hex(16)
        with self._announced(name):
            with explained():
                writer = self._backend(name).create(name)
            try:
                with ThreadPoolExecutor(1) as thread:
                    yield Draft(name, writer, thread)
            finally:
                with suppress(OSError):  # which `sync` has reported, if it matters
                    writer.close()

    @contextmanager
    def _announced(self, name: str) -> Iterator[None]:
        """Keep the sweep from this file, for as long as the block lasts and this process lives."""
        seconds, is_over = self.settings.lease_seconds, threading.Event()
        lease_ms = 1000 * _LEASES_FOR_A_DRAFT * seconds

        def keep() -> None:
            while not is_over.wait(seconds / 2):
                with suppress(Unavailable):
                    self.connection.call("renew_draft", name, lease_ms)

        self.connection.call("begin_draft", name, lease_ms)
        threading.Thread(target=keep, daemon=True).start()
        try:
            yield
        finally:
            is_over.set()
            with suppress(Unavailable, StorageError):  # the sweep will see to it
                if self.connection.call("end_draft", name):
                    self._delete([name])

    def collect(self) -> int:
        """Delete some of the files that nothing holds any more, and say how many."""
        names = [name.decode() for name in self.connection.call("loose_files")]
        self._delete(names)
        return len(names)

    def _delete(self, names: Sequence[str]) -> None:
        for name in names:
            with explained():
                self._backend(name).delete(name)
        if names:
            self.connection.call("forget_files", *names)

    @property
    def scratch_folder(self) -> Path:
        """For files that one process needs for a while. The system's folder may be in memory."""
        return self.folder or Path(tempfile.gettempdir())

    @contextmanager
    def scratch_file(self) -> Iterator[IO[bytes]]:
        """A file with no name, so that not even a crash leaves it behind."""
        with explained():
            file = tempfile.TemporaryFile(dir=self.scratch_folder)  # noqa: SIM115
        try:
            yield file
        finally:
            with suppress(OSError):  # a write that a full disk has refused already
                file.close()

    def scratch_room(self) -> backends.Room:
        return backends.Room(self.scratch_folder, self.settings)

    def require_shared(self) -> None:
        """Raise unless this is the storage that the other parts on this Redis use."""
        [expected] = self.connection.run(("GET", "pente:storage"))
        try:
            found = self._marker(may_create=expected is None)
        except StorageError as error:
            raise StorageError(f"PENTE_STORAGE_URL cannot be used: {error}") from error
        if expected is None and found:
            expected = self.connection.call("adopt_storage", found)
            found = self._marker(may_create=False)
        if found != expected:
            raise NotShared(
                "This part cannot see the storage that the others on its Redis use. Give each the "
                f"same PENTE_STORAGE_URL, with the file {MARKER} in it. If that storage is lost "
                "for good, delete the key pente:storage from Redis."
            )

    def start_anew(self) -> None:
        """Give up the storage that Redis knew, and all that was in it, for this one."""
        self.connection.run(("DEL", "pente:storage"))
        self.require_shared()

    def _marker(self, *, may_create: bool) -> bytes | None:
        if not self.settings.storage_url:
            return None
        with suppress(NoSuchFile):
            return bytes(self.read(MARKER, [(0, MARKER_BYTES)])[0])
        if not may_create:
            return None
        with explained():
            if self.folder:
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with closing(self._backend(MARKER).create(MARKER)) as writer:
                writer.write(
                    memoryview(self.connection.call("name_storage", secrets.token_hex(16)))
                )
                writer.end()
                writer.sync()
        return self._marker(may_create=False)
