"""Pente on an operator's own Redis, as docs/redis.md describes it, and Celery's tools."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import quote

import pytest

from pente.errors import PenteError
from pente.store import failures, wakeups
from pente.store.catalog import count_slots
from pente.store.connection import Connection, Unavailable
from tests.redises import PrivateRedis
from tests.samples import ENDLESS, POINTS, dataset
from tests.servers import PENTE, ROOT, Server, environment, free_port, until

PASSWORD = "p@ss;w/o?r#d"
QUOTED = quote(PASSWORD, safe="")
[ACL] = re.findall(r"ACL SETUSER[^`]*", (ROOT / "docs/redis.md").read_text())


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    """It has TLS for 127.0.0.1 alone, a plain port, and the documented user for database 2."""
    folder, plain, secure = tmp_path_factory.mktemp("tls"), free_port(), free_port()
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    make = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    )
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*make.split(), *names], check=True, capture_output=True)
    with PrivateRedis(
        *("--bind", "127.0.0.1", "--port", plain, "--tls-port", secure),
        *("--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"),
    ) as redis:
        redis.admin.execute_command(
            *ACL.replace("PASSWORD", PASSWORD).replace("/0.", "/2.").split()
        )
        redis.places = {
            "plain": plain,
            "secure": secure,
            "ca": certificate,
            "socket": redis.folder / "s",
            "password": QUOTED,
        }
        yield redis


@pytest.fixture(scope="module")
def server(redis, tmp_path_factory):
    """On TLS and that ACL, with another program's Celery settings, and billiard as on macOS."""
    url = (
        "rediss://127.0.0.1:{secure}?db=2&username=pente&password={password}"
        "&socket_keepalive=true&ssl_ca_certs={ca}"
    )
    settings = {"worker_concurrency": 1, "api_processes": 1, "worker_stay_seconds": 0.02}
    server = Server(redis_url=url.format(**redis.places), **settings)
    hooks = tmp_path_factory.mktemp("macos")
    (hooks / "sitecustomize.py").write_text("import billiard\nbilliard.set_start_method('spawn')")
    elsewhere = f"redis://127.0.0.1:{redis.places['plain']}/9"
    server.environment |= {"PYTHONPATH": str(hooks), "CELERY_BROKER_URL": elsewhere}
    with server:
        yield server
        assert "crashed" not in server.log
        assert PASSWORD not in server.log and QUOTED not in server.log


def celery(server, *arguments):
    command = [sys.executable, "-m", "celery", "-A", "worker.app", *arguments, "--timeout=2"]
    return subprocess.check_output(command, env=server.environment, text=True)


def test_jobs_and_celerys_tools_work_within_the_documented_acl(redis, server):
    assert server.run("/v1/batches", datasets=[dataset(2000)] * 2)["result"]["usable"] == 2
    assert server.call("POST", "/v1/fits", POINTS, {"Idempotency-Key": "k"}).status == 202
    job_id = server.start(**ENDLESS)
    until(lambda: server.job(job_id)["progress"]["iterations"])
    assert "pong" in celery(server, "inspect", "ping")
    assert server.call("DELETE", f"/v1/jobs/{job_id}").status == 204
    assert (server.get("/v1/jobs").status, server.get("/metrics").status) == (200, 200)

    app, seen = wakeups.celery_app(server.environment["PENTE_REDIS_URL"]), set()
    with app.connection() as connection:
        receiver = app.events.Receiver(connection, {"*": lambda event: seen.add(event["type"])})
        app.control.enable_events()
        for _ in receiver.itercapture(timeout=20):
            if {"task-succeeded", "worker-heartbeat"} <= seen:
                break
            assert server.fit(**POINTS)["usable"]
    # redis-py introduces itself with CLIENT commands, and does without if they are denied.
    denied = {entry["object"] for entry in redis.admin.acl_log()}
    assert {name for name in denied if not name.startswith("client")} == set()
    assert set(redis.admin.info("keyspace")) == {"db2"}


@contextmanager
def without(redis, command):
    redis.admin.execute_command("ACL", "SETUSER", "pente", f"-{command}")
    try:
        yield
    finally:
        redis.admin.execute_command("ACL", "SETUSER", "pente", f"+{command}")


@pytest.mark.parametrize("command", ["info", "evalsha", "hlen"])
def test_a_denied_command_is_named_and_is_not_ready(redis, server, command):
    with without(redis, command):
        ready, submitted = server.get("/readyz"), server.call("POST", "/v1/fits", POINTS)
    assert (ready.status, submitted.status) == (503, 503)
    assert "ACL" in ready.detail or command.upper() in ready.detail
    assert re.search(f"redis denied a command.*{command}", server.log, re.IGNORECASE)
    assert "redis unavailable" not in server.log
    assert server.fit(**POINTS)["usable"]


def test_an_error_in_the_script_is_not_an_outage(redis, server):
    job_id = server.run(**POINTS)["id"]
    Connection(f"{redis.url}?db=2").run(("HSET", f"pente:job:{job_id}", "format", "unreadable"))
    assert server.get("/v1/jobs").status == 500
    assert "redis command failed" in server.log and "redis unavailable" not in server.log
    assert server.call("DELETE", f"/v1/jobs/{job_id}").status == 204


def test_a_batch_that_can_never_fit_is_too_large(server):
    reply = server.call("POST", "/v1/batches", {"datasets": [POINTS] * 3000, "degree": 500})
    assert reply.status == 413 and "PENTE_MAX_REDIS_BYTES" in reply.detail


def test_a_new_worker_works_on_a_full_redis_that_lacks_the_script(redis, server):
    ended, running = server.run(**POINTS)["id"], server.start(**ENDLESS)
    redis.admin.config_set("maxmemory", 1)
    try:
        redis.admin.script_flush()
        [worker, *_] = server.part("worker")
        worker.terminate()
        until(lambda: not worker.is_running())
        stopped_at = server.job(running)["progress"]["iterations"]
        until(lambda: server.job(running)["progress"]["iterations"] > stopped_at, 60)
        until(server.is_ready)
        assert server.job(ended)["result"]["usable"]
        assert server.call("DELETE", f"/v1/jobs/{running}").status == 204
    finally:
        redis.admin.config_set("maxmemory", 0)
    assert server.fit(**POINTS)["usable"]


@pytest.mark.parametrize(
    "url",
    [
        "redis://pente:{password}@127.0.0.1:{plain}/2",
        "redis://pente@127.0.0.1:{plain}/1?db=2&password={password}&socket_timeout=3&client_name=a",
        "redis://pente:{password}@127.0.0.1:{plain}/2?protocol=3&decode_responses=true",
        "redis://pente:{password}@127.0.0.1:{plain}/2/?retry_on_timeout=true&max_connections=9",
        "rediss://pente:{password}@127.0.0.1:{secure}/2?ssl_ca_certs={ca}&ssl_cert_reqs=required",
        "unix://pente:{password}@{socket}?db=2",
        "unix://{socket}?password={password}&username=pente&db=2&health_check_interval=5",
    ],
)
def test_the_broker_is_where_the_store_is(redis, url):
    url = url.format(**redis.places)
    assert count_slots(Connection(url)) >= 0
    with wakeups.celery_app(url).connection() as connection:
        assert QUOTED not in connection.as_uri()  # as Celery logs it
        client = connection.default_channel.client
        client.lpush("probe", "here")
    assert Connection(url).run(("LPOP", "pente:probe")) == [b"here"]
    assert Connection(f"{redis.url}?db=2").run(("EXISTS", "pente:probe")) == [0]


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("rediss://pente:{password}@127.0.0.1:{secure}", failures.CERTIFICATE),
        ("rediss://pente:{password}@localhost:{secure}?ssl_ca_certs={ca}", failures.CERTIFICATE),
        ("redis://pente:wrong@127.0.0.1:{plain}", failures.PASSWORD),
        ("unix://{socket}?db=99", failures.FAULT),
        ("unix://{socket}-absent", failures.OUTAGE),
    ],
)
def test_the_store_and_the_broker_refuse_alike(redis, url, cause):
    url = url.format(**redis.places)
    for attempt in (lambda: count_slots(Connection(url)), lambda: wakeups.count_waiting(url)):
        with pytest.raises(Unavailable) as raised:
            attempt()
        assert failures.explain(raised.value) is cause


@pytest.mark.parametrize(
    "url", ["redis://h?sokcet_timeout=1", "redis://h?db=x", "redis://u:se/cret@h"]
)
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(PenteError, match="PENTE_REDIS_URL") as raised:
        Connection(url)
    assert "'se'" not in str(raised.value)


def test_a_worker_logs_a_wrong_password(redis):
    env = environment(redis_url=f"redis://pente:wrong@127.0.0.1:{redis.places['plain']}")
    with subprocess.Popen([PENTE, "worker"], env=env, stderr=subprocess.PIPE) as worker:
        line = worker.stderr.readline()
        worker.terminate()
    assert b"redis refused the password" in line


def test_each_worker_has_its_own_health(server):
    worker = until(lambda: server.is_ready() and server.part("worker")[0])
    folder = worker.environ()["TMPDIR"]

    def is_healthy(*process_id):
        command = [sys.executable, "-m", "worker.health", *map(str, process_id)]
        return not subprocess.call(command, env=os.environ | {"TMPDIR": folder})

    beat_once = (
        "import os; from worker.health import Pulse; p = Pulse(); p.beat(); "
        "os.utime(p._file.name, (0, 0)); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    env = os.environ | {"TMPDIR": folder}
    with subprocess.Popen([sys.executable, "-c", beat_once], env=env, **pipes) as stuck:
        stuck.stdout.readline()
        assert [is_healthy(worker.pid), is_healthy(stuck.pid), is_healthy()] == [True, False, False]
        stuck.kill()
    assert is_healthy()  # a dead worker's file no longer counts
