"""The API's side of the store: submit, read, wait for, list, change, cancel and delete jobs."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import orjson

from pente.model.datasets import Datasets
from pente.model.jobs import Job, Spec
from pente.settings import Settings
from pente.store import admission
from pente.store.connection import Connection, operation
from pente.store.formats.jobs import by_name, read_job
from pente.store.storage.files import Storage


@dataclass(frozen=True, slots=True)
class Catalog:
    """One caller's jobs."""

    connection: Connection
    settings: Settings
    owner: str

    def submit(
        self, spec: Spec, datasets: Datasets, key: str | None = None, request: str | None = None
    ) -> Job:
        """Put a job on disk and queue it, or return the job that the idempotency key made."""
        return admission.submit(self.applicant(key, request), spec, datasets)

    def applicant(self, key: str | None, request: str | None) -> admission.Applicant:
        storage = Storage(self.connection, self.settings)
        return admission.Applicant(storage, self.owner, key, request)

    def read(self, job_id: str) -> Job | None:
        reply = self.connection.call("read", self.owner, job_id)
        return read_job(reply) if reply else None

    def wait(self, job: Job, seconds: float) -> Job | None:
        """The job once it has ended or the time is up. None if it was deleted meanwhile."""
        deadline = time.monotonic() + seconds
        while not job.has_ended and (left := deadline - time.monotonic()) > 0:
            block = int(1000 * min(left, 0.5)) + 1
            _, reply = self.connection.run(
                ("XREAD", "BLOCK", block, "STREAMS", f"pente:ended:{job.id}", 0),
                operation("read", self.owner, job.id),
            )
            if not reply:
                return None
            job = read_job(reply)
        return job

    def page(
        self, status: str | None, before: int | None, limit: int, label: str | None = None
    ) -> tuple[list[Job], int | None]:
        """Jobs whose sequence number is below `before`, newest first, and the next `before`.

        A page can be short although it is not the last: just after many jobs have expired, or if
        few of the many with that label have that status.
        """
        bound = "+inf" if before is None else before
        terms = [self.owner, status or "all", bound, limit]
        if label is not None:
            terms.append(label)
            while self.connection.call("index_labels", self.owner):
                pass
        replies, following = self.connection.call("list", *terms)
        return [read_job(reply) for reply in replies], following

    def change(self, job_id: str, changes: Mapping[str, Any]) -> Job | None:
        """Set the `ttl` or `label` among the changes. An ended job's new `ttl` counts from now."""
        ttl = changes.get("ttl", "")
        ttl = self.settings.result_ttl if ttl is None else ttl
        label = orjson.dumps(changes["label"]) if "label" in changes else ""
        reply = self.connection.call("change", self.owner, job_id, ttl, label)
        return read_job(reply) if reply else None

    def cancel(self, job_id: str) -> Job | None:
        reply = self.connection.call("cancel", self.owner, job_id)
        return read_job(reply) if reply else None

    def delete(self, job_id: str) -> bool:
        return bool(self.connection.call("delete", self.owner, job_id))


def count_slots(connection: Connection) -> int:
    """How many slices the warmed-up workers can run at once.

    This fails wherever a submission would, such as for want of a permission.
    """
    return int(connection.call("condition")[0])


def measure(connection: Connection) -> tuple[list[int], dict[str, int]]:
    """The bounds of the duration buckets in milliseconds, and every counter and gauge."""
    buckets, pairs = connection.call("measure")
    return buckets, {name: int(value) for name, value in by_name(pairs).items()}
