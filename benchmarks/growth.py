"""How time and peak memory grow at ten times the size. Each size has a server of its own."""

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


def trial(server, data, media_type):
    body = {CSV: data.csv, JSON: data.json, PARQUET: data.parquet}[media_type]()
    link, slopes = Link(server.port), data.least_squares()

    def work():
        if len(data) == 1:
            return link.fit(body, media_type)["coefficients"]
        return link.batch(body, media_type).select("^coef_.*$").row(-1)

    return work, lambda found: np.allclose(found, slopes) and link.tidy()


def rows():
    for title, size, make, media_type in _CASES:
        with Server() as first, Server() as second:
            servers = {size: first, 10 * size: second}
            times = medians(*(trial(s, make(n), media_type) for n, s in servers.items()), rounds=5)
            peaks = [[peak_megabytes(server, part) for part in PARTS] for server in (first, second)]
        small, large = np.column_stack([times, peaks])
        growth = f"{large[0] / small[0]:.1f}x"
        for n, found, ratio in ((size, small, ""), (10 * size, large, growth)):
            cells = (
                title.format(n),
                duration(found[0]),
                ratio,
                *(f"{mb:,.0f}" for mb in found[1:]),
            )
            yield Row(cells, bool((found <= _MOST * small).all()))
