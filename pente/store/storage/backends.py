"""A folder, S3 and Redis behind one interface."""

import errno
import math
import mmap
import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import parse_qsl, unquote, urlsplit

from pente.errors import PenteError
from pente.model.refusals import Refusal
from pente.model.stored import Extent
from pente.settings import Settings
from pente.store.connection import Connection

_UNSYNCED_BYTES = 2**21
_UNCHECKED_BYTES = 2**23
_MAPPED_BYTES = 2**20
_FIELD_BYTES = 2**18
_REQUESTS_AT_ONCE = 8
_S3_OPTIONS = ("region", "endpoint_override", "scheme")


class StorageError(PenteError):
    """Storage did not do what was asked. It may later."""


class NoSuchFile(StorageError):
    pass


class Writer(Protocol):
    def write(self, data: memoryview) -> None: ...

    def end(self) -> None:
        """After this the file may be read."""

    def sync(self) -> None:
        """Return once a crash could not lose the ended file."""

    def close(self) -> None: ...


class Backend(Protocol):
    def create(self, name: str) -> Writer: ...

    def read(self, name: str, extents: list[Extent]) -> list[memoryview]: ...

    def delete(self, name: str) -> None: ...


def disk_full() -> Refusal:
    return Refusal(
        507,
        "The server's disk is full, so nothing was stored (PENTE_MIN_FREE_BYTES). Delete datasets "
        "or jobs that you no longer need.",
    )


class Room:
    """Leaves some of a disk free, since Redis may share it and stops if it cannot write."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder, self._least, self._unchecked = folder, settings.min_free_bytes, math.inf

    def take(self, size: int) -> None:
        """Call it before writing so many bytes. It looks at the disk only now and then."""
        self._unchecked += size
        if self._unchecked > _UNCHECKED_BYTES:
            self._unchecked = 0
            with explained():
                if shutil.disk_usage(self._folder).free - size < self._least:
                    raise disk_full()


@contextmanager
def explained() -> Iterator[None]:
    """Turn the errors of a disk or of S3 into Pente's."""
    try:
        yield
    except FileNotFoundError as error:
        raise NoSuchFile(str(error)) from error
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise disk_full() from error
        raise StorageError(str(error)) from error


@dataclass(frozen=True, slots=True)
class Folder:
    path: Path
    settings: Settings

    def create(self, name: str) -> Writer:
        return _FolderWriter(self, name)

    def read(self, name: str, extents: list[Extent]) -> list[memoryview]:
        """Many bytes are mapped. A few are copied, since a map keeps its file open."""
        low = min(start - start % mmap.ALLOCATIONGRANULARITY for start, _ in extents)
        high = max(start + size for start, size in extents)
        with (self.path / name).open("rb", buffering=0) as file:
            number = file.fileno()
            if os.fstat(number).st_size < high:
                raise NoSuchFile(f"The file {name} has been cut short.")
            if sum(size for _, size in extents) < _MAPPED_BYTES:
                return [memoryview(os.pread(number, size, start)) for start, size in extents]
            pages = memoryview(mmap.mmap(number, high - low, prot=mmap.PROT_READ, offset=low))
        return [pages[start - low :][:size] for start, size in extents]

    def delete(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)


class _FolderWriter:
    """A thread syncs the file's name, and then its bytes as they come, so its end is quick."""

    def __init__(self, folder: Folder, name: str) -> None:
        self._folder, self._file = folder, (folder.path / name).open("wb")
        self._room = Room(folder.path, folder.settings)
        self._syncer, self._unsynced = ThreadPoolExecutor(1), 0
        self._syncing = self._syncer.submit(_sync_entries, folder.path)

    def write(self, data: memoryview) -> None:
        self._room.take(len(data))
        self._unsynced += self._file.write(data)
        if self._unsynced > _UNSYNCED_BYTES and self._syncing.done():
            self._syncing.result()  # the system reports a failed write only once
            self._syncing, self._unsynced = self._syncer.submit(os.fsync, self._file.fileno()), 0

    def end(self) -> None:
        self._file.flush()

    def sync(self) -> None:
        os.fsync(self._file.fileno())
        self._syncing.result()

    def close(self) -> None:
        self._syncer.shutdown()
        self._file.close()


def _sync_entries(folder: Path) -> None:
    entries = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(entries)
    finally:
        os.close(entries)


@cache
def _s3(url: str, _process: int) -> tuple[Any, str]:
    """A client and the path in it. A forked process must not use its parent's connections."""
    import pyarrow.fs

    parts = urlsplit(url)
    options: dict[str, Any] = dict(parse_qsl(parts.query))
    if not parts.hostname or not options.keys() <= set(_S3_OPTIONS) or "@" in parts.path:
        raise PenteError(
            "PENTE_STORAGE_URL must be s3://BUCKET/PREFIX, with any keys percent-encoded and no "
            f"options but {', '.join(_S3_OPTIONS)}."
        )
    if parts.username:
        options["access_key"] = unquote(parts.username)
        options["secret_key"] = unquote(parts.password or "")
    # Left to itself the client tries for minutes, in which a worker would lose its lease.
    retries = pyarrow.fs.AwsStandardS3RetryStrategy(max_attempts=2)
    client = pyarrow.fs.S3FileSystem(
        **options, retry_strategy=retries, connect_timeout=2, request_timeout=3
    )
    return client, parts.hostname + unquote(parts.path)


@dataclass(frozen=True, slots=True)
class Bucket:
    url: str

    def _locate(self, name: str) -> tuple[Any, str]:
        client, prefix = _s3(self.url, os.getpid())
        return client, f"{prefix.rstrip('/')}/{name}"

    def create(self, name: str) -> Writer:
        client, path = self._locate(name)
        return _BucketWriter(client.open_output_stream(path, compression=None))

    def read(self, name: str, extents: list[Extent]) -> list[memoryview]:
        client, path = self._locate(name)
        with client.open_input_file(path) as file, ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            buffers = pool.map(lambda extent: file.read_at(extent[1], extent[0]), extents)
            return [memoryview(buffer).toreadonly() for buffer in buffers]

    def delete(self, name: str) -> None:
        client, path = self._locate(name)
        with suppress(FileNotFoundError):
            client.delete_file(path)


@dataclass(frozen=True, slots=True)
class _BucketWriter:
    stream: Any

    def write(self, data: memoryview) -> None:
        self.stream.write(data)
        self.stream.flush()  # or a slow network would leave the whole file waiting in memory

    def end(self) -> None:
        self.stream.close()

    def sync(self) -> None:
        """S3 has the whole file once it has ended."""

    def close(self) -> None:
        self.stream.close()


def _file_key(name: str) -> str:
    return f"pente:file:{name}"


@dataclass(frozen=True, slots=True)
class InRedis:
    """A file is a hash of numbered fields, so that no one command holds Redis for long."""

    connection: Connection
    settings: Settings

    def create(self, name: str) -> Writer:
        return _RedisWriter(self, name)

    def read(self, name: str, extents: list[Extent]) -> list[memoryview]:
        return [self._read(name, *extent) for extent in extents]

    def _read(self, name: str, start: int, size: int) -> memoryview:
        numbers = range(start // _FIELD_BYTES, (start + size - 1) // _FIELD_BYTES + 1)
        fields = self.connection.run(*(("HGET", _file_key(name), n) for n in numbers))
        if None in fields:
            raise NoSuchFile(f"Redis does not have the file {name}.")
        return memoryview(b"".join(fields))[start % _FIELD_BYTES :][:size]

    def delete(self, name: str) -> None:
        self.connection.run(("UNLINK", _file_key(name)))


class _RedisWriter:
    def __init__(self, backend: InRedis, name: str) -> None:
        self._backend, self._name = backend, name
        self._waiting, self._fields = bytearray(), 0

    def write(self, data: memoryview) -> None:
        self._waiting += data
        while len(self._waiting) >= _FIELD_BYTES:
            self._write_field()

    def end(self) -> None:
        self._write_field()

    def sync(self) -> None:
        """Redis has synced each field."""

    def _write_field(self) -> None:
        field, limit = bytes(self._waiting[:_FIELD_BYTES]), self._backend.settings.max_redis_bytes
        if not self._backend.connection.call("write_field", self._name, self._fields, field, limit):
            raise Refusal(
                507,
                "Redis has no memory for these rows (PENTE_MAX_REDIS_BYTES, or its own maxmemory). "
                "Delete datasets or jobs, or set PENTE_STORAGE_URL so that rows are kept on disk.",
            )
        del self._waiting[:_FIELD_BYTES]
        self._fields += 1

    def close(self) -> None:
        self._waiting.clear()
