"""Take a job into the store, or refuse it before any of its data is written."""

import hashlib
import secrets
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import orjson
import redis

from pente.errors import PenteError
from pente.model import places
from pente.model.datasets import SAMPLE_ROWS, Chunk, Datasets, cut, offsets_of, room_for_results
from pente.model.jobs import Job, Spec
from pente.settings import Settings
from pente.store import fingerprints, wakeups
from pente.store.connection import Command, Connection, data_key, operation
from pente.store.contents import Contents
from pente.store.formats.jobs import by_name, read_job

# A single fit with no more data than this goes in the one call that admits it.
_INLINE_BYTES = 2**17
# Other data goes in transactions of about this size. Redis reuses its buffers for these, and no
# other client waits long behind one.
_TRANSACTION_BYTES = 2**20
_STAGING_SECONDS = 600
_CHUNKS_PER_SLOT = 4


class Refused(PenteError):
    """A submission was not taken: `conflict`, `queue_full`, `memory_full` or `too_large`."""

    def __init__(self, reason: str, needed_bytes: int) -> None:
        super().__init__(reason)
        self.reason, self.needed_bytes = reason, needed_bytes


def submit(
    connection: Connection,
    settings: Settings,
    owner: str,
    spec: Spec,
    datasets: Datasets,
    idempotency_key: str | None,
) -> Job:
    job_id, total = secrets.token_hex(16), len(datasets.keys)
    data_bytes, reserved = _data_bytes(datasets), room_for_results(spec, total)
    key, fingerprint = "", b""
    if idempotency_key is not None:
        key = hashlib.sha256(idempotency_key.encode()).hexdigest()
        fingerprint = fingerprints.take(spec, datasets)
    terms = (owner, key, settings.max_queued_jobs, settings.max_redis_bytes)

    def admit(chunks: list[Chunk], staged: int, *inline: Any) -> Command:
        return operation(
            "submit", *terms, reserved + (data_bytes if inline else 0), job_id, spec.kind,
            orjson.dumps(spec), int(spec.webhook_url is not None), total, len(chunks), reserved,
            settings.result_ttl if spec.ttl is None else spec.ttl, orjson.dumps(spec.label),
            fingerprint, staged, *inline,
        )  # fmt: skip

    if total == 1 and data_bytes <= _INLINE_BYTES:
        chunks = cut(datasets, spec, 1)
        [reply] = connection.run(admit(chunks, 0, *chain.from_iterable(_fields(chunks, spec))))
    else:
        reply = connection.call("consider", *terms, reserved + data_bytes)
        if reply[0] == b"welcome":
            chunks = cut(datasets, spec, _CHUNKS_PER_SLOT * max(reply[1], 4))
            reply = _stage(connection, job_id, spec, chunks, lambda staged: admit(chunks, staged))

    if reply[0] == b"accepted":
        wakeups.send(connection.url, reply[2])
        return read_job(reply[1])
    if reply[0] != b"repeated":
        raise Refused(reply[0].decode(), reserved + data_bytes)
    job, stored = read_job(reply[1]), by_name(reply[1][1])
    contents = Contents(connection, job.id, job.spec)
    if not fingerprints.is_retry(spec, datasets, fingerprint, stored, contents):
        raise Refused("conflict", 0)
    return job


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
    spec: Spec,
    chunks: list[Chunk],
    admit: Callable[[int], Command],
) -> list[Any]:
    """Write the data, and return the reply of the call that admits it."""
    try:
        return connection.stream(lambda: _writes(job_id, _fields(chunks, spec), admit))[-1][-1]
    except redis.OutOfMemoryError:
        # This frees what was written, and still finds a job that the key made meanwhile.
        return connection.run(admit(-1))[0]


def _writes(
    job_id: str, fields: Iterator[tuple[str, Any]], admit: Callable[[int], Command]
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


def _fields(chunks: list[Chunk], spec: Spec) -> Iterator[tuple[str, bytes | memoryview]]:
    yield "starts", offsets_of([len(chunk.labels.keys) for chunk in chunks]).tobytes()
    for number, chunk in enumerate(chunks):
        yield f"labels:{number}", orjson.dumps(chunk.labels)
        yield f"offsets:{number}", chunk.offsets.tobytes()
        if chunk.held_out is not None:
            yield f"held_out:{number}", chunk.held_out.tobytes()
        if chunk.places is not None:
            yield f"places:{number}", places.pack(chunk.places).tobytes()
        if (sample := chunk.sample()) is not None:
            yield f"sample:{number}", sample.tobytes()
        for place, block in enumerate(chunk.blocks(spec.block_rows)):
            yield f"block:{number}:{place}", block.data.cast("B")
