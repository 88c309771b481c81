"""Pente beside the libraries that a caller could run in its own process instead."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import numpy as np
import orjson
import polars as pl
import polars_ds
from sklearn.linear_model import LinearRegression
from threadpoolctl import ThreadpoolController

from benchmarks import inputs, noop
from benchmarks.calls import Link
from benchmarks.races import COLUMNS, near, race
from pente.media import CSV
from pente.model.jobs import Spec
from pente.options import Options
from pente.settings import Settings
from tests.servers import Api, Server, free_port, until
from worker.descent.run import Work, run_slice

__all__ = ["COLUMNS", "rows"]

_POOLS = ThreadpoolController()


def core(data):
    """The numerics on arrays in memory, on one core, with every statistic and the comparison."""
    block = np.vstack([data.x, data.y])
    spec = Spec("batch", Options(), [f"x{j}" for j in range(len(data.x))], weighted=False)
    asked = Work(spec, data.offsets, lambda _row: (block, 0))
    is_near = near(data.least_squares())

    def is_right(results):
        return results["summary"]["usable"].all() and is_near(
            results["estimates"]["descent"][-1, :-1]
        )

    def work():
        with _POOLS.limit(limits=1, user_api="blas"):
            return run_slice(asked).results

    return work, is_right


def small_fit(link):
    random = np.random.default_rng(0)
    x = random.uniform(0, 10, 100)
    y = 2 * x + 1 + random.normal(size=100)
    body = {"x": x.tolist(), "y": y.tolist(), "learning_rate": 0.001, "max_iterations": 10_000}

    def loop():
        slope = intercept = 0.0
        for _ in range(10_000):
            residuals = y - (slope * x + intercept)
            slope += 0.001 * 2 / 100 * (residuals @ x)
            intercept += 0.001 * 2 / 100 * residuals.sum()
        return [slope]

    sent, is_near = orjson.dumps(body), near(loop())
    ours = (
        lambda: link.fit(sent),
        lambda r: r["iterations"] == 10_000 and is_near(r["coefficients"]),
    )
    contest = ours, "NumPy loop", (loop, is_near), 6, 12
    yield race("100 points, 10,000 steps", *contest, repeats=10)
    yield race("the same, after an idle spell", *contest, pause=1.0)


def throughput(server):
    body, clients, each = inputs.make(100).json(), 8, 150

    def crowd(port):
        def client(link):
            return [link.send("POST", "/v1/fits", body) for _ in range(each)]

        links = [Link(port) for _ in range(clients)]
        with ThreadPoolExecutor(clients) as pool:
            return [reply for replies in pool.map(client, links) for reply in replies]

    floor = Api(free_port())
    with noop.serving(server.redis_url, floor.port, Settings().api_processes):
        until(lambda: floor.answers("/"))
        ours = lambda: crowd(server.port), lambda got: all(b'"usable":true' in r for r in got)
        theirs = lambda: crowd(floor.port), lambda got: len(set(got)) == clients * each
        work = f"{clients * each:,} small fits from {clients} clients"
        return race(work, ours, "a no-op job on the same stack", theirs, 0.6, 0.9)


def many_datasets(link, folder):
    data = inputs.groups(10_000)
    csv, json, frame, is_near = data.csv(), data.json(), data.frame(), near(data.least_squares())
    last, path, database = pl.col("g") == frame["g"][-1], folder / "groups.csv", duckdb.connect()
    path.write_bytes(csv)
    query = inputs.SLOPES_BY_GROUP.format(f"read_csv('{path}')")

    def is_right(table):
        return (
            table["usable"].sum() == len(data)
            and is_near(table.select("^coef_.*$").row(-1))
            and link.tidy()
        )

    yield race(
        "10,000 x 100 rows, CSV up to Parquet down",
        (lambda: link.batch(csv, CSV), is_right),
        "DuckDB from the CSV file",
        (lambda: database.sql(query).pl(), lambda table: is_near(table.filter(last).item(0, 1))),
        0.9,
        1.5,
        rounds=15,
    )
    slopes = polars_ds.lin_reg("x0", target="y", add_bias=True).alias("fit")
    yield race(
        "the same, core alone",
        core(data),
        "polars-ds `lin_reg`",
        (lambda: frame.group_by("g").agg(slopes), lambda t: is_near(t.filter(last)["fit"][0][0])),
        2,
        4,
    )
    arrays = [(rows["x"][:, None], rows["y"]) for rows in data.datasets()]
    yield race(
        "the same as JSON, over HTTP",
        (lambda: link.batch(json), is_right),
        "`LinearRegression` loop",
        (lambda: [LinearRegression().fit(*xy).coef_ for xy in arrays][-1], is_near),
        5,
        10,
        rounds=5,
    )


def cores():
    for rows, features, least in ((1_000_000, 20, 1.3), (100_000, 200, 1)):
        data = inputs.make(rows, features)
        x, y, is_near = np.ascontiguousarray(data.x.T), data.y, near(data.least_squares())
        peer = lambda x=x, y=y: LinearRegression().fit(x, y).coef_, is_near
        work = f"{rows:,} x {features}, core alone"
        yield race(work, core(data), "`LinearRegression`", peer, least, 2)


def rows():
    with Server() as server, tempfile.TemporaryDirectory() as folder:
        yield from small_fit(Link(server.port))
        yield throughput(server)
        yield from many_datasets(Link(server.port), Path(folder))
    yield from cores()
