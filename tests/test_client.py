"""pente.Client."""

import gzip
import json
import time
from collections import deque

import numpy as np
import polars as pl
import pytest

from pente import ApiError, Client, JobError, PenteError, Unreachable
from tests.listeners import listener
from tests.samples import ENDLESS, POINTS, noisy
from tests.servers import free_port


def test_lists_arrays_and_frames_give_the_same_fit(client):
    x, y = noisy(20, 2)
    y[3] = np.nan
    expected = client.fit(x.tolist(), y.tolist())["result"]
    assert expected["rows_dropped"] == 1
    for given in (x, np.asfortranarray(x), pl.DataFrame(x), list(x), x.astype(object)):
        assert client.fit(given, np.repeat(y, 2)[::2])["result"] == expected
    assert client.fit(range(3), pl.Series([1, 3, 5]), degree=np.int64(1))["result"]["usable"]


@pytest.mark.parametrize("y", [[1, float("inf")], np.array([1, -np.inf]), pl.Series([1.0, np.inf])])
def test_an_infinity_is_not_passed_off_as_missing(client, y):
    with pytest.raises(PenteError, match="infinite"):
        client.fit([1, 2], y)


def test_nor_is_one_in_any_other_container(client):
    job, x = client.fit(**POINTS), [1, float("inf")]
    arrays = np.array(x, object), np.array(x, "float16"), pl.Series(x, strict=False)
    for given in (deque(x), dict(enumerate(x)).values(), iter(x), [deque([n]) for n in x], *arrays):
        with pytest.raises(PenteError, match="infinite"):
            client.predict(job, given)


def test_batches_and_files(client, tmp_path):
    path = tmp_path / "DATA.CSV.GZ"
    path.write_bytes(gzip.compress("g,x,y\né,0,0\né,1,2\nb,0,1\nb,1,1\n".encode("latin-1")))
    from_file = client.fit_file(path, y="y", group_by=["g"], charset="latin-1", fit_intercept=True)
    from_lists = client.fit_batch({"é": ([0, 1], [0, 2]), "b": ([0, 1], [1, 1])})
    assert list(client.results(from_file, limit=1)) == list(client.results(from_lists["id"]))
    assert pl.read_parquet(client.download(from_file, usable=True))["g"].to_list() == ["é", "b"]
    assert next(client.jobs("succeeded")) == from_lists
    assert client.plot(from_file, key="b").startswith(b"<?xml")


def test_waiting_and_canceling(client):
    job, seen = client.fit(**ENDLESS, wait=False), []
    with pytest.raises(TimeoutError):
        client.wait(job, timeout=0.3, on_progress=seen.append)
    assert seen and client.history(job)
    client.cancel(job)
    with pytest.raises(JobError, match="canceled"):
        client.wait(job["id"])
    client.delete(job)
    with pytest.raises(ApiError) as refusal:
        client.job(job)
    assert refusal.value.status == 404


def test_a_wait_of_no_time_still_asks_the_server(client):
    done = client.fit(**POINTS)
    assert client.wait(done | {"status": "queued", "finished_at": None}, timeout=0) == done


def test_errors_carry_the_servers_message(client):
    with pytest.raises(ApiError, match="Did you mean learning_rate") as refusal:
        client.fit(**POINTS, learningrate=1)
    assert (refusal.value.status, refusal.value.errors[0]["pointer"]) == (422, "/learningrate")


def test_retries_keep_their_key_and_honour_retry_after():
    times = []

    def answer(_path, count):
        times.append(time.monotonic())
        return (202, {}, b'{"id": "j"}') if count == 3 else (503, {"Retry-After": 2 - count}, b"")

    with listener(answer) as server, Client(f"http://{server.host}") as client:
        assert client.fit(**POINTS, wait=False) == {"id": "j"}
    assert len({(headers["Idempotency-Key"], body) for _, headers, body in server.received}) == 1
    assert times[1] - times[0] >= 1


def test_retries_end():
    busy = (429, {"Retry-After": 100}, json.dumps({"detail": "Slow down."}).encode())
    with listener(lambda *_: busy) as server, pytest.raises(ApiError, match="Slow down"):
        Client(f"http://{server.host}").fit(**POINTS)
    with pytest.raises(Unreachable, match="pente serve"):
        Client(f"http://127.0.0.1:{free_port()}").fit(**POINTS)


def test_a_key_loses_its_padding_and_is_never_shown():
    with listener(lambda *_: (200, {}, b"{}")) as server:
        with Client(f"http://{server.host}", " secret\r\n") as client:
            client.job("j")
        for key in ("secret\nsecret", "secret\0", "secret€"):
            with pytest.raises(PenteError, match="API key") as refusal:
                Client(f"http://{server.host}", key)
            assert "secret" not in repr(refusal.value)
    assert [headers["Authorization"] for _, headers, _ in server.received] == ["Bearer secret"]
