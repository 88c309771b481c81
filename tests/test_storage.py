"""What is kept where, for whom and for how long, and what happens when storage fails."""

import io
import shutil
import subprocess

import numpy as np
import polars as pl
import psutil
import pytest
import xlsxwriter

from pente.media import PARQUET, XLSX
from pente.settings import Settings
from pente.store.connection import Connection
from pente.store.storage.files import Storage
from tests.redises import PrivateRedis
from tests.samples import ENDLESS, dataset
from tests.servers import PENTE, Api, Server, environment, lone_api, until
from tests.tables import parquet

LINE = "x,y\n1,3\n2,5\n3,8\n"
X = np.arange(5000.0)
LONG = parquet(x=X, y=np.sin(X))


def test_deleting_gives_the_space_back_and_plots_remain(server):
    before = server.files()
    stored = server.store(LONG, PARQUET).json["id"]
    own = server.files() - before
    jobs = [server.fit_stored(stored, formula=f).json["id"] for f in ("y ~ x", "y ~ sqrt(x)")]
    server.call("DELETE", f"/v1/datasets/{stored}")
    until(lambda: not own & server.files())
    assert len(own) == 1 and server.get(f"/v1/jobs/{jobs[0]}/plot.svg").status == 200
    for job_id in jobs:
        server.call("DELETE", f"/v1/jobs/{job_id}")
    assert server.store("x,y\n1,2\n3,4,5\n").status == 422
    until(lambda: server.files() <= before)


def test_a_dataset_expires_and_a_canceled_job_lets_go(api):
    before = api.files()
    stored = api.store(LINE, ttl=1).json["id"]
    slow = {name: value for name, value in ENDLESS.items() if name not in ("x", "y")}
    job_id = api.start(dataset=stored, y="y", ttl=1, **slow)
    until(lambda: api.get(f"/v1/datasets/{stored}").status == 404)
    api.call("POST", f"/v1/jobs/{job_id}/cancel")
    until(lambda: api.files() <= before)


def test_the_file_of_a_writer_that_died_is_swept(api):
    storage = Storage(Connection(api.redis_url), Settings(**api.shared_settings))
    storage.connection.call("begin_draft", "orphan", 200)
    for name in ("orphan", "not-pentes"):
        (storage.folder / name).write_bytes(b"half")
    until(lambda: "orphan" not in api.files())
    (storage.folder / "not-pentes").unlink()


def test_one_key_cannot_see_or_use_anothers_dataset(redis_only):
    mine, theirs, retry = redis_only, Api(redis_only.port, "theirs"), {"Idempotency-Key": "shared"}
    stored = mine.store(LINE, headers=retry).json
    path, model = f"/v1/datasets/{stored['id']}", theirs.upload(LINE, y="y").json["id"]
    replies = [
        theirs.get(path),
        theirs.call("PATCH", path, {"ttl": 1}),
        theirs.call("DELETE", path),
        theirs.store(LINE, to=stored["id"]),
        theirs.fit_stored(stored["id"], y="y"),
        theirs.call("POST", f"/v1/jobs/{model}/predict", {"dataset": stored["id"]}),
    ]
    assert {reply.body for reply in replies} == {theirs.get("/v1/datasets/none").body}
    assert theirs.get("/v1/datasets").json["items"] == []
    assert theirs.store(LINE, headers=retry).json["id"] != stored["id"]
    assert mine.get("/v1/datasets", limit=1).json["items"] == [stored]


def test_redis_keeps_little_of_a_finished_fit(api):
    job_id = api.run(**dataset(1000, 20))["id"]
    with api.redis() as redis:
        keys = redis.keys(f"*{job_id}*")
        assert 0 < sum(redis.memory_usage(key, samples=0) or 0 for key in keys) <= 25_000
    assert api.get(f"/v1/jobs/{job_id}/plot.svg").status == 200


@pytest.mark.parametrize("role", ["api", "worker"])
def test_a_part_that_cannot_see_the_storage_says_so_at_start(api, tmp_path, role):
    for elsewhere in ({}, {"storage_url": tmp_path})[role == "worker" :]:
        env = environment(redis_url=api.redis_url, **elsewhere)
        run = subprocess.run([PENTE, role], env=env, capture_output=True, text=True, timeout=60)
        assert run.returncode == 1 and "same PENTE_STORAGE_URL" in run.stderr
    assert list(tmp_path.iterdir()) == []


def test_limits_and_a_full_disk(tmp_path):
    limits = {"max_dataset_bytes": 100_000, "max_dataset_parts": 2, "max_stored_datasets": 2}
    with PrivateRedis() as redis:
        shared = {"redis_url": redis.url, "storage_url": tmp_path}
        with lone_api(**shared, **limits, max_body_bytes=1000) as api:
            large, small = (api.store(*sent).json["id"] for sent in ((LONG, PARQUET), (LINE,)))
            assert api.store(LINE, to=small).status == 200
            for limit, reply in {
                "DATASET_BYTES": api.store(LONG, PARQUET, to=large),
                "DATASET_PARTS": api.store(LINE, to=small),
                "STORED_DATASETS": api.store(LINE),
            }.items():
                assert reply.status == 413 and f"PENTE_MAX_{limit}" in reply.detail
        with lone_api(**shared, min_free_bytes=2**59) as api:
            for reply in (api.store(LINE, to=large), api.upload(LONG, PARQUET, y="y")):
                assert reply.status == 507 and "disk is full" in reply.detail
            assert api.get(f"/v1/datasets/{large}").json["rows"] == len(X)
    assert len(list(tmp_path.iterdir())) == 4  # three parts, and the storage's marker


def test_results_outlive_a_lost_folder_of_rows():
    with Server(api_processes=1, worker_concurrency=1) as server:
        job, stored = server.run(**dataset(1000, 20)), server.store(LINE).json["id"]
        server.stop()
        shutil.rmtree(server.rows_folder)
        server.launch()
        assert "stored rows are lost" in server.log and server.job(job["id"]) == job
        assert server.fit_stored(stored, y="y").status == 503
        assert server.fit_stored(server.store(LINE).json["id"], y="y").status == 201


def dictionary_text(*words):
    rows = pl.int_range(3_000_000, eager=True)
    return pl.Series(words, dtype=pl.Enum(words)).gather(rows % len(words)), rows % 7


def long_keys():
    keys, x = dictionary_text("a" * 1000, "b" * 1000)
    return parquet(g=keys, x=x, y=x), PARQUET, {"group_by": "g"}


def long_text_as_x():
    text, y = dictionary_text("a" * 1000, "1" + " " * 1000)
    return parquet(x=text, y=y), PARQUET, {}


def sheet(fill):
    body = io.BytesIO()
    with xlsxwriter.Workbook(body) as book:
        cells = book.add_worksheet()
        for number, row in enumerate([("x", "y", "note"), (1, 2), (2, 5), (3, 6)]):
            cells.write_row(number, 0, row)
        fill(cells)
    return body.getvalue(), XLSX, {}


def long_shared_string():
    def fill(cells, note="n" * 32_000):
        for row in range(1, 50_000):
            cells.write_number(row, 0, row)
            cells.write_number(row, 1, row % 7)
            cells.write_string(row, 2, note)

    return sheet(fill)


def far_cell():
    return sheet(lambda cells: cells.write("AC1000000", 1))


@pytest.fixture(scope="module")
def watched(api):
    with lone_api(**api.shared_settings) as lone:
        yield lone


@pytest.mark.parametrize("make", [long_keys, long_text_as_x, long_shared_string, far_cell])
def test_a_tiny_file_cannot_exhaust_memory(watched, make):
    body, media_type, more = make()
    replies = [
        watched.upload(body, media_type, x="x", y="y", **more),
        watched.store(body, media_type),
    ]
    if replies[-1].status == 201:
        replies.append(watched.fit_stored(replies[-1].json["id"], x="x", y="y", **more))
    assert len(body) < 2**20 and {reply.status for reply in replies} <= {201, 413, 422}
    [process] = psutil.Process(watched.process.pid).children()
    with open(f"/proc/{process.pid}/status") as status:
        peak_kilobytes = next(int(line.split()[1]) for line in status if "VmHWM" in line)
    assert peak_kilobytes < 900_000
