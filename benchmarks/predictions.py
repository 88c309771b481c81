"""A million predictions from a table, from the upload to the last byte of the answer."""

import io
from functools import partial

import numpy as np
import polars as pl

from benchmarks.memory import peak_megabytes
from benchmarks.promises import COLUMNS, within
from benchmarks.timing import Row, medians
from tests.servers import Server

__all__ = ["COLUMNS", "rows"]

FORMULA = "log(units) ~ log(price) + promo + C(store) + C(month(week))"
ROWS, PRODUCTS, STORED_PARTS = 1_000_000, 2000, 10
SECONDS, MEGABYTES = 2, 800


def sales(count, products, seed):
    """In no order, so that each product's rows are spread over the whole table."""
    random = np.random.default_rng(seed)
    price, store = random.uniform(2, 9, count).round(2), random.integers(0, 4, count)
    return pl.DataFrame(
        {
            "sku": "sku-" + pl.Series(random.integers(0, products, count)).cast(pl.String),
            "store": pl.Series(["Bath", "Hull", "Leeds", "York"]).gather(store),
            "week": pl.Series(20094 + 7 * random.integers(0, 104, count)).cast(pl.Date),
            "price": price,
            "promo": random.integers(0, 2, count),
            "units": np.exp(6 - 1.5 * np.log(price) + store / 4 + random.normal(0, 0.1, count)),
        }
    )


def predicted(client, job, table, form):
    client.save_predictions(job, table, answer := io.BytesIO(), form)
    return answer


def is_right(new, form, answer):
    """The data's noise is 10%, so each prediction is near the units that were drawn for its row."""
    read = pl.read_csv if form == "csv" else pl.read_parquet
    found = read(answer.getvalue(), columns=["prediction"])["prediction"]
    errors = (found / pl.concat([new["units"]] * (len(found) // len(new)))).log()
    return errors.count() >= len(new) and not errors.has_nulls() and errors.std() < 0.12


def rows(count=ROWS, products=PRODUCTS):
    fitted, new = sales(416 * products, products, 0), sales(count, products, 1)
    with Server(api_processes=1) as server, server.client() as client:
        jobs = {
            "one model": client.fit_table(fitted, FORMULA, standard_errors="hc3"),
            f"{products:,} models": client.fit_table(
                fitted, FORMULA, group_by="sku", standard_errors="hc3"
            ),
        }
        files = {form: server.folder / f"new.{form}" for form in ("parquet", "csv")}
        new.drop("units").write_parquet(files["parquet"])
        new.drop("units").write_csv(files["csv"])
        stored = client.upload(files["parquet"])
        sources = [("Parquet", files["parquet"], "parquet"), ("CSV", files["csv"], "csv")]
        for name, job in jobs.items():
            for source, table, form in (*sources, ("a stored dataset", stored, "parquet")):
                work = partial(predicted, client, job, table, form)
                [seconds] = medians((work, partial(is_right, new, form)), rounds=3)
                yield within(f"{count:,} predictions from {source}, by {name}", seconds, SECONDS)
        yield _memory(server, "the API's peak memory, through all of those and the fits")
        for _ in range(STORED_PARTS - 1):
            client.append(stored, files["parquet"])
        assert is_right(new, "parquet", predicted(client, job, stored, "parquet"))
        yield _memory(server, f"the same, after {count * STORED_PARTS:,} from a stored dataset")


def _memory(server, what):
    peak = peak_megabytes(server, "api")
    return Row((what, f"{peak} MB", f"{MEGABYTES} MB"), peak < MEGABYTES)
