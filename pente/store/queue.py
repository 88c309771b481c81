"""The workers' side of the store: claim and commit chunks, sweep, and take turns at webhooks."""

import secrets
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from pente.model.jobs import Job, Spec, parse_spec
from pente.model.records import FITTED, STOP_REASONS, Integers, Records, Slice
from pente.store import wakeup
from pente.store.catalog import parse_job
from pente.store.connection import Command, Connection, function


@dataclass(frozen=True, slots=True)
class Claim:
    """The right to run one slice of a chunk, until the lease runs out."""

    job_id: str
    chunk: int
    token: str
    spec: Spec
    offsets: Integers
    checkpoint: bytes


@dataclass(frozen=True, slots=True)
class Queue:
    connection: Connection
    lease_seconds: float

    def claim(self) -> Claim | None:
        """Take the chunk whose turn it is."""
        return self._claim_after()[1]

    def claim_when_woken(self, seconds: float) -> Claim | None:
        """Wait for a wake-up call in Celery's stead, then claim."""
        return self._claim_after(("BRPOP", wakeup.QUEUE, f"{max(seconds, 0.001):.3f}"))[1]

    def commit(
        self, claim: Claim, done: Slice, seconds: float, *, go_on: bool
    ) -> tuple[str | None, Claim | None]:
        """Save a slice that took `seconds`, and either claim the next or wake another worker.

        Returns the job's status (None if the claim no longer held) and the next claim. Repeating
        a commit changes nothing.
        """
        command = function(
            "commit", claim.job_id, claim.chunk, claim.token, 1000 * seconds,
            done.results.tobytes(), done.models.tobytes(), done.history.tobytes(), done.checkpoint,
            orjson.dumps(done.progress), orjson.dumps(_tally(done.results)),
        )  # fmt: skip
        if go_on:
            [status], following = self._claim_after(command)
        else:
            status, following = self.connection.run(command, function("wake"))[0], None
        return status.decode() if status else None, following

    def _claim_after(self, *commands: Command) -> tuple[list[Any], Claim | None]:
        token = secrets.token_hex(8)
        *replies, claimed = self.connection.run(
            *commands, function("claim", token, int(1000 * self.lease_seconds))
        )
        if not claimed:
            return replies, None
        job_id, chunk, spec, offsets, checkpoint = claimed
        rows = np.frombuffer(offsets, np.int64)
        claim = Claim(job_id.decode(), int(chunk), token, parse_spec(spec), rows, checkpoint or b"")
        return replies, claim

    def sweep(self, worker: str, slots: int, alive_seconds: float) -> list[tuple[str, str]]:
        """Announce a worker, take back expired leases, drop expired jobs, and top up wake-ups.

        Returns a job's ID, and `requeued` or `abandoned`, for each lease taken back.
        """
        recovered = self.connection.call("sweep", f"{worker}:{slots}", int(1000 * alive_seconds))
        return [(job_id.decode(), outcome.decode()) for job_id, outcome in recovered]

    def claim_webhook(self, lease_seconds: int) -> tuple[int, Job] | None:
        """The next ended job whose webhook is due, with the number of this attempt."""
        reply = self.connection.call("claim_webhook", 1000 * lease_seconds)
        return (reply[0], parse_job(reply[1])) if reply else None

    def settle_webhook(self, job_id: str, outcome: str, delay_seconds: int) -> None:
        """Record `delivered` or `dropped`, or `retried` to try again after the delay."""
        self.connection.call("settle_webhook", job_id, outcome, 1000 * delay_seconds)


def _tally(results: Records) -> dict[str, int]:
    summaries = results["summary"]
    fitted = summaries["outcome"] == FITTED
    reasons = np.bincount(summaries["stop_reason"][fitted], minlength=len(STOP_REASONS)).tolist()
    counts = {
        "succeeded": sum(reasons),
        "failed": len(results) - sum(reasons),
        "usable": int(np.count_nonzero(summaries["usable"][fitted])),
        **dict(zip(STOP_REASONS, reasons, strict=True)),
    }
    return {name: number for name, number in counts.items() if number}
