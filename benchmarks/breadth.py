"""Every method, option, format and interface, on shapes that nothing was tuned to."""

import gzip
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import orjson
import polars as pl

from benchmarks import inputs
from benchmarks.calls import JSON, Link
from benchmarks.timing import Row, duration, medians, timed
from pente.media import CSV, PARQUET, TSV, XLSX
from pente.model.datasets import Datasets
from pente.model.jobs import Spec
from pente.options import METHODS, Options
from pente.settings import Settings
from pente.store.catalog import Catalog
from pente.store.connection import Connection
from tests.servers import PENTE, Server, until

COLUMNS = ("work", "time")


def row(title, work, is_right, rounds=3):
    return Row((title, duration(medians((work, is_right), rounds=rounds)[0])))


def fit(link, title, body, media_type=JSON, rounds=3, **more):
    def is_right(result):
        return result["comparison"]["agrees"] and link.tidy()

    return row(title, lambda: link.fit(body, media_type, **more), is_right, rounds)


def batch(link, title, body, media_type=PARQUET, **more):
    def is_right(table):
        return table["agrees"].all(ignore_nulls=False) and link.tidy()

    return row(title, lambda: link.batch(body, media_type, **more), is_right)


def methods_and_options(link):
    small, many = inputs.make(200, 3), inputs.groups(10_000, 3)
    yield fit(link, "200 x 3 as JSON", small.json(), rounds=100)
    idle = [time.sleep(0.5) or timed(lambda: link.fit(small.json())["usable"]) for _ in range(9)]
    yield Row(("the same, on a server that has been idle", duration(np.median(idle))))
    body = many.parquet()
    for method in METHODS:
        yield batch(link, f"10,000 x 100 x 3 as Parquet, `{method}`", body, method=method)
    for option in ({"standardize": False}, {"l2": 0.1}, {"fit_intercept": False}, {"degree": 4}):
        [(name, value)] = option.items()
        yield batch(link, f"the same, `{name}={str(value).lower()}`", body, **option)
    holed = pl.when(pl.int_range(pl.len()) % 50 > 0).then("y").alias("y")
    frame = many.frame().with_columns(holed, w=1 + pl.col("x0").abs())
    yield batch(
        link, "the same, with weights and gaps", inputs.written(frame.write_parquet), weights="w"
    )


def shapes(link):
    for rows, features in ((300_000, 3), (100_000, 50), (10_000, 500), (100, 500)):
        yield fit(
            link,
            f"{rows:,} x {features} as Parquet",
            inputs.make(rows, features).parquet(),
            PARQUET,
        )
    data = inputs.make(100_000, 50)
    data.x[1] = data.x[0] + 1e-8 * data.x[1]
    yield fit(link, "100,000 x 50, nearly collinear", data.parquet(), PARQUET)
    uneven = np.minimum(np.random.default_rng(0).zipf(1.6, 3000), 200_000)
    title = f"3,000 datasets of 1 to {uneven.max():,} rows, {uneven.sum():,} in all"
    yield batch(link, title, inputs.make(uneven, 2).parquet())
    yield batch(link, "500 datasets of 200 x 50", inputs.make([200] * 500, 50).parquet())


def input_formats(link):
    data = inputs.groups(2000, 2)
    frame, title = data.frame(), "2,000 x 100 x 2 as "
    days = (pl.col("x0") * 1000).cast(pl.Int32).cast(pl.Date).dt.to_string("%d/%m/%Y")
    gaps = pl.when(pl.int_range(pl.len()) % 50 != 49).then("y").alias("y")
    for name, body, media_type in (
        ("JSON", data.json(), JSON),
        ("Parquet", data.parquet(), PARQUET),
        ("CSV", data.csv(), CSV),
        ("TSV", inputs.written(frame.write_csv, separator="\t"), TSV),
        (
            "CSV, rows shuffled",
            inputs.written(frame.sample(fraction=1, shuffle=True, seed=0).write_csv),
            CSV,
        ),
        ("CSV with `NA`", inputs.written(frame.with_columns(gaps).write_csv, null_value="NA"), CSV),
        (
            "CSV with decimal commas",
            inputs.written(frame.write_csv, separator=";", decimal_comma=True),
            CSV,
        ),
        ("CSV with day-first dates", inputs.written(frame.with_columns(days).write_csv), CSV),
        ("xlsx", inputs.written(frame.write_excel), XLSX),
    ):
        yield batch(link, title + name, body, media_type)
    zipped = {"Content-Encoding": "gzip"}
    yield batch(link, title + "gzipped CSV", gzip.compress(data.csv(), 1), CSV, headers=zipped)


def outputs(link):
    def reading(title, path, expected, **query):
        return row(title, lambda: link.get(path, **query), lambda body: expected in body)

    columns = {"y": "y", "group_by": "g"}
    job_id = link.submit("/v1/batches", inputs.make([10] * 100_000).parquet(), PARQUET, **columns)[
        "id"
    ]
    path, last = f"/v1/jobs/{job_id}", "item-99999"
    for form, expected in (("parquet", b"PAR1"), ("csv", b"item-99999"), ("jsonl", b"item-99999")):
        yield reading(f"100,000 results as `{form}`", f"{path}/results", expected, format=form)
    yield reading("a page of 1,000 of them", f"{path}/results", b"item-50999", cursor=50_000)
    yield reading("the last of them, by key", f"{path}/results", b"item-99999", key=last)
    yield reading("its plot", f"{path}/plot.svg", b"</svg>", key=last)
    yield reading("that batch's page", f"/jobs/{job_id}", b"1 to 100 of 100,000")
    own = {"items": [{"key": f"item-{n}", "x": [n]} for n in range(100_000)]}
    for title, body in (("one `x` for all", {"x": [1]}), ("an `x` for each", own)):
        yield row(
            f"a prediction from each of them, {title}",
            partial(link.send, "POST", f"{path}/predict", orjson.dumps(body)),
            lambda reply: reply.count(b'"error":null') == 100_000,
        )
    job_id = link.submit("/v1/fits", inputs.make(1000).json(learning_rate=1e-5))["id"]
    yield reading("a full history", f"/v1/jobs/{job_id}/history", b'"iteration":100000')
    yield reading("a fit's page, with its replay", f"/jobs/{job_id}", b"Replay")
    link.tidy()


def client_and_command(server):
    small, large = inputs.make(200, 3), inputs.make(200_000, 5)
    with server.client() as client, tempfile.TemporaryDirectory() as folder:
        for title, data, rounds in (("200 x 3", small, 100), ("200,000 x 5", large, 3)):
            yield row(
                f"`Client.fit` on {title} arrays",
                lambda data=data: client.fit(data.x.T, data.y),
                lambda job: job["result"]["usable"],
                rounds,
            )
        path = Path(folder, "data.csv")
        command = [PENTE, "fit", path, "-x", "*", "-y", "y", "--url", server.url]
        for title, data, more in (
            ("200 x 3", small, []),
            (
                "10,000 x 100 rows, saved as Parquet",
                inputs.groups(10_000),
                ["--group-by=g", "-o", f"{path}.parquet"],
            ),
        ):
            path.write_bytes(data.csv())
            yield row(
                f"`pente fit` on {title}",
                lambda more=more: subprocess.check_output(command + more),
                lambda out: b"sable" in out,
            )


def long_list(server, link):
    catalog = Catalog(Connection(server.redis_url, 30), Settings(), "anyone")
    spec, columns = Spec("fit", Options(), ["x"], weighted=False), [np.arange(3.0), np.ones(3)]
    for _ in range(100_000):
        job = catalog.submit(spec, Datasets(columns, np.array([0, 3]), ["0"], np.zeros(1, int)))
    unfinished = ("queued", "running")
    until(lambda: not any(catalog.page(status, None, 1)[0] for status in unfinished), 300)
    for title, path, query in (
        ("50 of 100,000 stored jobs", "/v1/jobs", {}),
        (
            "the same, from the middle, by status",
            "/v1/jobs",
            {"status": "succeeded", "cursor": job.sequence - 50_000},
        ),
        ("the jobs page", "/", {}),
    ):
        yield row(
            title,
            lambda path=path, query=query: link.get(path, **query),
            lambda body: body.count(b"usable") >= 50,
            20,
        )
    yield Row(("`pente serve` until ready, with those jobs on disk", duration(restart(server))))


def restart(server):
    server.stop()
    return timed(lambda: server.launch() or server.is_ready())


def rows():
    with Server() as server:
        yield Row(("`pente serve` until ready", duration(restart(server))))
        link = Link(server.port)
        for group in (methods_and_options, shapes, input_formats, outputs):
            yield from group(link)
        yield from client_and_command(server)
        yield from long_list(server, Link(server.port))
    with Server() as server:
        server.environment["XDG_CACHE_HOME"] = str(server.folder / "cache")
        yield Row(("the first `pente serve` ever, until ready", duration(restart(server))))
