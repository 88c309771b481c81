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
    first_row: int | None  # among the job's rows, if those are in storage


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


@dataclass(frozen=True, slots=True)
class Preparation:
    """The right to convert and group a job's stored rows, and so to give it its chunks."""

    job_id: str
    chunk: int
    token: str
    spec: Spec  # a draft


Claimed = Claim | Shard | Preparation


def read_claim(reply: list[Any], token: str, last: Shard | None) -> Claimed:
    """A shard of the same offer as the `last` comes without its checkpoint."""
    job_id, chunk, stored_spec, details, checkpoint, kind, *rest = reply
    spec, (offsets, held_out, done, stored_row) = read_spec(stored_spec), details
    if int(chunk) < 0:
        return Preparation(job_id.decode(), int(chunk), token, spec)
    first_row = None if stored_row is None else int(stored_row)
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
        segments = range(*orjson.loads(offer)["shards"][number])
        return Shard(*common, checkpoint, first_row, offer, segments)
    spare_slots, block = rest
    rows = np.frombuffer(block).reshape(spec.inputs, -1) if block else None
    return Claim(*common, checkpoint or b"", first_row, token, spare_slots, rows)
