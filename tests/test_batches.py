"""Batches, and their results in each format."""

import csv
import io

import numpy as np
import polars as pl
import pytest

from pente.media import PARQUET
from tests.samples import POINTS, codes, dataset, endless_batch, noisy
from tests.servers import until

TROUBLED = [
    {"key": "sound", **POINTS},
    {"key": "constant", "x": [4, 4], "y": [1, 2]},
    {"key": "nulls", "x": [None], "y": [None]},
    {"key": "unequal", "x": [1, 2], "y": [1]},
    {"key": "text", "x": [1, "two"], "y": [1, 2]},
    {"key": "wide", "x": [[1, 2]], "y": [1]},
    {"key": "huge", "x": [1e-300, 2e-300], "y": [1e300, 3e300]},
    {"key": "last", **POINTS},
]


def results(api, job, **query):
    return api.get(f"/v1/jobs/{job['id']}/results", **query)


@pytest.mark.parametrize(
    "options", [{}, {"degree": 2, "l2": 0.1}, {"learning_rate": 1e-3, "max_iterations": 50}]
)
def test_an_item_equals_the_single_fit_bit_for_bit(api, options):
    datasets = [dataset(rows, 2, seed=rows) for rows in (1, 3, 256, 257, 100_000, 40, 5)]
    datasets[2]["weights"] = list(range(256))
    datasets[3]["y"][7] = None
    items = api.items(api.run("/v1/batches", datasets=datasets, **options))
    assert [item["key"] for item in items] == list("0123456")
    assert [item["result"] for item in items] == [api.fit(**rows, **options) for rows in datasets]


def test_one_datasets_trouble_fails_it_alone(api):
    job = api.run("/v1/batches", datasets=TROUBLED)
    assert (job["status"], job["progress"]) == (
        "succeeded",
        {"fraction": 1, "total": 8, "succeeded": 3, "failed": 5},
    )
    assert (job["result"]["usable"], job["result"]["stop_reasons"]["converged"]) == (2, 3)
    items = api.items(job)
    reasons = [item["error"] and item["error"]["code"] for item in items]
    assert reasons == [
        None,
        None,
        "no_rows",
        "unequal_lengths",
        "bad_value",
        "ragged_rows",
        "out_of_range",
        None,
    ]
    assert codes(items[1]["result"]) == ["rank_deficient"]
    assert items[0]["result"] == items[-1]["result"] == api.fit(**POINTS)


def test_a_batch_of_nothing_but_trouble_still_ends(api):
    job = api.run("/v1/batches", datasets=TROUBLED[2:4])
    assert (job["status"], job["result"]["failed"]) == ("succeeded", 2)
    assert (
        pl.read_parquet(results(api, job, format="parquet").body)["intercept"].to_list()
        == [None] * 2
    )


def test_a_long_export_is_one_table(api):
    job = api.run("/v1/batches", datasets=[POINTS] * 45_000 + TROUBLED[2:3])
    table = pl.read_parquet(results(api, job, format="parquet").body)
    assert table["key"].to_list() == [*map(str, range(45_000)), "nulls"]
    assert pl.read_csv(results(api, job, format="csv").body, schema=table.schema).equals(table)


def test_filters(api):
    job = api.run("/v1/batches", datasets=TROUBLED)

    def keys(**filters):
        found = [item["key"] for item in results(api, job, **filters).json["items"]]
        assert (
            pl.read_csv(results(api, job, format="csv", **filters).body)["key"].to_list() == found
        )
        return found

    assert keys(usable="true") == ["sound", "last"]
    assert keys(usable="false", status="succeeded") == ["constant"]
    assert keys(key=["last", "nulls"]) == ["nulls", "last"]
    assert keys(key="absent") == []


def test_keys_are_as_written_and_rows_may_come_in_any_order(api):
    rows = "g,x,y\n007,0,0\n7,0,5\nNA,0,2\n,1,1\nbad,1,2\nNA,1,4\n7,1,4\nbad,2,oops\n007,1,1\n"
    items = api.items(api.upload(rows, y="y", group_by="g").json)
    assert [item["key"] for item in items] == ["007", "7", "NA", "", "bad"]
    assert [item["result"]["exact"]["coefficients"] for item in items[:3]] == [[1], [-1], [2]]
    assert items[-1]["error"]["detail"].startswith('Line 9, column "y": "oops"')


def test_several_group_columns(api):
    job = api.upload(
        "a,status,x,y\np,1,0,0\np,2,0,1\np,1,1,3\n", y="y", group_by=["a", "status"]
    ).json
    assert [item["key"] for item in api.items(job)] == ['["p","1"]', '["p","2"]']
    table = pl.read_parquet(results(api, job, format="parquet").body)
    assert table[:, :3].rows(named=True)[1] == {"a": "p", "status_": "2", "status": "succeeded"}


def test_many_chunks_page_in_order_and_every_format_agrees(api):
    x, y = noisy(300_000)
    keys = np.random.default_rng(1).integers(0, 2500, len(y))
    body = io.BytesIO()
    pl.DataFrame({"g": keys, "x": x[:, 0], "y": y}).write_parquet(body)
    job = api.upload(body.getvalue(), PARQUET, y="y", group_by="g").json
    items, paged, cursor = api.items(job), [], {}
    assert [item["key"] for item in items] == [str(key) for key in dict.fromkeys(keys.tolist())]
    while cursor.get("cursor", True):
        page = results(api, job, limit=700, **cursor).json
        paged, cursor = paged + page["items"], {"cursor": page["next_cursor"]}
    assert paged == items
    table = pl.read_parquet(results(api, job, format="parquet").body)
    as_text = pl.read_csv(results(api, job, format="csv").body, schema=table.schema)
    assert as_text.equals(table)
    rows = keys == int(items[-1]["key"])
    alone, last = api.fit(x=x[rows].tolist(), y=y[rows].tolist()), table.row(-1, named=True)
    assert items[-1]["result"] == alone
    assert (last["coef_x"], last["exact_intercept"]) == (
        *alone["coefficients"],
        alone["exact"]["intercept"],
    )
    assert last["se_x"] == alone["statistics"]["coefficients"][0]["standard_error"]
    assert (last["stop_reason"], last["agrees"], last["usable"]) == ("converged", True, True)


def test_csv_keeps_formulas_as_text(api):
    keys = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", "-5", "a=b"]
    job = api.run("/v1/batches", datasets=[{"key": key, **POINTS} for key in keys])
    rows = list(csv.reader(io.StringIO(results(api, job, format="csv").body.decode())))
    assert [row[0] for row in rows[1:]] == ["'" + key for key in keys[:6]] + keys[6:]
    assert pl.read_parquet(results(api, job, format="parquet").body)["key"].to_list() == keys
    job = api.upload("=g,x,y\na,1,2\n", y="y", group_by="=g").json
    assert results(api, job, format="csv").body.startswith(b"'=g,")


def test_cancel_keeps_the_items_already_done(api):
    job = {"id": api.start("/v1/batches", **endless_batch(quick=3, endless=2))}
    until(lambda: api.job(job["id"])["progress"]["succeeded"] == 3)
    assert results(api, job).status == 409
    job = api.call("POST", f"/v1/jobs/{job['id']}/cancel").json
    assert (job["status"], job["progress"]["fraction"], job["result"]["usable"]) == (
        "canceled",
        0.6,
        3,
    )
    assert [item["status"] for item in api.items(job)] == ["succeeded"] * 3 + ["canceled"] * 2


def test_a_large_dataset_keeps_only_its_sample(api):
    job = api.run(**dataset(300_000))
    with api.redis() as redis:
        assert redis.memory_usage(f"pente:data:{job['id']}", samples=0) < 50_000
    assert b"1,000 of 300,000 rows" in api.get(f"/v1/jobs/{job['id']}/plot.svg").body
