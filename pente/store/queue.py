"""The workers' side of the store: claim and commit chunks, sweep, and take turns at webhooks."""

import secrets
import sys
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import orjson
import redis

from pente.model.jobs import Job
from pente.model.layout import Records
from pente.model.records import FITTED, STOP_REASONS, Slice
from pente.store import wakeups
from pente.store.claims import Claim, Claimed, Preparation, Shard, read_claim
from pente.store.connection import Command, Connection, data_key, operation
from pente.store.formats.jobs import read_job
from pente.store.formats.records import encode
from pente.store.storage.files import Storage

# A task that stays asks again this often: well within the time for which the store expects it.
_BLOCK_SECONDS = 0.25
# Lua copies and hashes each byte of a script's arguments, which costs more than storing it.
_MOST_BYTES_THROUGH_LUA = 2**16


@dataclass(frozen=True, slots=True)
class Queue:
    connection: Connection
    lease_seconds: float
    storage: Storage | None = None  # for jobs whose rows are not in Redis

    def claim(
        self, task: str = "", *, stays: bool = False, max_checkpoint: int | None = None
    ) -> Claimed | None:
        """Take the chunk or shard whose turn it is.

        With `max_checkpoint`, take only a chunk whose checkpoint has no more bytes than that.
        A `task` that finds nothing but `stays` will soon ask again, so none is woken in its place.
        """
        return self._claim_after((), task, stays, max_checkpoint)

    def await_claim(self, task: str) -> Claimed | None:
        """Claim as soon as work is announced, or after a moment anyway, for a task that stays."""
        block = ("BRPOP", "pente:bell", min(_BLOCK_SECONDS, self.lease_seconds / 4))
        return self._claim_after((block,), task, True)

    def leave(self, task: str) -> None:
        """Say that a task will claim no more, and wake others for the work that is ready."""
        wakeups.send(self.connection.url, self.connection.call("leave", task))

    def renew(
        self, claim: Claim | Preparation, progress: dict[str, float], seconds: float
    ) -> int | None:
        """Report `seconds` of unsaved work, and keep the chunk.

        Returns how many slots are spare, or None if the chunk is no longer held.
        """
        report = _report(claim, progress, seconds)
        return self.connection.call("renew", *report, 1000 * self.lease_seconds)

    def hand_back(self, claim: Claim | Preparation) -> None:
        """Put it back in the queue as it was last saved, without counting it as lost."""
        self.connection.call("hand_back", claim.job_id, claim.chunk, claim.token)

    def commit(
        self, claim: Claim, done: Slice, seconds: float, *, go_on: bool, task: str = ""
    ) -> tuple[str | None, Claimed | None]:
        """Save a slice that took `seconds`. To `go_on` is to claim again, as a `task` that stays.

        Returns the job's status (None if the claim no longer held) and the next claim. Repeating
        a commit changes nothing.
        """
        results, models, token = encode(done.results), encode(done.models), secrets.token_hex(8)
        commit = operation(
            "commit", *_report(claim, done.progress, seconds), done.history.tobytes(),
            done.checkpoint, orjson.dumps(_tally(done.results)), int(done.restarted),
        )  # fmt: skip
        then, replies = [self._claiming(token, task, stays=True)] * go_on, None
        if not claim.done and len(results) + len(models) > _MOST_BYTES_THROUGH_LUA:
            key, fields = data_key(claim.job_id), {"results": results, "models": models}
            writes = [("HSETNX", key, f"{n}:{claim.chunk}", value) for n, value in fields.items()]
            # A full Redis takes nothing but the script, and an ACL may not allow these writes.
            with suppress(redis.ResponseError):
                replies = self.connection.transact(*writes, commit, *then)[len(writes) :]
        status, *claimed = replies or self.connection.run((*commit, results, models), *then)
        following = read_claim(claimed[0], token, None) if any(claimed) else None
        return status.decode() if status else None, following

    def deliver(
        self, shard: Shard, sums: dict[int, bytes], seconds: float, *, go_on: bool, task: str = ""
    ) -> Claimed | None:
        """Hand a shard's sums, by segment, to the chunk's holder. `go_on` is as for `commit`."""
        where = (shard.job_id, shard.chunk, shard.offer)
        command = operation("deliver", *where, 1000 * seconds, *chain.from_iterable(sums.items()))
        if go_on:
            return self._claim_after((command,), task, True, last=shard)
        self.connection.run(command)
        return None

    def _claim_after(
        self,
        commands: tuple[Command, ...],
        task: str,
        stays: bool,
        max_checkpoint: int | None = None,
        last: Shard | None = None,
    ) -> Claimed | None:
        token = secrets.token_hex(8)
        claiming = self._claiming(token, task, stays, max_checkpoint, last)
        claimed = self.connection.run(*commands, claiming)[-1]
        return read_claim(claimed, token, last) if claimed else None

    def _claiming(
        self,
        token: str,
        task: str,
        stays: bool,
        max_checkpoint: int | None = None,
        last: Shard | None = None,
    ) -> Command:
        limit, known = "" if max_checkpoint is None else max_checkpoint, last.offer if last else ""
        lease_ms = int(1000 * self.lease_seconds)
        return operation("claim", token, lease_ms, task, int(stays), limit, known)

    def is_full(self) -> bool:
        """Whether Redis is over its `maxmemory`, where it takes no message for Celery."""
        return bool(self.connection.call("condition")[1])

    def sweep(
        self, worker: str, slots: int, alive_seconds: float, longest_gap: float | None = None
    ) -> list[tuple[str, str]]:
        """Announce a worker, take back expired leases, drop expired jobs, and top up wake-ups.

        If this worker last swept more than `longest_gap` seconds ago, the store was away, and the
        leases held now are not counted as lost when they run out. Nor are they if Redis restarted.
        Returns a job's ID, and `requeued` or `abandoned`, for each lease taken back.
        """
        try:
            waiting = wakeups.count_waiting(self.connection.url)
        except redis.OutOfMemoryError:
            # A full Redis 7 will not even count them. None could be replaced now anyway.
            waiting = sys.maxsize
        gap_ms = "" if longest_gap is None else 1000 * longest_gap
        recovered, task_ids = self.connection.call(
            "sweep", worker, slots, int(1000 * alive_seconds), waiting, gap_ms
        )
        wakeups.send(self.connection.url, task_ids)
        return [(job_id.decode(), outcome.decode()) for job_id, outcome in recovered]

    def claim_webhook(self, lease_seconds: int) -> tuple[int, Job] | None:
        """The next ended job whose webhook is due, with the number of this attempt."""
        reply = self.connection.call("claim_webhook", 1000 * lease_seconds)
        return (reply[0], read_job(reply[1])) if reply else None

    def settle_webhook(self, job_id: str, outcome: str, delay_seconds: int) -> None:
        """Record `delivered` or `dropped`, or `retried` to try again after the delay."""
        self.connection.call("settle_webhook", job_id, outcome, 1000 * delay_seconds)


def _report(
    claim: Claim | Preparation, progress: dict[str, float], seconds: float
) -> tuple[Any, ...]:
    """The arguments with which `renew` and `commit` both begin."""
    fraction = float(progress.get("fraction", 0))
    return claim.job_id, claim.chunk, claim.token, 1000 * seconds, orjson.dumps(progress), fraction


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
