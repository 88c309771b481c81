"""The API's side of the store: submit, read, wait for, list, cancel and delete jobs."""

import hashlib
import secrets
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import redis

from pente.errors import PenteError
from pente.model.datasets import Chunk, Datasets, cut, offsets_of, room_for_results
from pente.model.jobs import Job, Labels, Spec, parse_spec
from pente.model.records import FORMAT
from pente.settings import Settings
from pente.store.connection import Command, Connection, data_key, function

# Data goes in transactions of about this size. Redis reuses its buffers for these, and no other
# client waits long behind one.
_TRANSACTION_BYTES = 2**20
_STAGING_SECONDS = 600
_CHUNKS_PER_SLOT = 4


class Refused(PenteError):
    """A submission was not taken: `conflict`, `queue_full` or `memory_full`."""


@dataclass(frozen=True, slots=True)
class Catalog:
    """One caller's jobs."""

    connection: Connection
    settings: Settings
    owner: str

    def submit(self, spec: Spec, datasets: Datasets, idempotency_key: str | None = None) -> Job:
        """Put a job on disk and queue it, or return the job that the key already made."""
        job_id, stored_spec, total = secrets.token_hex(16), orjson.dumps(spec), len(datasets.keys)
        parts = _CHUNKS_PER_SLOT * max(count_slots(self.connection), 4) if total > 1 else 1
        chunks = cut(datasets, spec, parts)
        key = fingerprint = ""
        if idempotency_key is not None:
            key = hashlib.sha256(idempotency_key.encode()).hexdigest()
            fingerprint = _fingerprint(stored_spec, datasets)

        def admit(fields: int) -> Command:
            return function(
                "submit", job_id, self.owner, FORMAT, spec.kind, stored_spec,
                int(spec.webhook_url is not None), total, len(chunks), fields,
                room_for_results(spec, total), self.settings.result_ttl, key, fingerprint,
                self.settings.max_queued_jobs, self.settings.max_redis_bytes,
            )  # fmt: skip

        try:
            replies = self.connection.stream(lambda: _writes(job_id, _fields(chunks, spec), admit))
            verdict, *job = replies[-1][-1]
        except redis.OutOfMemoryError:
            # This frees what was written, and still finds a job that the key made earlier.
            verdict, *job = self.connection.run(admit(-1))[0]
        if not job:
            raise Refused(verdict.decode())
        return parse_job(job[0])

    def read(self, job_id: str) -> Job | None:
        reply = self.connection.call("read", self.owner, job_id)
        return parse_job(reply) if reply else None

    def wait(self, job: Job, seconds: float) -> Job | None:
        """The job once it has ended or the time is up. None if it was deleted meanwhile."""
        deadline = time.monotonic() + seconds
        while not job.has_ended and (left := deadline - time.monotonic()) > 0:
            block = int(1000 * min(left, 0.5)) + 1
            _, reply = self.connection.run(
                ("XREAD", "BLOCK", block, "STREAMS", f"pente:ended:{job.id}", 0),
                function("read", self.owner, job.id),
            )
            if not reply:
                return None
            job = parse_job(reply)
        return job

    def page(self, status: str | None, before: int | None, limit: int) -> list[Job]:
        """Jobs whose sequence number is below `before`, newest first."""
        bound = "+inf" if before is None else before
        replies = self.connection.call("list", self.owner, status or "all", bound, limit)
        return [parse_job(reply) for reply in replies]

    def cancel(self, job_id: str) -> Job | None:
        reply = self.connection.call("cancel", self.owner, job_id)
        return parse_job(reply) if reply else None

    def delete(self, job_id: str) -> bool:
        return bool(self.connection.call("delete", self.owner, job_id))


def count_slots(connection: Connection) -> int:
    """How many slices the warmed-up workers can run at once."""
    return int(connection.call("slots"))


def measure(connection: Connection) -> tuple[list[int], dict[str, int]]:
    """The bounds of the duration buckets in milliseconds, and every counter and gauge."""
    buckets, pairs = connection.call("measure")
    return buckets, {name: int(value) for name, value in _mapping(pairs).items()}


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
        if (sample := chunk.sample()) is not None:
            yield f"sample:{number}", sample.tobytes()
        for place, block in enumerate(chunk.blocks(spec.block_rows)):
            yield f"block:{number}:{place}", block.data.cast("B")


def _fingerprint(stored_spec: bytes, datasets: Datasets) -> str:
    digest = hashlib.sha256(stored_spec)
    digest.update(orjson.dumps([datasets.keys, list(datasets.errors.items())]))
    for array in (datasets.offsets, datasets.rows_dropped, *datasets.columns):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _mapping(pairs: list[Any]) -> dict[str, Any]:
    return dict(zip(map(bytes.decode, pairs[::2]), pairs[1::2], strict=True))


def parse_job(reply: list[Any]) -> Job:
    job_id, pairs, *outcome = reply
    fields = _mapping(pairs)
    if int(fields["format"]) != FORMAT:
        raise PenteError(f"Job {job_id.decode()} was stored by a later release of Pente.")
    result, labels = outcome[0] if outcome else (None, None)

    def moment(name: str) -> int | None:
        return int(fields[name]) if name in fields else None

    return Job(
        id=job_id.decode(),
        spec=parse_spec(fields["spec"]),
        status=fields["status"].decode(),
        sequence=int(fields["sequence"]),
        chunks=int(fields["chunks"]),
        created_at=int(fields["created_at"]),
        started_at=moment("started_at"),
        finished_at=moment("finished_at"),
        expires_at=moment("expires_at"),
        counts={name[6:]: int(n) for name, n in fields.items() if name.startswith("count:")},
        progress=orjson.loads(fields.get("progress", b"{}")),
        result=result or b"",
        labels=Labels(**orjson.loads(labels)) if labels else None,
    )
