"""How time and peak memory grow at ten times the size. Each size gets a new server."""

import numpy as np

from benchmarks import inputs
from benchmarks.calls import JSON, Link
from benchmarks.memory import PARTS, peak_megabytes
from benchmarks.timing import Row, duration, medians
from pente.media import CSV, PARQUET
from tests.servers import Server

COLUMNS = ("work", "time", "growth", "API MB", "worker MB", "Redis MB")
_MOST = 12

_CASES = (
    ("{:,} datasets of 100 rows, CSV", 10_000, inputs.groups, CSV),
    ("{:,} datasets of 100 rows, JSON", 10_000, inputs.groups, JSON),
    ("{:,} datasets of 3 rows, Parquet", 100_000, lambda n: inputs.make([3] * n), PARQUET),
    ("{:,} rows of 3 features, Parquet", 1_000_000, lambda n: inputs.make(n, 3), PARQUET),
)


def measure(data, media_type):
    body = {CSV: data.csv, JSON: data.json, PARQUET: data.parquet}[media_type]()
    with Server() as server:
        link, slopes = Link(server.port), data.least_squares()

        def work():
            if len(data) == 1:
                return link.fit(body, media_type)["coefficients"]
            return link.batch(body, media_type).select("^coef_.*$").row(-1)

        [seconds] = medians(
            (work, lambda found: np.allclose(found, slopes) and link.tidy()), rounds=3
        )
        return np.array([seconds, *(peak_megabytes(server, part) for part in PARTS)])


def rows():
    for title, size, make, media_type in _CASES:
        small, large = (measure(make(n), media_type) for n in (size, 10 * size))
        for n, found in ((size, small), (10 * size, large)):
            growth = f"{found[0] / small[0]:.1f}x" if found is large else ""
            memory = (f"{peak:,.0f}" for peak in found[1:])
            holds = bool((found <= _MOST * small).all())
            yield Row((title.format(n), duration(found[0]), growth, *memory), holds)
