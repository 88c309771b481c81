"""The store's side of a preparation: read what a job asks, and give it its chunks or its error."""

from itertools import chain, islice

import msgspec
import orjson

from pente.model.datasets import Datasets, cut, room_for_results
from pente.model.jobs import Spec
from pente.model.refusals import Refusal
from pente.model.stored import Order
from pente.store import chunking, wakeups
from pente.store.claims import Preparation
from pente.store.connection import Connection, data_key
from pente.store.contents import Gone
from pente.store.storage.files import Storage

_FIELDS_AT_ONCE = 32


def order(connection: Connection, claim: Preparation) -> Order:
    [stored] = connection.run(("HGET", data_key(claim.job_id), "order"))
    if stored is None:
        raise Gone(claim.job_id)
    return msgspec.json.decode(stored, type=Order)


def plan(storage: Storage, claim: Preparation, spec: Spec, datasets: Datasets) -> None:
    connection, held = storage.connection, (claim.job_id, claim.token)

    def stage(*fields: chunking.Field) -> int:
        slots = connection.call("stage", *held, *chain.from_iterable(fields))
        if slots is None:
            raise Gone(claim.job_id)
        return int(slots)

    chunks = cut(datasets, spec, stage())
    fields = chunking.fields(chunks, datasets, spec)
    (_, starts), (_, rows) = islice(fields, 2)
    while some := list(islice(fields, _FIELDS_AT_ONCE)):
        stage(*some)
    total = len(datasets.keys)
    verdict, *rest = connection.call(
        "plan", *held, orjson.dumps(spec), total, len(chunks), room_for_results(spec, total),
        storage.settings.max_redis_bytes, chunking.holding_of(datasets, spec), starts, rows,
    )  # fmt: skip
    if verdict == b"lost":
        raise Gone(claim.job_id)
    if verdict == b"memory_full":
        raise Refusal(507, "Redis has no memory for this job's results (PENTE_MAX_REDIS_BYTES).")
    wakeups.send(connection.url, rest[0])


def refuse(connection: Connection, claim: Preparation, refusal: Refusal) -> bool:
    """Fail the job with the words that a request would have been refused with."""
    code = {413: "too_large", 507: "no_room"}.get(refusal.status, "bad_table")
    failure = orjson.dumps({"code": code, "detail": refusal.detail})
    return bool(connection.call("refuse", claim.job_id, claim.token, failure))
