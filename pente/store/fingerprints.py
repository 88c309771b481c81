"""Whether a request under an idempotency key is the one that made the key's job.

Only what the caller sent counts, so that a retry still matches after an upgrade has added an option
or a field of the spec, changed a default, or reworded an error.
"""

import hashlib
import zlib
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import orjson

from pente.model.datasets import Datasets
from pente.model.jobs import Spec
from pente.options import Options
from pente.store.contents import Contents
from pente.store.formats import format_1
from pente.store.storage.files import Storage
from pente.store.storage.rows import Rows

_DEFAULTS = asdict(Options())


def take(spec: Spec, datasets: Datasets, storage: Storage) -> bytes:
    """A digest of the data, and the options that the caller chose. The stored spec has the rest."""
    codes = [(number, error["code"]) for number, error in datasets.errors.items()]
    # A checksum of each column catches a caller's own mistake. A hash would cost more than a fit.
    checksums = [0] * spec.inputs
    for columns in Rows(storage, datasets.runs).by_run() if datasets.runs else [datasets.columns]:
        pairs = zip(columns, checksums, strict=False)
        checksums = [zlib.crc32(np.ascontiguousarray(more).data, crc) for more, crc in pairs]
    digest = hashlib.sha256(orjson.dumps([datasets.keys, codes, checksums]))
    for array in (datasets.offsets, datasets.rows_dropped):
        digest.update(np.ascontiguousarray(array).data)
    # Rows that a fraction holds out follow from the options. Places only word a warning.
    if datasets.held_out is not None and isinstance(spec.options.holdout, str):
        digest.update(datasets.held_out.astype(np.int64).data)
    return orjson.dumps({"data": digest.hexdigest(), "chosen": _chosen(spec)})


def _chosen(spec: Spec) -> list[str]:
    return [name for name in _DEFAULTS if getattr(spec.options, name) != _DEFAULTS[name]]


def of_request(digest: str | None) -> bytes:
    """For a stored dataset, what was sent stands for them and for the options."""
    return orjson.dumps({"request": digest})


def is_retry(
    spec: Spec, datasets: Datasets, fingerprint: bytes, stored: dict[str, bytes], job: Contents
) -> bool:
    """Compare a request, and its fingerprint, with the fields that are `stored` for the job."""
    now, then = orjson.loads(fingerprint), orjson.loads(stored["spec"])
    if stored["fingerprint"].startswith(b"{"):
        earlier = orjson.loads(stored["fingerprint"])
        if "request" in now or "request" in earlier:
            return bool(now == earlier)
        chosen, has_same_data = earlier["chosen"], earlier["data"] == now["data"]
    else:
        defaults = format_1.DEFAULT_OPTIONS
        chosen = [name for name in defaults if then["options"][name] != defaults[name]]
        has_same_data = _has_format_1_data(datasets, stored, job)
    return has_same_data and _asks_the_same(
        spec, then, {*chosen, *now.get("chosen", _chosen(spec))}
    )


def _asks_the_same(spec: Spec, then: dict[str, Any], chosen: set[str]) -> bool:
    """Compare the options that either request chose, and the fields that both releases have."""
    now = orjson.loads(orjson.dumps(spec))
    shared = now.keys() & then.keys() - {"options"}
    return all(now[name] == then[name] for name in shared) and all(
        now["options"].get(name) == then["options"].get(name) for name in chosen
    )


def _has_format_1_data(datasets: Datasets, stored: dict[str, bytes], job: Contents) -> bool:
    if datasets.runs and job.storage:
        columns = Rows(job.storage, datasets.runs).between(0, datasets.offsets[-1])
        datasets = replace(datasets, columns=list(columns))
    errors: dict[int, dict[str, str]] = {}
    if datasets.errors:
        for chunk, start in enumerate(job.starts()[:-1].tolist()):
            errors |= {start + int(n): error for n, error in job.labels(chunk).errors.items()}
    fingerprint = format_1.fingerprint(stored["spec"], datasets, errors)
    return errors.keys() == datasets.errors.keys() and fingerprint == stored["fingerprint"]
