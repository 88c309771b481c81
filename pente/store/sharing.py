"""The holder's side of a pass that is shared out: offer shards, take some, and gather the rest."""

import secrets
from dataclasses import dataclass
from typing import Any

import orjson

from pente.store import wakeups
from pente.store.claims import Claim
from pente.store.contents import Gone
from pente.store.queue import Queue


@dataclass(slots=True)
class Offer:
    """Shards of the chunk that `claim` holds. Calls raise `Gone` once it no longer does."""

    queue: Queue
    claim: Claim
    shards: list[range]
    _last_seen: bytes = b"0"

    def publish(self, checkpoint: bytes) -> None:
        """Let any worker claim the shards but the first, in place of any that were offered."""
        bounds = [[shard.start, shard.stop] for shard in self.shards]
        offer = orjson.dumps({"id": secrets.token_hex(8), "shards": bounds})
        task_ids = self._call("offer", offer, len(bounds), checkpoint)
        wakeups.send(self.queue.connection.url, task_ids)

    def take(self) -> range | None:
        """The next shard that nobody has taken."""
        number = self._call("take")
        return self.shards[number] if number else None

    def gather(self, seconds: float) -> dict[int, bytes]:
        """The sums that helpers have newly delivered, by segment. Waits this long for the first."""
        key = f"pente:sums:{self.claim.job_id}:{self.claim.chunk}"
        block = ("BLOCK", int(1000 * seconds) + 1) if seconds > 0 else ()
        [reply] = self.queue.connection.run(("XREAD", *block, "STREAMS", key, self._last_seen))
        sums: dict[int, bytes] = {}
        for entry_id, pairs in reply[0][1] if reply else ():
            self._last_seen = entry_id
            sums.update(zip(map(int, pairs[::2]), pairs[1::2], strict=True))
        return sums

    def _call(self, name: str, *arguments: Any) -> Any:
        claim, lease_ms = self.claim, int(1000 * self.queue.lease_seconds)
        held = (claim.job_id, claim.chunk, claim.token)
        reply = self.queue.connection.call(name, *held, lease_ms, *arguments)
        if reply is None:
            raise Gone(claim.job_id)
        return reply
