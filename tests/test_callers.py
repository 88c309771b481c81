"""Callers that are slow, stall or send too long a head harm nobody else."""

import contextlib
import http.client
import socket
import time

import pytest

from tests.samples import POINTS
from tests.servers import lone_api, until

MEBIBYTE = 2**20
LARGE_FILE = "/docs/swagger-ui-bundle.js"
POST = "POST /v1/fits HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"


@pytest.fixture(scope="module")
def impatient(api, tmp_path_factory):
    log = tmp_path_factory.mktemp("impatient") / "log"
    with (
        log.open("ab") as stream,
        lone_api(log=stream, stall_seconds=1, max_uploads=2, **api.shared_settings) as server,
    ):
        server.read_log = log.read_text
        yield server
    assert '"level":"error"' not in log.read_text()


@contextlib.contextmanager
def calling(server, text, count=1):
    """Connections that have sent the text, and that buffer little of what they are sent."""
    with contextlib.ExitStack() as stack:
        links = [stack.enter_context(socket.socket()) for _ in range(count)]
        for link in links:
            link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1000)
            link.settimeout(30)
            link.connect(("127.0.0.1", server.port))
            link.sendall(text.encode())
        yield links


def reply_on(link):
    reply = http.client.HTTPResponse(link)
    reply.begin()
    return reply


def dropped(server):
    return server.read_log().count("caller dropped")


def test_a_url_may_have_a_mebibyte(api):
    names = [f"{number}-{'long' * 240}" for number in range(500)]
    rows = [[*names, "y"], ["1"] * 501, ["2"] * 501]
    reply = api.upload("\n".join(map(",".join, rows)), x=names, y="y", max_iterations=1)
    assert reply.status == 201 and reply.json["status"] == "succeeded"
    assert api.get("/" + "a" * (MEBIBYTE - 1)).status == 404
    assert "too long" in api.get("/" + "a" * MEBIBYTE).detail


def test_a_head_that_never_ends_is_refused(api):
    with calling(api, "GET /" + "a" * (MEBIBYTE + 2**16)) as [link], reply_on(link) as reply:
        assert reply.status == 400 and b"too long" in reply.read()


@pytest.mark.parametrize(
    "start",
    [
        "GET /",
        f"{POST}Content-Length: {MEBIBYTE}\r\n\r\n",
        f"{POST}Transfer-Encoding: chunked\r\n\r\nfffff\r\n",
        "GET /healthz HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\n\r\n",
    ],
    ids=["head", "upload", "chunked upload", "unread body"],
)
def test_a_trickle_is_dropped_and_frees_its_place(impatient, start):
    before = dropped(impatient)
    with calling(impatient, start, 2) as links:

        def trickle():
            for link in links:
                with contextlib.suppress(OSError):
                    link.send(b"1111")
            return dropped(impatient) == before + 2

        until(trickle, pause=0.2)
        assert impatient.run(x=[1, 2] * 50_000, y=[1, 3] * 50_000)["status"] == "succeeded"


def test_a_slow_upload_and_a_slow_reader_that_keep_moving_are_served(impatient):
    body = str(POINTS).replace("'", '"').encode().ljust(6 * 4096)
    with (
        calling(impatient, f"{POST}Content-Length: {len(body)}\r\n\r\n") as [upload],
        calling(impatient, f"GET {LARGE_FILE} HTTP/1.1\r\nHost: localhost\r\n\r\n") as [download],
        reply_on(download) as file,
    ):
        received = b""
        for start in range(0, len(body), 4096):
            time.sleep(0.3)
            upload.sendall(body[start : start + 4096])
            received += file.read(50_000)
        with reply_on(upload) as reply:
            assert reply.status == 202
        assert received + file.read() == impatient.get(LARGE_FILE).body


def test_a_caller_that_stops_reading_is_dropped(impatient):
    before = dropped(impatient)
    with calling(impatient, f"GET {LARGE_FILE} HTTP/1.0\r\nHost: localhost\r\n\r\n") as [link]:
        until(lambda: dropped(impatient) > before)
        with pytest.raises(ConnectionResetError), reply_on(link) as reply:
            reply.read()


def test_more_stalled_callers_than_threads_leave_room_for_others(api):
    """None of these callers' time runs out, so an answer shows that they did not hold it up."""
    with (
        lone_api(stall_seconds=3600, **api.shared_settings) as server,
        calling(server, f"GET {LARGE_FILE} HTTP/1.1\r\nHost: localhost\r\n\r\n", 215),
        calling(server, "GET /healthz HTTP/1.0\r\nHost: localhost\r\n\r\n", 50),  # and linger
        calling(server, "", 50),
    ):
        assert server.call("GET", "/healthz", timeout=30).status == 200
        assert server.fit(**POINTS)["usable"]
