"""Give storage back: expire datasets, cut ended jobs' rows down to samples, delete loose files."""

from contextlib import suppress

import msgspec

from pente.model.datasets import sample_rows
from pente.model.stored import Run, Sample
from pente.store.contents import Contents, Gone, stored_rows
from pente.store.formats.jobs import read_spec
from pente.store.storage import rows
from pente.store.storage.files import Storage

_SAMPLING_LEASES = 4


def tidy(storage: Storage) -> bool:
    """Do some of what is due, and say whether there may be more."""
    storage.connection.call("expire_datasets")
    deleted = storage.collect()
    return sample_one(storage) or deleted > 0


def sample_one(storage: Storage) -> bool:
    lease_ms = 1000 * _SAMPLING_LEASES * storage.settings.lease_seconds
    if claimed := storage.connection.call("claim_sample", lease_ms):
        job_id, spec, chunks = claimed
        with suppress(Gone):
            contents = Contents(storage.connection, job_id.decode(), read_spec(spec), storage)
            _sample(storage, contents, int(chunks))
    return bool(claimed)


def _sample(storage: Storage, contents: Contents, chunks: int) -> None:
    whole, first_rows = stored_rows(storage, contents.job_id, keeps=True), [0]
    runs: list[Run] = []
    with storage.draft() as draft:
        try:
            for chunk in range(chunks):
                offsets, fitted, first_row = contents.extent(chunk)
                picks = sample_rows(offsets[:-1] + (first_row or 0), fitted)
                runs += rows.write(draft, list(whole.at(picks)))
                first_rows.append(first_rows[-1] + len(picks))
        finally:
            rows.forget_recent()
        draft.sync()
        sample = msgspec.json.encode(Sample(runs, first_rows))
        storage.connection.call("keep_sample", contents.job_id, draft.name, sample)
