"""Upload once, append, fit often: on a folder, on Redis alone, and on S3."""

import gzip
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np
import pytest
from pytest import approx

from pente.media import PARQUET, XLSX
from tests.storages import outcome
from tests.tables import parquet, workbook

SALES = "shop,day,price,units,promo\n007,2021-01-04,1.5,40,true\n7,2021-01-05,2,NA,false\n"
LINE = "x,y\n1,3\n2,5\n3,8\n"


def stored(server, *arguments, **options):
    reply = server.store(*arguments, **options)
    assert reply.status == 201, reply.body
    return reply.json["id"]


def result(server, dataset, **options):
    reply = server.fit_stored(dataset, **options)
    assert reply.status == 201 and reply.json["status"] == "succeeded", reply.body
    return reply.json["result"]


def test_a_dataset_describes_its_columns(server):
    reply = server.store(SALES, label="sales")
    dataset = reply.json
    assert (reply.status, reply.headers["Location"]) == (201, f"/v1/datasets/{dataset['id']}")
    assert (dataset["label"], dataset["rows"]) == ("sales", 2) and dataset["bytes"] > 0
    assert [tuple(column.values()) for column in dataset["columns"]] == [
        ("shop", "number", 0),
        ("day", "date", 0),
        ("price", "number", 0),
        ("units", "number", 1),
        ("promo", "boolean", 0),
    ]
    assert server.get(reply.headers["Location"]).json == dataset


def test_each_kind_of_body_appends_by_name(server):
    dataset = stored(server, LINE)
    for body, media_type, headers in [
        ("Y;X\n9;4\n", "text/csv", None),
        (gzip.compress(b"x,y\n5,12\n"), "text/csv", {"Content-Encoding": "gzip"}),
        (parquet(y=[13.5], x=[6]), PARQUET, None),
        (workbook(s=[("x", "y"), (7, 14)]), XLSX, None),
        ({"data": [{"y": 18, "x": 8}, {"x": 9}]}, None, None),
    ]:
        reply = server.store(body, media_type, headers, to=dataset)
        assert reply.status == 200, reply.body
    assert (reply.json["rows"], reply.json["columns"][1]["missing"]) == (9, 1)
    job = server.fit_stored(dataset, y="y").json
    assert job["dataset"] == dataset
    assert job["result"] == server.fit(x=[*range(1, 10)], y=[3, 5, 8, 9, 12, 13.5, 14, 18, None])


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("x,z\n1,2\n", 'They lack "y". The dataset has no "z".'),
        ("x,y,z\n1,2,3\n", 'The dataset has no "z".'),
        ("x,y\n", "no rows"),
        ("x,y\n1,2\n3,4,5\n", "Line 3 has more cells"),
        ("x,y\n1,2\n2,3\n3,4\n4,6\n10,15\n", "Line 6 is the sum"),
    ],
)
def test_a_refused_append_adds_nothing(server, body, words):
    before = server.store(LINE).json
    reply = server.store(body, to=before["id"])
    assert reply.status == 422 and words in reply.detail
    assert server.get(f"/v1/datasets/{before['id']}").json == before


def test_a_bad_column_is_refused_only_by_a_fit_that_uses_it(server):
    body = 'x,y,when,cost,z\n1,3,01/02/2020,"1,234",1\n2,5,01/03/2020,"2,345",4x\n'
    dataset = stored(server, body)
    assert result(server, dataset, x="x", y="y")["exact"]["coefficients"] == [2]
    for column in ("when", "z"):
        refusal = server.fit_stored(dataset, x=column, y="y")
        assert outcome(server, refusal) == server.upload(body, x=column, y="y").detail
    settled = result(server, dataset, x="when", y="y", date_format="%m/%d/%Y")
    assert settled["exact"]["coefficients"] == [2]


def test_keys_that_look_alike_stay_apart(server):
    dataset = stored(server, "g,x,y\n007,0,0\n7,0,5\nNA,0,2\n")
    server.store("g,x,y\n007,1,1\n7,1,4\nNA,1,4\n", to=dataset)
    items = server.items(server.fit_stored(dataset, y="y", group_by="g").json)
    slopes = {item["key"]: item["result"]["exact"]["coefficients"] for item in items}
    assert slopes == {"007": [1], "7": [-1], "NA": [2]}


def test_dates_may_come_typed_and_as_text(server):
    dataset = stored(server, parquet(t=[date(2020, 1, 1)], y=[1]), PARQUET)
    server.store("t,y\n2020-01-03,5\n", to=dataset)
    assert result(server, dataset, y="y")["exact"]["coefficients"] == [2]
    server.store(parquet(t=[17], y=[5]), PARQUET, to=dataset)
    assert "unlike the cells" in outcome(server, server.fit_stored(dataset, y="y"))


def test_retries_store_once(server):
    key = {"Idempotency-Key": "upload"}
    dataset = stored(server, LINE, headers=key)
    assert stored(server, LINE, headers=key) == dataset
    assert server.store(LINE + "4,4\n", headers=key).status == 422
    assert server.store(LINE, headers=key, label="another").status == 422

    def append(number):
        return server.store(LINE, headers={"Idempotency-Key": str(number % 3)}, to=dataset).status

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(append, range(12))) == {200}
    assert server.get(f"/v1/datasets/{dataset}").json["rows"] == 12
    assert server.store("x,y\n0,0\n", headers={"Idempotency-Key": "0"}, to=dataset).status == 422


def test_a_retried_fit_finds_its_job_after_the_dataset_has_changed(server):
    dataset, key = stored(server, LINE), {"Idempotency-Key": "fit of a dataset"}
    job = server.fit_stored(dataset, key, y="y").json
    server.store(LINE, to=dataset)
    assert server.fit_stored(dataset, key, y="y").json == job
    assert server.fit_stored(dataset, key, y="x").status == 422
    server.call("DELETE", f"/v1/datasets/{dataset}")
    assert server.fit_stored(dataset, key, y="y").json == job


def test_listing_changing_and_deleting(server):
    ids = [stored(server, {"data": {"x": [n], "y": [1]}, "label": "trio"}) for n in range(3)]
    first = server.get("/v1/datasets", label="trio", limit=2).json
    second = server.get("/v1/datasets", label="trio", cursor=first["next_cursor"]).json
    assert [item["id"] for item in first["items"] + second["items"]] == ids[::-1]
    assert second["next_cursor"] is None
    path = f"/v1/datasets/{ids[0]}"
    changed = server.call("PATCH", path, {"ttl": 0, "label": None}).json
    assert (changed["label"], changed["expires_at"]) == (None, None)
    assert server.call("DELETE", path).status == 204
    for reply in (
        server.get(path),
        server.call("DELETE", path),
        server.call("PATCH", path, {}),
        server.store(LINE, to=ids[0]),
        server.fit_stored(ids[0], y="y"),
    ):
        assert reply.status == 404 and "no such dataset" in reply.detail


def test_a_job_keeps_the_rows_that_it_was_accepted_with(server):
    x = np.random.default_rng(0).normal(size=50_000)
    dataset = stored(server, parquet(x=x, y=2 * x + 1), PARQUET)
    slow = {"learning_rate": 1e-5, "max_iterations": 3_000_000}
    job_id = server.start(dataset=dataset, y="y", **slow)
    server.store("x,y\n1,1000\n", to=dataset)
    server.call("DELETE", f"/v1/datasets/{dataset}")
    found = server.job(job_id, wait=30)["result"]
    assert (found["rows"], found["exact"]["coefficients"]) == (50_000, approx([2], rel=1e-14))
    assert server.get(f"/v1/jobs/{job_id}/plot.svg").status == 200


def test_a_long_file_that_is_sent_again_finds_its_job(server):
    body, key = LINE + "4,9\n" * 100, {"Idempotency-Key": "a long file"}
    job = server.upload(body, headers=key, y="y").json
    assert server.upload(body, headers=key, y="y").json == job
    assert server.upload(body.replace(",", ";"), headers=key, y="y").json == job
    assert server.upload(body + "5,5\n", headers=key, y="y").status == 422
    assert server.upload(body, headers=key, y="x").status == 422
