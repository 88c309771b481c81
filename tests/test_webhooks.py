"""Webhooks, sent to listeners on loopback."""

import base64
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from standardwebhooks import Webhook

from tests.listeners import listener
from tests.samples import ENDLESS, POINTS
from tests.servers import Server, until
from worker.posting import post

SECRET = "whsec_" + base64.b64encode(b"a secret for these tests").decode()
RELEASE = threading.Event()


@pytest.fixture(scope="module")
def unlisted():
    with listener() as server:
        yield server


@pytest.fixture(scope="module")
def hooks(unlisted):
    def answer(path, count):
        if path == "/slow":
            RELEASE.wait(30)
        if path == "/moved":
            return 307, {"Location": f"http://{unlisted.host}/"}, b""
        return 500 if path == "/flaky" and count == 1 else 204, {}, b""

    with listener(answer) as server:
        yield server


@pytest.fixture(scope="module")
def server(hooks):
    with Server(webhook_hosts=hooks.host, webhook_secret=SECRET, worker_concurrency=1) as server:
        yield server


def deliveries(hooks, path, count=1):
    def found():
        matching = [(headers, body) for where, headers, body in hooks.received if where == path]
        return matching if len(matching) >= count else None

    return until(found)


def test_the_ended_job_arrives_signed(server, hooks):
    job = server.run(**POINTS, webhook_url=f"http://{hooks.host}/done?token=private")
    [(headers, body)] = deliveries(hooks, "/done?token=private")
    event = Webhook(SECRET).verify(body, headers)
    assert event == {"type": "job.succeeded", "timestamp": job["finished_at"], "data": job}
    until(lambda: "webhook delivered" in server.log)
    assert server.job(job["id"])["webhook"] == {"status": "delivered", "attempts": 1}
    assert "private" not in server.log and SECRET not in server.log


def test_a_canceled_job_is_announced(server, hooks):
    job_id = server.start(**ENDLESS, webhook_url=f"http://{hooks.host}/canceled")
    server.call("POST", f"/v1/jobs/{job_id}/cancel")
    [(headers, body)] = deliveries(hooks, "/canceled")
    assert Webhook(SECRET).verify(body, headers)["type"] == "job.canceled"


def test_failures_are_retried_and_redirects_are_not_followed(server, hooks, unlisted):
    for path in ("/flaky", "/moved"):
        server.run(**POINTS, webhook_url=f"http://{hooks.host}{path}")
    first, second = deliveries(hooks, "/flaky", 2)
    assert (first[0]["webhook-id"], first[1]) == (second[0]["webhook-id"], second[1])
    deliveries(hooks, "/moved", 2)
    assert unlisted.received == []


def test_a_slow_receiver_holds_up_no_fit(server, hooks):
    server.run(**POINTS, webhook_url=f"http://{hooks.host}/slow")
    deliveries(hooks, "/slow")
    attempts = server.log.count("webhook retried")
    assert server.fit(**POINTS)["usable"]
    assert server.log.count("webhook retried") == attempts
    RELEASE.set()


@pytest.mark.parametrize(
    "url",
    [
        "http://{other}/",
        "http://{listed}@{other}/",
        "http://{other}\\@{listed}/",
        "http://{other}#{listed}",
        "ftp://{listed}/",
        "{listed}",
        "http://[",
        "",
    ],
)
def test_other_hosts_are_refused(server, hooks, unlisted, url):
    body = POINTS | {"webhook_url": url.format(listed=hooks.host, other=unlisted.host)}
    reply = server.call("POST", "/v1/fits", body)
    assert reply.status == 422 and "PENTE_WEBHOOK_HOSTS" in reply.detail
    assert unlisted.received == []


def test_the_environments_proxy_carries_a_webhook(monkeypatch):
    with listener(lambda path, count: (204 if "://" in path else 403, {}, b"")) as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"http://{proxy.host}")
        assert post("http://hooks.invalid/done", b"{}", {}, 10) == 204
        assert post("https://hooks.invalid/done", b"{}", {}, 10) is None  # the tunnel is refused
    paths = [path for path, _, _ in proxy.received]
    assert paths == ["http://hooks.invalid/done", "hooks.invalid:443"]


def test_the_time_limit_covers_a_reply_that_trickles():
    def trickle(listening):
        with listening.accept()[0] as caller, pytest.raises(OSError):
            caller.sendall(b"HTTP/1.1 200 OK\r\nSlow: ")
            for _ in range(400):
                caller.sendall(b"a")
                time.sleep(0.05)

    with socket.create_server(("127.0.0.1", 0)) as listening, ThreadPoolExecutor(1) as pool:
        was_cut_off = pool.submit(trickle, listening)
        assert post(f"http://127.0.0.1:{listening.getsockname()[1]}/", b"{}", {}, 0.5) is None
        was_cut_off.result()
