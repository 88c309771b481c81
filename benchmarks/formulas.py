"""Formulas, from the upload to the downloaded results, beside what a caller could run itself."""

import io

import numpy as np
import pandas as pd
import polars as pl
import polars_ds
import pyfixest

from benchmarks.calls import Link
from benchmarks.inputs import written
from benchmarks.races import COLUMNS, near, race
from pente.media import PARQUET
from tests.servers import Server

__all__ = ["COLUMNS", "rows"]

STORES, WEEKS = 4, 104
ELASTICITY = {
    "formula": "log(units) ~ log(price) + promo + C(store) + C(month(week))",
    "group_by": "sku",
}
CHECKS = {"standard_errors": "hc3", "holdout": 0.1}
PANEL = {"formula": f"y ~ {' + '.join(f'x{j}' for j in range(10))} + C(region)", "cluster": "firm"}


def sales(products: int) -> pl.DataFrame:
    """Each product's weeks in order, with a row for each store."""
    random, each = np.random.default_rng(0), STORES * WEEKS
    product, row = np.divmod(np.arange(products * each), each)
    price, promo = random.uniform(1, 9, len(row)).round(2), random.random(len(row)) < 0.2
    demand = 7 - 1.3 * np.log(price) + 0.4 * promo + random.normal(0, 0.2, len(row))
    return pl.DataFrame(
        {
            "sku": "sku-" + pl.Series(product).cast(pl.String),
            "store": pl.Series(["Bath", "Hull", "Leeds", "York"]).gather(row % STORES),
            "week": np.datetime64("2023-01-02") + 7 * (row // STORES),
            "price": price,
            "promo": promo,
            "units": np.exp(demand).round().astype(int),
        }
    )


def panel(height: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    x, region = random.normal(size=(10, height)), random.integers(0, 100, height)
    firm = random.integers(0, 1000, height)
    noise = random.normal(size=height) + random.normal(size=1000)[firm]
    y = random.normal(size=10) @ x + random.normal(size=100)[region] + noise
    names = "region-" + pl.Series(region).cast(pl.String)
    numbers = {f"x{j}": column for j, column in enumerate(x)}
    return pl.DataFrame(numbers | {"region": names, "firm": firm, "y": y})


def elasticities(link, checks, products=2000, rounds=21):
    """With `checks`, the peer does less: it does not score the rows that it holds out, and its
    errors are classical, as polars-ds 0.13 fails on HC3 within a group_by."""
    body = written(sales(products).write_parquet)

    def report():
        table = pl.read_parquet(body).with_columns(
            pl.col("units", "price").log(),
            pl.col("promo").cast(float),
            month=pl.col("week").dt.month(),
        )
        if checks:
            table = table.filter((pl.int_range(pl.len()) < (0.9 * pl.len()).floor()).over("sku"))
        table = table.to_dummies(["store", "month"], drop_first=True).drop("week")
        features = [name for name in table.columns if name not in ("sku", "units")]
        fit = polars_ds.lin_reg_report(*features, target="units", add_bias=True)
        return table.group_by("sku").agg(fit.alias("fit"))

    def first_price(table):
        [fit] = table.filter(sku="sku-0")["fit"].to_list()
        return next(row["beta"] for row in fit if row["features"] == "price")

    def ours():
        job = link.submit("/v1/batches", body, PARQUET, **ELASTICITY, **checks)
        return pl.read_parquet(link.get(f"/v1/jobs/{job['id']}/results", format="parquet"))

    def is_right(table):
        found = table["coef_log(price)"][0]
        return table["usable"].sum() == products and is_near(found) and link.tidy()

    is_near = near(first_price(report()), 1e-8)
    theirs = report, lambda table: is_near(first_price(table))
    work = f"{products:,} products of {STORES * WEEKS} rows, 16 coefficients"
    work, bounds = ("the same, with HC3 and a hold-out", (0, 0)) if checks else (work, (1.5, 3))
    return race(work, (ours, is_right), "Polars and polars-ds", theirs, *bounds, rounds=rounds)


def clustered(link, height=1_000_000, rounds=5):
    body = written(panel(height).write_parquet)

    def absorbed():
        """The category as a fixed effect, which is its fastest way, and gives no coefficients."""
        formula, table = PANEL["formula"].replace("+ C(region)", "| region"), io.BytesIO(body)
        fit = pyfixest.feols(formula, pd.read_parquet(table), vcov={"CRV1": "firm"})
        return fit.coef()["x0"], fit.se()["x0"]

    def is_right(result):
        found = result["coefficients"][0], result["statistics"]["coefficients"][0]["standard_error"]
        return result["usable"] and is_near(found) and link.tidy()

    is_near = near(absorbed(), 1e-8)
    ours = lambda: link.submit("/v1/fits", body, PARQUET, **PANEL)["result"], is_right
    work = f"{height:,} rows of 10 numbers and a 100-level category, clustered"
    return race(work, ours, "pyfixest `feols`", (absorbed, is_near), 1, 2, rounds=rounds)


def arrays(server, height=1_000_000, width=20, rounds=5):
    """The client writes arrays as Parquet itself, which should cost a caller nothing more."""
    x = np.random.default_rng(0).normal(size=(height, width))
    y, file = x.sum(axis=1) + x[:, 0] ** 2, server.folder / "arrays.parquet"
    with server.client() as client:

        def by_file():
            pl.DataFrame(x).with_columns(y=y).write_parquet(file, compression="snappy")
            return client.fit_file(file, x="*", y="y")

        def is_right(job):
            client.delete(job)
            return job["result"]["usable"] and near(1, 0.01)(job["result"]["coefficients"])

        ours, theirs = (lambda: client.fit(x, y), is_right), (by_file, is_right)
        work = f"`Client.fit` on arrays of {height:,} x {width}"
        return race(work, ours, "writing their Parquet file for Pente", theirs, 1, 1, rounds=rounds)


def rows():
    with Server() as server:
        yield elasticities(Link(server.port), {})
        yield elasticities(Link(server.port), CHECKS)
        yield clustered(Link(server.port))
        yield arrays(server)
