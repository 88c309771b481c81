"""A stored job and its spec, read by field name."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import orjson

from pente.model.jobs import Delivery, Job, Labels, Spec
from pente.model.records import FORMAT
from pente.options import Options
from pente.store.formats import LaterFormat
from pente.store.formats.records import read_results

_FOREVER = 2**33  # the `ttl` that state.lua stores for 0


def by_name(pairs: list[Any]) -> dict[str, Any]:
    """A hash, from the flat list of names and values in which Redis gives it."""
    return dict(zip(map(bytes.decode, pairs[::2]), pairs[1::2], strict=True))


def _build[Record: (Spec, Options, Labels)](kind: type[Record], stored: dict[str, Any]) -> Record:
    """A field that is newer than the record takes its default, and a retired one is left out."""
    return kind(**{name: stored[name] for name in stored.keys() & kind.__dataclass_fields__})


@lru_cache(maxsize=64)
def read_spec(stored: bytes) -> Spec:
    values = orjson.loads(stored)
    return _build(Spec, values | {"options": _build(Options, values["options"])})


def read_job(reply: list[Any]) -> Job:
    """The job from what the script's `describe` gives."""
    job_id, pairs, *outcome = reply
    stored = by_name(pairs)
    if int(stored["format"]) > FORMAT:
        raise LaterFormat(f"Job {job_id.decode()} was stored by a later release of Pente.")
    spec = read_spec(stored["spec"])
    if "label" in stored and (label := orjson.loads(stored["label"])) != spec.label:
        spec = replace(spec, label=label)
    ttl = int(stored["ttl"]) % _FOREVER
    result, labels = outcome[0] if outcome else (None, None)
    progress = orjson.loads(stored.get("progress", b"{}"))
    if "fraction" in stored:
        progress["fraction"] = float(stored["fraction"])

    def moment(name: str) -> int | None:
        return int(stored[name]) if name in stored else None

    return Job(
        id=job_id.decode(),
        spec=spec,
        status=stored["status"].decode(),
        sequence=int(stored["sequence"]),
        chunks=int(stored["chunks"]),
        created_at=int(stored["created_at"]),
        started_at=moment("started_at"),
        finished_at=moment("finished_at"),
        expires_at=moment("expires_at") if ttl else None,
        counts={name[6:]: int(n) for name, n in stored.items() if name.startswith("count:")},
        progress=progress,
        result=read_results(result, spec) if result else None,
        labels=_build(Labels, orjson.loads(labels)) if labels else None,
        ttl=ttl,
        webhook=_webhook(stored) if "webhook" in stored else None,
        error=orjson.loads(stored["error"]) if "error" in stored else None,
    )


def _webhook(stored: dict[str, Any]) -> Delivery:
    attempts = int(stored["webhook"])
    if "webhook_status" in stored:
        return Delivery(stored["webhook_status"].decode(), attempts)
    return Delivery(None if attempts else "pending", attempts)  # format 1 kept no outcome
