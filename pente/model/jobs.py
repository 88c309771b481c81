"""Jobs as immutable records. The store does their I/O."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pente.model.design import Design, from_json, polynomial
from pente.model.layout import Records
from pente.model.records import TILE, history_width, model_dtype, result_dtype
from pente.model.terms import Terms
from pente.options import Options

STATUSES = ("queued", "running", "succeeded", "failed", "canceled")
FINAL_STATUSES = STATUSES[2:]

_BLOCK_VALUES = 2**18


@dataclass(frozen=True, slots=True)
class Spec:
    """All that was asked for, except the rows."""

    kind: str
    options: Options
    features: list[str]  # the names of the design's inputs
    weighted: bool
    target: str = "y"
    dates: list[str] = field(default_factory=list)  # which of the table's columns were dates
    durations: list[str] = field(default_factory=list)  # and which were lengths of time
    group_by: list[str] = field(default_factory=list)
    # What a row's place in its source is called, such as "Line". JSON's rows have only an index.
    place_name: str | None = None
    label: str | None = None
    webhook_url: str | None = None
    ttl: int | None = None  # seconds to keep the ended job: 0 for ever, None for the default
    dataset: str | None = None  # the ID of the stored dataset that has the rows
    formula: str | None = None  # as the caller wrote it
    formula_design: str | None = None  # what that came to on this table, as JSON
    weights: str | None = None  # the name of a table's column of weights
    cluster: str | None = None  # and of its clusters
    date_format: str | None = None  # as the table was read with
    reading: dict[str, Any] = field(default_factory=dict)  # all the options given for its cells

    @property
    def design(self) -> Design:
        if self.formula_design is not None:
            return from_json(self.formula_design)
        return polynomial(tuple(self.features), self.target, self.options.degree)

    @property
    def terms(self) -> Terms:
        return self.design.terms

    @property
    def columns(self) -> int:
        """How many coefficients there are, beside the intercept."""
        return len(self.terms.columns)

    @property
    def parameters(self) -> int:
        return self.columns + self.options.fit_intercept

    @property
    def is_robust(self) -> bool:
        return self.options.standard_errors != "classical"

    @property
    def is_clustered(self) -> bool:
        return self.options.standard_errors == "cluster"

    @property
    def has_path(self) -> bool:
        """Whether the model keeps the solution at each penalty that was tried."""
        return self.kind == "fit" and self.options.searches

    @property
    def model_width(self) -> int:
        """Room for each input or each column, and for y; and for a row of any path."""
        for_path = history_width(self.columns) * self.has_path
        return max(self.parameters + 1, len(self.features) + 1, for_path)

    @property
    def result_dtype(self) -> np.dtype[Any]:
        return result_dtype(self.columns, len(self.terms.categories))

    @property
    def model_dtype(self) -> np.dtype[Any]:
        return model_dtype(self.parameters, self.model_width, self.is_robust, self.has_path)

    @property
    def column_names(self) -> list[str]:
        return self.design.column_names

    @property
    def units(self) -> dict[str, str]:
        """What each column counts, if it was not sent as plain numbers."""
        dated = dict.fromkeys(self.dates, "days since 1970-01-01")
        units = dated | dict.fromkeys(self.durations, "days")
        unseen = self.design.calendar_only if units else ()
        return {name: unit for name, unit in units.items() if name not in unseen}

    @property
    def inputs(self) -> int:
        """How many values a stored row has: the features, y, any weight, and any cluster's code."""
        return len(self.features) + 1 + self.weighted + self.is_clustered

    @property
    def block_rows(self) -> int:
        """The most rows in a block that Redis holds. This is part of the stored format."""
        return _BLOCK_VALUES // self.inputs // TILE * TILE

    @property
    def storage_block_rows(self) -> int:
        """The same for one that is read from storage. Larger blocks mean fewer commits to sync."""
        return 2 * self.block_rows


@dataclass(frozen=True, slots=True)
class Labels:
    """What a chunk's datasets are called, and what screening found. Errors are by position."""

    keys: list[str]
    rows_dropped: list[int]
    errors: dict[str, dict[str, str]]
    # Also by position: how many of the rows were dropped for each transform that was undefined.
    undefined: dict[str, dict[str, int]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Delivery:
    """How a job's webhook stands."""

    status: str | None  # pending, delivered or dropped. None if that was not recorded
    attempts: int


@dataclass(frozen=True, slots=True)
class Job:
    """A job as it stood when read. Times are in milliseconds since 1970."""

    id: str
    spec: Spec
    status: str
    sequence: int
    chunks: int
    created_at: int
    started_at: int | None
    finished_at: int | None
    expires_at: int | None
    counts: dict[str, int]  # of datasets: total, succeeded, failed, usable, and each stop reason
    progress: dict[str, Any]  # a single fit's, as of its last checkpoint
    labels: Labels | None  # a single fit's, once it has ended
    result: Records | None = field(compare=False)  # and its one record
    ttl: int  # seconds for which it is kept, or 0 for ever
    webhook: Delivery | None
    error: dict[str, str] | None = None  # why its rows could not be prepared

    @property
    def has_ended(self) -> bool:
        return self.status in FINAL_STATUSES
