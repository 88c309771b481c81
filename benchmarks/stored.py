"""Stored datasets: beside peers, on two workers, and at hundreds of millions of rows.

`python -m benchmarks.stored --scale 0.1` is a trial at a tenth of the size.
"""

import tempfile
import time
from pathlib import Path

import click
import duckdb
import numpy as np
import orjson
import polars as pl
import polars_ds

from benchmarks import inputs
from benchmarks.calls import Link
from benchmarks.memory import PARTS, own_peaks
from benchmarks.races import COLUMNS, near, race
from benchmarks.timing import Row, duration, medians
from pente.media import CSV, PARQUET
from tests.servers import Server, until

__all__ = ["COLUMNS", "rows"]

_PART_ROWS = 5_000_000
_MOST_MEGABYTES = {"api": 800, "worker": 800, "redis": 100}
_MOST_GROWTH = 12
# A virtual machine's host takes freed memory back within seconds, and it is slow to touch again.
# With no rest, a short run would find the pages of the last long one, which no long run can.
_REST_SECONDS = 25


def store(link, body, media_type, to=None) -> str:
    path = "/v1/datasets" if to is None else f"/v1/datasets/{to}/rows"
    return orjson.loads(link.send("POST", path, body, media_type))["id"]


def request(dataset, **options) -> bytes:
    return orjson.dumps({"dataset": dataset, "x": "*", "y": "y", **options})


def one_large_dataset(link, folder, height):
    data = inputs.make(height, 20)
    body, frame, is_near = data.parquet(), data.frame(), near(data.least_squares())
    path, uploaded = folder / "tall.parquet", []
    path.write_bytes(body)
    report = polars_ds.lin_reg_report(*frame.columns[:-1], target="y", add_bias=True)

    def peer(read):
        return lambda: read().select(report), lambda t: is_near(t.to_series().struct["beta"][:-1])

    def is_right(result):
        while uploaded:
            link.send("DELETE", f"/v1/datasets/{uploaded.pop()}")
        return result["usable"] and is_near(result["coefficients"]) and link.tidy()

    def upload_and_fit():
        uploaded.append(store(link, body, PARQUET))
        return link.fit(request(uploaded[-1]))

    asked, from_file = request(store(link, body, PARQUET)), peer(lambda: pl.read_parquet(path))
    name, stored = "polars-ds `lin_reg_report`", (lambda: link.fit(asked), is_right)
    work = f"{height:,} x 20, stored"
    yield race(work, stored, f"{name} from the Parquet file", from_file, 2, 4)
    yield race(work, stored, f"{name} on a frame in memory", peer(lambda: frame), 0, 0)
    for work, ours in (
        ("the same, uploaded as a dataset and fitted", upload_and_fit),
        ("the same, sent to `/v1/fits`", lambda: link.fit(body, PARQUET)),
    ):
        yield race(work, (ours, is_right), f"{name} from the Parquet file", from_file, 0.5, 1)


def many_datasets(link, folder, count):
    data, path = inputs.groups(count), folder / "groups.csv"
    body, frame, is_near = data.csv(), data.frame(), near(data.least_squares())
    path.write_bytes(body)
    database, last = duckdb.connect(), frame["g"][-1]
    database.execute(f"CREATE TABLE held AS FROM read_csv('{path}')")

    def peer(table):
        found = inputs.SLOPES_BY_GROUP.format(table)
        return lambda: database.sql(found).pl(), lambda t: is_near(t.filter(g=last).item(0, 1))

    def is_right(table):
        return table["usable"].sum() == count and is_near(table["coef_x0"][-1]) and link.tidy()

    asked = request(store(link, body, CSV), group_by="g")
    work, ours = f"{count:,} x 100 rows, stored, to Parquet", (lambda: link.batch(asked), is_right)
    yield race(work, ours, "DuckDB from the CSV file", peer(f"read_csv('{path}')"), 2, 4)
    yield race(work, ours, "DuckDB on a table in memory", peer("held"), 0, 0)


def two_workers(height):
    """One and then two workers of one slot each. Results must not differ by a bit."""
    data, results = inputs.make(height, 150), []
    with Server(worker_concurrency=1) as server:
        link = Link(server.port)
        asked = request(store(link, data.parquet(), PARQUET))

        def is_right(result):
            results.append(result)
            return result["usable"] and result == results[0] and link.tidy()

        def with_slots(slots):
            until(lambda: b"\npente_worker_slots %d" % slots in link.get("/metrics"), 120)
            return medians((lambda: link.fit(asked), is_right), rounds=3)[0]

        times = []
        for _ in range(5):  # in turns, as the machine's speed drifts
            times.append([with_slots(1)])
            with server.another_worker():
                times[-1].append(with_slots(2))
    alone, together = np.median(times, axis=0)
    assert near(data.least_squares())(results[0]["coefficients"])
    work, ratio = f"{height:,} x 150, stored, on two workers, same bits", alone / together
    times = (duration(together), "one worker", duration(alone))
    return Row((work, *times, f"{ratio:.2f}x", "1.7x", "2x"), ratio >= 1.7)


def append_and_fit(data, body, parts):
    """The seconds for all of it and for the fit, and each part's peak of its own memory."""
    time.sleep(_REST_SECONDS)
    with Server() as server, own_peaks(server) as peaks:
        link, dataset, started = Link(server.port), None, time.perf_counter()
        for _ in range(parts):
            dataset = store(link, body, PARQUET, dataset)
        stored = time.perf_counter()
        job = link.submit("/v1/fits", request(dataset))
        while not job["finished_at"]:
            job = server.job(job["id"], wait=60)
        ended = time.perf_counter()
    result = job["result"]
    assert result["usable"] and result["rows"] == parts * len(data.y)
    assert np.allclose(result["coefficients"], data.least_squares(), rtol=1e-9)
    return ended - started, ended - stored, peaks


def very_long(part_rows):
    """The same part is appended again and again, so that its own solution is the answer."""
    data = inputs.make(part_rows, 3)
    body = data.parquet()
    runs = [append_and_fit(data, body, parts) for parts in (4, 40) * 3]
    (tenth, _), (whole, fit) = (np.median([run[:2] for run in runs[n::2]], axis=0) for n in (0, 1))
    peaks = {part: max(run[2][part] for run in runs) for part in PARTS}
    work = f"{40 * part_rows:,} x 3, appended in 40 parts and fitted (the fit: {duration(fit)})"
    times, limit = (duration(whole), "a tenth of it", duration(tenth)), f"at most {_MOST_GROWTH}x"
    yield Row((work, *times, f"{whole / tenth:.1f}x", limit, ""), whole <= _MOST_GROWTH * tenth)
    for part in PARTS:
        most = _MOST_MEGABYTES[part]
        cells = (f"peak memory, {part}", f"{peaks[part]} MB", "", "", "", f"under {most} MB", "")
        yield Row(cells, peaks[part] < most)


def rows(scale=1.0):
    with Server() as server, tempfile.TemporaryDirectory() as folder:
        yield from one_large_dataset(Link(server.port), Path(folder), int(scale * 1_000_000))
        yield from many_datasets(Link(server.port), Path(folder), int(scale * 10_000))
    yield two_workers(int(scale * 1_000_000))
    yield from very_long(int(scale * _PART_ROWS))


@click.command()
@click.option("--scale", default=1.0, help="A factor for every number of rows.")
def main(scale):
    for row in rows(scale):
        print(" | ".join(row.cells) + " MISSED" * (not row.holds), flush=True)


if __name__ == "__main__":
    main()
