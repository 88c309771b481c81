"""Take a job into the store, or refuse it before any of its data is written."""

import hashlib
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import numpy as np
import orjson
import redis

from pente.errors import PenteError
from pente.model import places
from pente.model.datasets import SAMPLE_ROWS, Datasets, cut, offsets_of, room_for_results
from pente.model.jobs import Job, Spec
from pente.model.stored import Order
from pente.store import chunking, fingerprints, wakeups
from pente.store.connection import Command, Connection, data_key, operation
from pente.store.contents import Contents
from pente.store.formats.jobs import by_name, read_job
from pente.store.storage import rows as stored_rows
from pente.store.storage.files import Storage

# A single fit with no more data than this goes in the one call that admits it.
_INLINE_BYTES = 2**17
# Other data goes in transactions of about this size. Redis reuses its buffers for these, and no
# other client waits long behind one.
_TRANSACTION_BYTES = 2**20
_STAGING_SECONDS = 600
# Where there is storage, more data than this goes there.
_MOST_BYTES_IN_REDIS = 2**14

Stored = dict[str, bytes]  # a job's fields


class Size(NamedTuple):
    datasets: int
    chunks: int
    reserved: int  # bytes, for its results
    inline: int  # bytes that come with the call that admits it


class Refused(PenteError):
    """A submission was not taken: `conflict`, `queue_full`, `memory_full` or `too_large`.

    Or it is `swept`: the files with its rows may have been deleted.
    """

    def __init__(self, reason: str, needed_bytes: int) -> None:
        super().__init__(reason)
        self.reason, self.needed_bytes = reason, needed_bytes


@dataclass(frozen=True, slots=True)
class Applicant:
    """Who submits a job, and under what idempotency key.

    A `request` is a digest of all that was sent. Without one, the rows themselves are digested.
    """

    storage: Storage
    owner: str
    key: str | None
    request: str | None

    @property
    def terms(self) -> tuple[Any, ...]:
        digest = "" if self.key is None else hashlib.sha256(self.key.encode()).hexdigest()
        settings = self.storage.settings
        return self.owner, digest, settings.max_queued_jobs, settings.max_redis_bytes

    def admit(self, job_id: str, spec: Spec, size: Size, *rest: Any) -> Command:
        """`rest` is the fingerprint, any holding, the count of staged fields, and any others."""
        ttl = self.storage.settings.result_ttl if spec.ttl is None else spec.ttl
        return operation(
            "submit", *self.terms, size.reserved + size.inline, job_id, spec.kind,
            orjson.dumps(spec), int(spec.webhook_url is not None), size.datasets, size.chunks,
            size.reserved, ttl, orjson.dumps(spec.label), *rest,
        )  # fmt: skip

    def outcome(
        self, reply: list[Any], needed_bytes: int, is_retry: Callable[[Job, Stored], bool]
    ) -> Job:
        if reply[0] == b"accepted":
            wakeups.send(self.storage.connection.url, reply[2])
        elif reply[0] != b"repeated":
            raise Refused(reply[0].decode(), needed_bytes)
        elif not is_retry(read_job(reply[1]), by_name(reply[1][1])):
            raise Refused("conflict", 0)
        return read_job(reply[1])

    def has_same_request(self, _job: Job, stored: Stored) -> bool:
        return stored["fingerprint"] == fingerprints.of_request(self.request)


def earlier(applicant: Applicant) -> Job | None:
    """The job that the same request made under this key, if any."""
    if applicant.key is None:
        return None
    reply = applicant.storage.connection.call("consider", *applicant.terms, 0)
    return (
        None if reply[0] == b"welcome" else applicant.outcome(reply, 0, applicant.has_same_request)
    )


def submit_unprepared(applicant: Applicant, draft: Spec, order: Order) -> Job:
    """Take a job whose rows a worker is to convert and group."""
    holding, stored = (
        chunking.holding({part.file for part in order.parts}),
        msgspec.json.encode(order),
    )
    fields = ("starts", offsets_of([]).tobytes(), "order", stored)
    command = applicant.admit(
        secrets.token_hex(16), draft, Size(0, 0, 0, len(stored)),
        fingerprints.of_request(applicant.request), holding, 0, *fields,
    )  # fmt: skip
    [reply] = applicant.storage.connection.run(command)
    return applicant.outcome(reply, len(stored), applicant.has_same_request)


def submit(applicant: Applicant, spec: Spec, datasets: Datasets) -> Job:
    storage, connection = applicant.storage, applicant.storage.connection
    job_id, total = secrets.token_hex(16), len(datasets.keys)
    data_bytes, reserved = _data_bytes(datasets), room_for_results(spec, total)
    is_bulky = storage.settings.storage_url and data_bytes > _MOST_BYTES_IN_REDIS
    needs_file = bool(is_bulky and datasets.runs is None and datasets.offsets[-1])
    if needs_file:
        data_bytes = _data_bytes(replace(datasets, columns=[], places=None))
    fingerprint = b""
    if applicant.key is not None:
        is_digested = applicant.request is not None
        fingerprint = (
            fingerprints.of_request(applicant.request) if is_digested
            else fingerprints.take(spec, datasets, storage)
        )  # fmt: skip

    def send(rows: Datasets, slots: int | None) -> list[Any]:
        """In one call if it needed no word of the workers' `slots`, and else in stages."""
        chunks = cut(rows, spec, slots or 0)
        fields = partial(chunking.fields, chunks, rows, spec)
        holding = chunking.holding_of(rows, spec)
        size = Size(total, len(chunks), reserved, data_bytes if slots is None else 0)
        admit = partial(applicant.admit, job_id, spec, size, fingerprint, holding)
        if slots is None:
            return list(connection.run(admit(0, *chain.from_iterable(fields())))[0])
        return _stage(connection, job_id, fields, admit)

    if total == 1 and data_bytes <= _INLINE_BYTES and not needs_file:
        reply = send(datasets, None)
    elif (reply := connection.call("consider", *applicant.terms, reserved + data_bytes))[
        0
    ] == b"welcome":
        with _in_storage(storage, datasets) if needs_file else nullcontext(datasets) as rows:
            reply = send(rows, reply[1])

    def is_retry(job: Job, stored: Stored) -> bool:
        contents = Contents(connection, job.id, job.spec, storage)
        return fingerprints.is_retry(spec, datasets, fingerprint, stored, contents)

    return applicant.outcome(reply, reserved + data_bytes, is_retry)


@contextmanager
def _in_storage(storage: Storage, datasets: Datasets) -> Iterator[Datasets]:
    with storage.draft() as draft:
        runs = list(stored_rows.write(draft, datasets.columns, datasets.places))
        draft.sync()
        yield replace(datasets, columns=[], places=None, runs=runs)


def _data_bytes(datasets: Datasets) -> int:
    """About what the rows, the sample kept for plots, the places and the keys will take."""
    rows, lengths = int(datasets.offsets[-1]), datasets.offsets[1:] - datasets.offsets[:-1]
    if rows > SAMPLE_ROWS and lengths.max() > SAMPLE_ROWS:
        rows += int(np.minimum(lengths, SAMPLE_ROWS).sum())
    values = rows * len(datasets.columns) + 2 * len(lengths)
    if datasets.places is not None:
        values += len(places.pack(datasets.places))
    return 8 * values + len("".join(datasets.keys))


def _stage(
    connection: Connection,
    job_id: str,
    fields: Callable[[], Iterator[chunking.Field]],
    admit: Callable[[int], Command],
) -> list[Any]:
    """Write the data, and return the reply of the call that admits it."""
    try:
        return connection.stream(lambda: _writes(job_id, fields(), admit))[-1][-1]
    except redis.OutOfMemoryError:
        # This frees what was written, and still finds a job that the key made meanwhile.
        return connection.run(admit(-1))[0]


def _writes(
    job_id: str, fields: Iterator[chunking.Field], admit: Callable[[int], Command]
) -> Iterator[list[Command]]:
    """Transactions that store the fields. They expire unless the last one admits the job."""
    key, count = data_key(job_id), 0
    waiting: list[Any] = []
    size = 0

    def transaction(*then: Command) -> list[Command]:
        writes = ("HSET", key, *waiting), ("EXPIRE", key, _STAGING_SECONDS)
        return [("MULTI",), *writes, *then, ("EXEC",)]

    for name, value in fields:
        if size >= _TRANSACTION_BYTES:
            yield transaction()
            waiting, size = [], 0
        waiting += (name, value)
        count, size = count + 1, size + len(value)
    yield transaction(admit(count))
