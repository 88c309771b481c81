"""What is kept where, for whom and for how long, and what happens when storage fails."""

import io
import shutil
import socket
import subprocess

import numpy as np
import polars as pl
import psutil
import pytest
import xlsxwriter

from pente.errors import PenteError
from pente.local import supervisor
from pente.media import CSV, PARQUET, XLSX
from pente.settings import Settings
from pente.store.connection import Connection
from pente.store.storage.backends import Bucket
from pente.store.storage.files import NotShared, Storage
from service.app import create_app
from tests.redises import PrivateRedis
from tests.samples import ENDLESS, dataset
from tests.servers import PENTE, Api, environment, lone_api, until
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


@pytest.mark.parametrize("url", ["s3://", "s3://key:se/cret@bucket", "s3://bucket?regoin=x"])
def test_a_bad_s3_url_is_refused_before_any_call_and_not_quoted(url):
    with pytest.raises(PenteError, match="must be s3://BUCKET/PREFIX") as refusal:
        Bucket(url).delete("file")
    assert "cret" not in str(refusal.value)


def test_limits_and_a_full_disk(tmp_path):
    def sender(**settings):
        client = create_app(Settings(redis.url, str(tmp_path), **settings)).test_client()
        return lambda path, body: client.post(
            f"/v1/{path}", data=body, content_type=PARQUET if body is LONG else CSV
        )

    with PrivateRedis() as redis:
        limits = {"max_dataset_bytes": 100_000, "max_dataset_parts": 2, "max_stored_datasets": 2}
        send = sender(max_body_bytes=1000, **limits)
        large, small = (f"datasets/{send('datasets', b).json['id']}/rows" for b in (LONG, LINE))
        assert send(small, LINE).status_code == 200
        for limit, reply in {
            "DATASET_BYTES": send(large, LONG),
            "DATASET_PARTS": send(small, LINE),
            "STORED_DATASETS": send("datasets", LINE),
        }.items():
            assert reply.status_code == 413 and f"PENTE_MAX_{limit}" in reply.json["detail"]
        send = sender(min_free_bytes=2**59)
        for reply in (send(large, LINE), send("fits?y=y", LONG)):
            assert reply.status_code == 507 and "disk is full" in reply.json["detail"]
    assert len(list(tmp_path.iterdir())) == 4  # three parts, and the storage's marker


def test_serve_starts_anew_only_if_the_lost_folder_was_its_own(tmp_path):
    with PrivateRedis() as redis:
        storage = Storage(Connection(redis.url), Settings(storage_url=str(tmp_path / "rows")))
        storage.require_shared()
        shutil.rmtree(storage.folder)
        with pytest.raises(NotShared):
            supervisor._check_storage(storage, is_own_folder=False)
        supervisor._check_storage(storage, is_own_folder=True)
        storage.require_shared()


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


def test_a_job_canceled_while_a_worker_prepares_it_leaves_no_file(redis_only):
    server, before = redis_only, redis_only.files()
    stored = server.store(parquet(x=np.arange(1.0, 80_000), y=np.arange(1.0, 80_000)), PARQUET)
    job_id = server.start(dataset=stored.json["id"], formula="y ~ log(x)")
    until(lambda: server.job(job_id)["status"] == "running")
    assert server.upload(LINE, y="y").json["status"] == "succeeded"  # on the same, only slot
    assert server.call("POST", f"/v1/jobs/{job_id}/cancel").json["status"] == "canceled"
    assert server.get(f"/jobs/{job_id}").status == 200
    server.call("DELETE", f"/v1/datasets/{stored.json['id']}")
    until(lambda: server.files() <= before)


@pytest.mark.parametrize("query", ["", "&max_rows=10"])
def test_a_long_text_that_is_read_as_it_arrives_must_still_arrive_whole(on_s3, query):
    body, jobs = b"x,y\n" + b"1,2\n3,5\n" * 50_000, on_s3.get("/v1/jobs").json["items"]
    head = (
        f"POST /v1/fits?y=y{query} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer mine\r\n"
        f"Content-Type: text/csv\r\nContent-Length: {len(body) + 4}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", on_s3.port)) as caller:
        caller.sendall(head.encode() + body)
        caller.shutdown(socket.SHUT_WR)
        reply = caller.makefile("rb").read()
    assert reply.startswith(b"HTTP/1.1 400") and b"The body" in reply
    assert on_s3.get("/v1/jobs").json["items"] == jobs


def test_a_fault_at_the_top_of_a_long_text_is_heard_by_its_sender(api):
    reply = api.upload(b"x,y\n" + b"1,2\n3,5\n" * 5_000_000, y="price")
    assert reply.status == 422 and "price" in reply.detail
