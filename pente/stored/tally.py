"""What screening has found of each dataset, over all the pieces of a table so far."""

from collections import Counter, defaultdict

import numpy as np
import polars as pl

from pente.intake.screening import Fault, Sifted, judge
from pente.model.datasets import Datasets, offsets_of
from pente.model.jobs import Spec
from pente.model.layout import Floats, Integers
from pente.model.refusals import check_size
from pente.settings import Settings

_SENT, _DROPPED, _FITTED, _HELD_OUT = range(4)


class Tally:
    """Datasets are numbered in order of first appearance."""

    def __init__(self, spec: Spec, settings: Settings) -> None:
        self._spec, self._settings = spec, settings
        self._numbers: dict[str, int] = {}
        self._counts = np.zeros((0, 4), np.int64)
        self._faults: dict[int, Fault] = {}
        self._undefined: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self._clusters: defaultdict[int, dict[str, int]] = defaultdict(dict)

    def add(self, keys: list[str], offsets: Integers, sifted: Sifted) -> Integers:
        """Count a piece's rows, and return the number of each one's dataset."""
        known = self._numbers
        numbers = np.array([known.setdefault(key, len(known)) for key in keys])
        check_size(self._settings, datasets=len(known))
        self._counts = np.pad(self._counts, ((0, len(known) - len(self._counts)), (0, 0)))
        self._counts[numbers, _SENT] += np.diff(offsets)
        self._counts[numbers, _DROPPED] += sifted.dropped
        for place, fault in sifted.faults.items():
            self._faults.setdefault(int(numbers[place]), fault)
        for place, counts in sifted.undefined.items():
            self._undefined[int(numbers[place])].update(counts)
        return np.repeat(numbers, np.diff(offsets))

    def keep(self, numbers: Integers, is_held_out: Floats | None) -> Integers:
        """Count the rows that are kept, and return their slots: two for each dataset."""
        slots = 2 * numbers if is_held_out is None else 2 * numbers + (is_held_out == 1)
        found = np.bincount(slots, minlength=2 * len(self._counts))
        self._counts[:, _FITTED:] += found.reshape(-1, 2)
        return slots

    @property
    def slots(self) -> Integers:
        """How many rows each slot has."""
        return self._counts[:, _FITTED:].ravel()

    @property
    def has_fault(self) -> bool:
        return bool(self._faults)

    def cluster_codes(self, numbers: Integers, codes: Floats, spellings: pl.Series) -> Floats:
        """A piece's own codes as ones that count from 0 in each dataset, over all the pieces."""
        pairs, which = np.unique(numbers * len(spellings) + codes.astype(int), return_inverse=True)
        owners, own_codes = divmod(pairs, len(spellings))
        known = (self._clusters[owner] for owner in owners.tolist())
        named = zip(known, spellings.gather(own_codes), strict=True)
        return np.array([found.setdefault(name, len(found)) for found, name in named], float)[which]

    def datasets(self) -> Datasets:
        """All but their rows. For a single fit, a fault is raised."""
        counts = self._counts.copy()
        counts[list(self._faults), _FITTED:] = 0
        kept = counts[:, _FITTED:].sum(axis=1)
        held_out = counts[:, _HELD_OUT] if isinstance(self._spec.options.holdout, str) else None
        faults = judge(counts[:, _SENT], kept, held_out, self._faults, self._spec)
        counts[list(faults), _FITTED:] = 0
        return Datasets(
            [],
            offsets_of(counts[:, _FITTED:].sum(axis=1)),
            list(self._numbers),
            counts[:, _DROPPED].copy(),
            {number: {"code": f.code, "detail": f.detail} for number, f in sorted(faults.items())},
            held_out=held_out,
            undefined={number: dict(found) for number, found in self._undefined.items()},
        )
