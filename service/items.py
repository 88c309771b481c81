"""A finished job's datasets, a chunk at a time: their statuses, filters and documents."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pente.model.jobs import FINAL_STATUSES, Spec
from pente.model.layout import Flags, Integers, Records
from pente.model.records import DIVERGED, FITTED
from pente.model.refusals import Refusal, quoted
from pente.results import documents
from pente.results.documents import Document
from pente.store.contents import Contents

SUCCEEDED, FAILED, CANCELED = range(3)  # places in `FINAL_STATUSES`


@dataclass(frozen=True, slots=True)
class Items:
    """Some datasets of one chunk. A result that is not `SUCCEEDED` is all zeros."""

    chunk: int
    start: int  # the chunk's first dataset in the batch
    places: Integers  # each item's, in the chunk
    keys: list[str]
    statuses: Integers
    errors: list[Document | None]
    results: Records
    rows_dropped: Integers
    undefined: dict[str, dict[str, int]]  # as in the chunk's labels, by place

    def take(self, rows: Integers) -> Items:
        picked = rows.tolist()
        keys, errors = [self.keys[n] for n in picked], [self.errors[n] for n in picked]
        return Items(
            self.chunk, self.start, self.places[rows], keys, self.statuses[rows], errors,
            self.results[rows], self.rows_dropped[rows], self.undefined,
        )  # fmt: skip

    def have(self, solution: str) -> Flags:
        """Whether each has this solution to predict from. A descent that diverged has none."""
        has_diverged = self.results["summary"]["stop_reason"] == DIVERGED
        return (self.statuses == SUCCEEDED) & ~(has_diverged & (solution == "descent"))

    def documents(self, spec: Spec) -> list[Document]:
        fitted = self.statuses == SUCCEEDED
        undefined = [self.undefined.get(str(place)) for place in self.places[fitted].tolist()]
        results = iter(
            documents.result_documents(
                self.results[fitted], self.rows_dropped[fitted], spec, undefined
            )
        )
        return [
            {
                "key": key,
                "status": FINAL_STATUSES[status],
                "result": next(results) if status == SUCCEEDED else None,
                "error": error,
            }
            for key, status, error in zip(
                self.keys, self.statuses.tolist(), self.errors, strict=True
            )
        ]


def select(contents: Contents, filters: dict[str, Any], first: int = 0) -> Iterator[Items]:
    """The items from number `first` on that pass the filters `key`, `status` and `usable`."""
    starts = contents.starts().tolist()
    wanted = set(filters["key"]) if "key" in filters else None
    for chunk, (start, end) in enumerate(zip(starts, starts[1:], strict=False)):
        if end <= first or (wanted is not None and wanted.isdisjoint(contents.labels(chunk).keys)):
            continue
        items = _load(contents, chunk, start)
        keep = items.places >= first - start
        if wanted is not None:
            keep &= np.array([key in wanted for key in items.keys])
        if "status" in filters:
            keep &= items.statuses == FINAL_STATUSES.index(filters["status"])
        if "usable" in filters:
            keep &= items.results["summary"]["usable"] == filters["usable"]
        if keep.any():
            yield items if keep.all() else items.take(np.flatnonzero(keep))


def find(contents: Contents, key: str) -> Items:
    """The one item with this key, which must have been fitted."""
    item = next(select(contents, {"key": [key]}), None)
    if item is None:
        raise Refusal(404, f"The job has no item with the key {quoted(key)}.")
    if item.statuses[0] != SUCCEEDED:
        raise Refusal(409, f"The item {quoted(key)} was not fitted, so there is nothing to show.")
    return item


def _load(contents: Contents, chunk: int, start: int) -> Items:
    stored = contents.results(chunk)
    labels, results = stored.labels, stored.results
    count, done = len(labels.keys), len(results)
    statuses = np.full(count, FAILED if stored.abandoned else CANCELED)
    statuses[:done] = np.where(results["summary"]["outcome"] == FITTED, SUCCEEDED, FAILED)
    errors: list[Document | None] = [None] * count
    if statuses.any():
        results = np.zeros(count, results.dtype)
        results[statuses == SUCCEEDED] = stored.results[statuses[:done] == SUCCEEDED]
        for place in np.flatnonzero(statuses == FAILED).tolist():
            otherwise = documents.OUT_OF_RANGE if place < done else documents.WORKER_LOST
            errors[place] = labels.errors.get(str(place), otherwise)
    dropped = np.array(labels.rows_dropped)
    return Items(
        chunk,
        start,
        np.arange(count),
        labels.keys,
        statuses,
        errors,
        results,
        dropped,
        labels.undefined,
    )
