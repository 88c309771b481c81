"""The client and the network: certificates, proxies and restarts. All of it is on loopback."""

import base64
import os
import select
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import contextmanager

import pytest

from pente import ApiError, Client, Unreachable
from pente.client.proxies import proxy_for
from tests.listeners import listener
from tests.servers import free_port

JOB = b'{"id": "j"}'
REPLY = b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 11\r\n\r\n" + JOB


@pytest.fixture(autouse=True)
def no_proxy_is_set(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@contextmanager
def serving(handle):
    """A TCP server that gives each connection to `handle`, and counts them."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            server.connections += 1
            handle(self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.connections, server.port = 0, server.server_address[1]
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def secure(tmp_path):
    """An HTTPS server whose own certificate names pente.invalid and 127.0.0.1."""
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    names = ["-addext", "subjectAltName=DNS:pente.invalid,IP:127.0.0.1"]
    command = [*make.split(), *names, "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    def answer(link):
        with context.wrap_socket(link, server_side=True) as secured:
            if secured.recv(65536):
                secured.sendall(REPLY)

    with serving(answer) as server:
        server.certificate, server.handle_error = str(certificate), lambda *_: None
        yield server


def test_a_bad_certificate_is_named_and_not_retried(secure, monkeypatch):
    with pytest.raises(Unreachable, match="self.signed certificate.*SSL_CERT_FILE"):
        Client(f"https://127.0.0.1:{secure.port}").job("j")
    assert secure.connections == 1
    monkeypatch.setenv("SSL_CERT_FILE", secure.certificate)
    assert Client(f"https://127.0.0.1:{secure.port}").job("j") == {"id": "j"}
    with pytest.raises(Unreachable, match="Hostname mismatch"):
        Client(f"https://localhost:{secure.port}").job("j")
    assert secure.connections == 3


def test_https_to_a_plain_server_is_named_and_not_retried():
    with serving(lambda link: link.recv(65536) and link.sendall(REPLY)) as server:
        with pytest.raises(Unreachable, match="TLS"):
            Client(f"https://127.0.0.1:{server.port}").job("j")
        assert server.connections == 1


def test_https_is_tunnelled_through_the_proxy(secure, monkeypatch):
    heads = []

    def tunnel(link):
        heads.append(link.recv(65536))
        with socket.create_connection(("127.0.0.1", secure.port)) as onward:
            link.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {link: onward, onward: link}
            while piece := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(piece)

    monkeypatch.setenv("SSL_CERT_FILE", secure.certificate)
    with serving(tunnel) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:p%40ss@127.0.0.1:{proxy.port}")
        with Client("https://pente.invalid", "secret") as client:
            assert client.job("j") == {"id": "j"}
    assert heads[0].startswith(b"CONNECT pente.invalid:443") and b"secret" not in heads[0]
    assert base64.b64encode(b"me:p@ss") in heads[0]


def test_http_goes_through_the_proxy_but_for_loopback(monkeypatch):
    with listener(lambda *_: (200, {}, JOB)) as proxy, listener(lambda *_: (200, {}, JOB)) as near:
        monkeypatch.setenv("HTTP_PROXY", proxy.host)
        for url in ("http://pente.invalid:8000", f"http://{near.host}"):
            with Client(url) as client:
                client.job("j")
    assert [path for path, *_ in proxy.received] == ["http://pente.invalid:8000/v1/jobs/j"]
    assert len(near.received) == 1


def test_a_proxy_that_is_absent_or_refuses_is_named_without_its_password(monkeypatch):
    refusal = b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n"
    with serving(lambda link: link.recv(65536) and link.sendall(refusal)) as proxy:
        for port, cause in ((proxy.port, "407"), (free_port(), "refused")):
            monkeypatch.setenv("HTTPS_PROXY", f"http://me:private@127.0.0.1:{port}")
            with pytest.raises(Unreachable, match=f"proxy 127.0.0.1:{port}.*{cause}") as failure:
                Client("https://pente.invalid").job("j")
            assert "private" not in str(failure.value)
        assert proxy.connections == 1


@pytest.mark.parametrize(
    ("host", "is_direct"),
    [
        *((host, True) for host in ("localhost:80", "127.0.0.2", "[::1]:80", "a.own.invalid:80")),
        ("192.0.2.7:8000", True),
        *((host, False) for host in ("198.51.100.7", "known.invalid", "localhost.invalid")),
    ],
)
def test_which_hosts_need_no_proxy(monkeypatch, host, is_direct):
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", "own.invalid, 192.0.2.0/24")
    assert (proxy_for(f"http://{host}") is None) == is_direct


def test_a_server_that_restarts_is_waited_for():
    """It answers, drops a call, cuts a reply short, is busy in words of its own, and answers."""
    busy = b"HTTP/1.1 503 Busy\r\nRetry-After: soon\r\nConnection: close\r\n\r\n"
    replies = iter([REPLY, b"", REPLY[:-3], busy, REPLY])
    with serving(lambda link: link.recv(65536) and link.sendall(next(replies))) as server:
        client = Client(f"http://127.0.0.1:{server.port}")
        assert client.job("j") == client.job("j") == {"id": "j"}
    assert server.connections == 5


def test_no_retry_seconds_means_no_retry():
    with listener(lambda *_: (503, {}, b"")) as server, pytest.raises(ApiError, match="503"):
        Client(f"http://{server.host}", retry_seconds=0).job("j")
    assert len(server.received) == 1
