"""Pente beside the libraries that a caller could run in its own process instead."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import orjson
import polars as pl
import polars_ds
from sklearn.linear_model import LinearRegression, SGDRegressor
from threadpoolctl import ThreadpoolController

from benchmarks import inputs, noop
from benchmarks.calls import Link
from benchmarks.timing import Row, duration, medians
from pente.media import CSV, PARQUET
from pente.model.jobs import Spec
from pente.options import Options
from pente.settings import Settings
from tests.servers import Api, Server, free_port, until
from worker.descent.run import Work, run_slice

COLUMNS = ("work", "Pente", "peer", "peer's time", "ratio", "must reach", "goal")
_POOLS = ThreadpoolController()


def race(work, ours, peer, theirs, least, goal, **how):
    our_time, their_time = medians(ours, theirs, **how)
    ratio = their_time / our_time
    times = (duration(our_time), peer, duration(their_time))
    return Row((work, *times, f"{ratio:.2f}x", f"{least}x", f"{goal}x"), ratio >= least)


def near(expected, error=1e-9):
    return lambda found: np.allclose(found, expected, rtol=error, atol=error)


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
    work = "100 points, 10,000 steps, over HTTP"
    return race(work, ours, "NumPy loop", (loop, is_near), 6, 10, repeats=10)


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


def many_datasets(link):
    data = inputs.groups(10_000)
    csv, json, frame, is_near = data.csv(), data.json(), data.frame(), near(data.least_squares())
    last = pl.col("g") == frame["g"][-1]

    def is_right(table):
        return (
            table["usable"].sum() == len(data)
            and is_near(table.select("^coef_.*$").row(-1))
            and link.tidy()
        )

    def report():
        fit = polars_ds.lin_reg_report("x0", target="y", add_bias=True)
        return pl.read_csv(csv).group_by("g").agg(fit.alias("fit"))

    yield race(
        "10,000 x 100 rows, CSV up to Parquet down",
        (lambda: link.batch(csv, CSV), is_right),
        "polars-ds `lin_reg_report`",
        (report, lambda table: is_near(table.filter(last)["fit"][0][0]["beta"])),
        1,
        2,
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


def one_large_dataset(link):
    def peer(model, data, error):
        x = np.ascontiguousarray(data.x.T)
        return lambda: model.fit(x, data.y).coef_, near(data.least_squares(), error)

    tall, wide = inputs.make(1_000_000, 20), inputs.make(100_000, 200)
    body, is_near = tall.parquet(), near(tall.least_squares())
    ours = lambda: link.fit(body, PARQUET), lambda r: is_near(r["coefficients"]) and link.tidy()
    stochastic = peer(SGDRegressor(random_state=0), tall, 0.1)
    yield race("1M x 20, Parquet over HTTP", ours, "`SGDRegressor`", stochastic, 1, 2, rounds=5)
    for work, data, least in (("1M x 20", tall, 1.3), ("100,000 x 200", wide, 1)):
        direct = peer(LinearRegression(), data, 1e-9)
        yield race(f"{work}, core alone", core(data), "`LinearRegression`", direct, least, 2)


def rows():
    with Server() as server:
        yield small_fit(Link(server.port))
        yield throughput(server)
        yield from many_datasets(Link(server.port))
        yield from one_large_dataset(Link(server.port))
