"""What a worker gets when it claims: a chunk to hold, or a shard of a chunk that another holds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from pente.model.jobs import Spec
from pente.model.layout import Floats, Integers
from pente.store.formats.jobs import read_spec


@dataclass(frozen=True, slots=True)
class _OfChunk:
    job_id: str
    chunk: int
    spec: Spec
    offsets: Integers
    held_out: Integers | None
    done: int  # how many of the chunk's datasets have their results
    checkpoint: bytes


@dataclass(frozen=True, slots=True)
class Claim(_OfChunk):
    """The right to run one slice of a chunk, until the lease runs out."""

    token: str
    spare_slots: int  # that could read shards of it
    first_block: Floats | None  # if it is small


@dataclass(frozen=True, slots=True)
class Shard(_OfChunk):
    """Segments to read from the checkpoint, for the chunk's holder."""

    offer: bytes
    segments: range


def read_claim(reply: list[Any], token: str, last: Shard | None) -> Claim | Shard:
    """A shard of the same offer as the `last` comes without its checkpoint."""
    job_id, chunk, stored_spec, (offsets, held_out, done), checkpoint, kind, *rest = reply
    spec = read_spec(stored_spec)
    common = (
        job_id.decode(),
        int(chunk),
        spec,
        np.frombuffer(offsets, np.int64),
        np.frombuffer(held_out, np.int64) if held_out else None,
        int(done or 0),
    )
    if kind == b"shard":
        offer, number = rest
        checkpoint = last.checkpoint if last and last.offer == offer else checkpoint
        return Shard(*common, checkpoint, offer, range(*orjson.loads(offer)["shards"][number]))
    spare_slots, block = rest
    rows = np.frombuffer(block).reshape(spec.inputs, -1) if block else None
    return Claim(*common, checkpoint or b"", token, spare_slots, rows)
