"""The numerics on arrays in this process, for tests of thousands of fits or of their insides."""

import numpy as np

from pente.model.jobs import Spec
from pente.options import Options
from pente.results.documents import result_documents
from worker.descent.run import Work, run_slice


def work(x, y, offsets=None, block_rows=10**9, weights=None, **options):
    x = np.reshape(np.array(x, float), (len(y), -1))
    rows = np.vstack([x.T, y, *([] if weights is None else [weights])])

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
