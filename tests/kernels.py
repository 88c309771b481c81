"""The numerics on arrays in this process, for tests of thousands of fits or of their insides."""

from dataclasses import replace

import numpy as np

from pente.model.jobs import Spec
from pente.options import Options
from pente.results.documents import result_documents
from tests.samples import noisy
from worker.descent import run
from worker.descent.run import Work, read_segments, run_slice


def work(x, y, offsets=None, block_rows=10**9, weights=None, clusters=None, **options):
    x = np.reshape(np.array(x, float), (len(y), -1))
    clusters = clusters if options.get("standard_errors") == "cluster" else None
    rows = np.vstack([x.T, y, *(column for column in (weights, clusters) if column is not None)])

    def read_block(row):
        first = row // block_rows * block_rows
        return rows[:, first : first + block_rows].copy(), first

    offsets = np.array(offsets or [0, len(y)])
    names = [f"x{j + 1}" for j in range(x.shape[1])]
    kind = "fit" if len(offsets) == 2 else "batch"
    return Work(Spec(kind, Options(**options), names, weights is not None), offsets, read_block)


def fit(x, y, **request):
    """The result as the API gives it but with NaN for null, and the stored summary."""
    asked = work(x, y, **request)
    results = run_slice(asked).results
    return result_documents(results, [0], asked.spec)[0], results["summary"][0]


def outcome(*slices):
    parts = ("results", "models", "history")
    return [b"".join(getattr(done, part).tobytes() for done in slices) for part in parts]


def spoil(record):
    for name in record.dtype.names:
        field = record[name]
        if field.dtype.names:
            spoil(field)
        else:
            field[(slice(16),) * field.ndim] = np.nan if field.dtype.kind == "f" else 3


def in_many_slices(asked, seconds=0):
    """Between slices the state is spoilt, as another job on another worker would leave it."""
    slices = [run_slice(asked, seconds=seconds)]
    while slices[-1].checkpoint:
        spoil(run._memory.array)
        run_slice(work(*noisy(20, 12, seed=len(slices)), degree=2))
        slices.append(run_slice(asked, slices[-1].checkpoint, seconds))
    return slices


def shared_out(asked):
    """Segments are read in pairs, last to first, each pair from a spoilt state."""
    asked = replace(asked, may_share=True)
    slices = [run_slice(asked)]
    while checkpoint := slices[-1].checkpoint:
        sums, segments = [], slices[-1].segments
        for first in reversed(range(0, len(segments), 2)):
            spoil(run._memory.array)
            sums[:0] = read_segments(asked, checkpoint, segments[first : first + 2]).values()
        spoil(run._memory.array)
        slices.append(run_slice(asked, checkpoint, sums=sums))
    assert len(slices) > 3
    return slices
