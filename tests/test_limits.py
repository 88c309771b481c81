"""Past each limit comes a refusal that names it, and accepted work goes on."""

import gzip
import io
import socket
import zipfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import islice

import polars as pl
import psutil
import pytest
import xlsxwriter

from pente.media import PARQUET, XLSX
from tests.samples import ENDLESS, POINTS, dataset
from tests.servers import Server, until

JSON = {"Content-Type": "application/json"}
MEGABYTE = 2**20


@pytest.fixture(scope="module")
def server():
    """Its API may take only 300 MB more than it has after a first file, which no bomb would fit."""
    limits = {"body_bytes": 2 * MEGABYTE, "values": 100_000, "json_values": 200_000, "columns": 10}
    limits |= {"file_columns": 50, "datasets": 100, "predictions": 1000, "queued_jobs": 4}
    limits |= {"uploads": 1, "waiters": 8}
    with Server(api_processes=1, **{f"max_{name}": n for name, n in limits.items()}) as server:
        assert server.upload(parquet(x=[1], y=[2]), PARQUET, y="y").status == 201
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(lambda _: server.upload("x,y\n1,2\n", y="y"), range(32)))
        if hasattr(psutil, "RLIMIT_DATA"):
            process = server.part("api")[1]
            cap = process.memory_info().data + 300 * MEGABYTE + 44 * 8 * MEGABYTE  # and stacks
            process.rlimit(psutil.RLIMIT_DATA, (cap, cap))
        yield server


def parquet(**columns):
    body = io.BytesIO()
    pl.select(
        **{name: pl.Series(v) if isinstance(v, list) else v for name, v in columns.items()}
    ).write_parquet(body)
    return body.getvalue()


def scattered_cells():
    body = io.BytesIO()
    with xlsxwriter.Workbook(body) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "y"])
        for place in range(2, 16_000):
            sheet.write(60 * place, place, 1)
    return body.getvalue()


def zip_bomb():
    body = io.BytesIO()
    with zipfile.ZipFile(body, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(20 * MEGABYTE))
    return body.getvalue()


def file(server, body, media_type="text/csv", **query):
    return server.upload(body, media_type, y="y", **query)


ATTEMPTS = {
    "declared body": (
        "BODY_BYTES",
        lambda s: s.call("POST", "/v1/fits", b"{}", JSON | {"Content-Length": "9" * 12}),
    ),
    "chunked body": (
        "BODY_BYTES",
        lambda s: s.call("POST", "/v1/fits", iter([b" " * 2**16] * 40), JSON),
    ),
    "gzip": (
        "BODY_BYTES",
        lambda s: s.call(
            "POST",
            "/v1/fits",
            gzip.compress(bytes(MEGABYTE)) * 1500,
            JSON | {"Content-Encoding": "gzip"},
        ),
    ),
    "Parquet rows": (
        "VALUES",
        lambda s: file(s, parquet(x=pl.repeat(1, 10**7), y=pl.repeat(1, 10**7)), PARQUET),
    ),
    "Parquet text": (
        "BODY_BYTES",
        lambda s: file(s, parquet(x=["1" * 9 * MEGABYTE], y=[1]), PARQUET),
    ),
    "xlsx parts": ("BODY_BYTES", lambda s: file(s, zip_bomb(), XLSX)),
    "xlsx grid": ("JSON_VALUES", lambda s: file(s, scattered_cells(), XLSX)),
    "CSV rows": ("VALUES", lambda s: file(s, "x,y\n" + "1,2\n" * 60_000)),
    "CSV width": ("FILE_COLUMNS", lambda s: file(s, "x,y" + ",a" * 60 + "\n1,2\n", x="x")),
    "CSV groups": (
        "DATASETS",
        lambda s: file(s, "g,x,y\n" + "".join(f"{n},1,2\n" for n in range(101)), group_by="g"),
    ),
    "JSON objects": ("JSON_VALUES", lambda s: s.call("POST", "/v1/fits", {"x": [[]] * 150_000})),
    "JSON rows": (
        "VALUES",
        lambda s: s.call("POST", "/v1/fits", {"x": [1] * 60_000, "y": [1] * 60_000}),
    ),
    "features": ("COLUMNS", lambda s: s.call("POST", "/v1/fits", dataset(2, 11))),
    "degree": ("COLUMNS", lambda s: s.call("POST", "/v1/fits", dataset(2, 2) | {"degree": 6})),
    "datasets": ("DATASETS", lambda s: s.call("POST", "/v1/batches", {"datasets": [POINTS] * 101})),
    "predictions": (
        "PREDICTIONS",
        lambda s: s.call("POST", f"/v1/jobs/{s.run(**POINTS)['id']}/predict", {"x": [1] * 1001}),
    ),
}


@pytest.mark.parametrize("attempt", ATTEMPTS)
def test_too_large(server, attempt):
    limit, send = ATTEMPTS[attempt]
    reply = send(server)
    assert reply.status == 413 and f"PENTE_MAX_{limit}" in reply.detail
    assert server.fit(**POINTS)["usable"]


def test_deep_nesting(server):
    assert server.call("POST", "/v1/fits", '{"x":' + "[" * 150_000, JSON).status == 400


def test_unfinished_jobs(server):
    ids = [server.start(**ENDLESS) for _ in range(4)]
    reply = server.call("POST", "/v1/fits", POINTS)
    assert (reply.status, reply.headers["Retry-After"]) == (429, "1")
    assert "PENTE_MAX_QUEUED_JOBS" in reply.detail
    for job_id in ids:
        server.call("POST", f"/v1/jobs/{job_id}/cancel")
    assert server.fit(**POINTS)["usable"]


def test_uploads_at_once(server):
    head = "POST /v1/fits HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    large = dataset(20_000)
    with socket.create_connection(("127.0.0.1", server.port)) as stalled:
        stalled.sendall(f"{head}Content-Length: {MEGABYTE}\r\n\r\n{{".encode())
        reply = until(
            lambda: (reply := server.call("POST", "/v1/fits", large)).status == 503 and reply
        )
        assert "PENTE_MAX_UPLOADS" in reply.detail
        assert server.fit(**POINTS)["usable"]
    assert server.fit(**large)["usable"]


def test_two_hundred_waiting_clients_leave_room_for_others(server):
    job_id = server.start(**ENDLESS)
    with ThreadPoolExecutor(200) as pool:
        waits = [pool.submit(server.job, job_id, wait=60) for _ in range(200)]
        assert all(not wait.result()["finished_at"] for wait in islice(as_completed(waits), 192))
        assert server.get("/healthz").status == 200
        server.call("POST", f"/v1/jobs/{job_id}/cancel")
        assert sum(wait.result()["status"] == "canceled" for wait in waits) == 8


def test_room_for_the_rows_is_not_enough_for_a_fit_which_has_a_history():
    """That is 800 kB here, which is well above what Redis's own buffers may free meanwhile."""
    wide = dataset(2, 100)
    with Server(api_processes=1) as server, server.redis() as redis:
        assert server.fit(**POINTS)["usable"]
        redis.config_set("maxmemory", int((redis.info()["used_memory"] + 400_000) / 0.9))
        assert server.call("POST", "/v1/fits", wide).status == 503
        assert server.call("POST", "/v1/batches", {"datasets": [wide]}).status == 202


def test_a_full_redis_refuses_new_work_and_finishes_the_old(server):
    key = {"Idempotency-Key": "before"}
    earlier = server.call("POST", "/v1/fits", POINTS, key).json["id"]
    running = server.start(**ENDLESS | {"max_iterations": 10_000_000})
    with server.redis() as redis:
        redis.config_set("maxmemory", 1)
        try:
            reply = server.call("POST", "/v1/fits", POINTS)
            assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
            assert "PENTE_MAX_REDIS_BYTES" in reply.detail
            assert server.call("POST", "/v1/fits", POINTS, key).json["id"] == earlier
            assert server.job(running, wait=30)["result"]["iterations"] == 10_000_000
            assert server.call("DELETE", f"/v1/jobs/{running}").status == 204
            assert redis.keys(f"*{running}*") == []
        finally:
            redis.config_set("maxmemory", 0)
    assert server.fit(**POINTS)["usable"]
