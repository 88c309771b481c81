"""Formulas, robust errors, penalties and predictions through each interface, small and large."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.formulas import sales
from benchmarks.inputs import written
from benchmarks.timing import Row, duration, medians
from pente.media import PARQUET
from tests.servers import PENTE, Server

COLUMNS = ("work", "API, from Parquet", "client, from a frame", "command, from CSV")

FORMULA = "log(units) ~ log(price) * C(store) + promo + season(week, 365.25, 2)"
OPTIONS = (
    {},
    {"standard_errors": "hac", "holdout": 0.2},
    {"cluster": "week"},
    {"l1": 0.01},
    {"l1": "auto"},
    {"l2": "auto"},
    {"bounds": "* <= 0"},
    {"objective": "huber"},
)
SHAPES = (
    ("416 rows", 1, {}),
    ("416,000 rows", 1000, {}),
    ("1,000 x 416", 1000, {"group_by": "sku"}),
)


def row(title, *works):
    seconds = medians(*((work, bool) for work in works), rounds=3, pause=0.05)
    return Row((title, *map(duration, seconds)))


def at_one_size(server, client, folder, title, frame, grouping):
    body, path, answer = written(frame.write_parquet), folder / "table.csv", folder / "out.parquet"
    frame.write_csv(path)

    def command(*words, **options):
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        done = subprocess.run([PENTE, *words, *flags, "--url", server.url], capture_output=True)
        return done.returncode == 0

    def through_api(**asked):
        job = server.upload(body, PARQUET, **asked).json
        table = server.get(f"/v1/jobs/{job['id']}/results", format="parquet").body
        return pl.read_parquet(table)["usable"].all()

    def through_client(**asked):
        return client.results_table(client.fit_table(frame, **asked))["usable"].all()

    for options in OPTIONS:
        named = "".join(f", `{name}={value}`" for name, value in options.items())
        ways = through_api, through_client, partial(command, "fit", path, "-o", answer)
        asked = {"formula": FORMULA, **grouping, **options, "ttl": 60}
        yield row(title + named, *(partial(way, **asked) for way in ways))
    job, as_parquet = client.fit_table(frame, FORMULA, **grouping), {"Content-Type": PARQUET}
    call = partial(server.call, "POST", body=body, headers=as_parquet)
    yield row(
        f"{title}, predictions",
        lambda: call(f"/v1/jobs/{job['id']}/predict", format="parquet").status == 200,
        lambda: client.predict_table(job, frame)["prediction"].count() == len(frame),
        lambda: command("predict", job["id"], path, "-o", answer),
    )
    if not grouping:
        yield row(
            f"{title}, stored as a dataset",
            lambda: call("/v1/datasets").json["rows"] == len(frame),
            lambda: client.upload(frame)["rows"] == len(frame),
            lambda: command("upload", path),
        )


def rows():
    with Server() as server, server.client() as client, tempfile.TemporaryDirectory() as folder:
        for title, products, grouping in SHAPES:
            yield from at_one_size(server, client, Path(folder), title, sales(products), grouping)
