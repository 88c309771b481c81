"""A Redis that can lose or evict jobs is refused, whenever it turns up."""

import contextlib
import socket
import subprocess

import pytest

from pente.local import redis_server
from pente.store.connection import Connection, Unavailable
from pente.store.durability import DurabilityCheck, VolatileRedis
from tests.samples import POINTS
from tests.servers import PENTE, environment, free_port, lone_api, until

DURABLE = redis_server.DURABILITY
NO_CONFIG = ("--rename-command", "CONFIG", "")


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def url(port):
    return f"redis://127.0.0.1:{port}"


@pytest.fixture
def start_redis(port, tmp_path):
    def answers():
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with contextlib.ExitStack() as stack:

        def start(*options):
            place = ["--bind", "127.0.0.1", "--port", str(port), "--dir", tmp_path]
            command = [redis_server.executable(), *place, *options]
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
            stack.callback(process.kill)
            until(answers)
            return process

        yield start


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ((*DURABLE, "--appendfsync", "everysec"), "`appendfsync always` .it is everysec"),
        ((*DURABLE, "--no-appendfsync-on-rewrite", "yes"), "`no-appendfsync-on-rewrite no`"),
        ((*DURABLE, *NO_CONFIG, "--maxmemory-policy", "volatile-lru"), "noeviction"),
        (NO_CONFIG, "`appendonly yes`"),
        ((*DURABLE, "--user", "default", "on", "nopass", "+@all", "-info"), "run INFO"),
    ],
)
def test_each_fault_is_named(start_redis, url, options, words):
    start_redis(*options)
    with pytest.raises(VolatileRedis, match=words):
        DurabilityCheck(Connection(url)).require_if_reachable()


@pytest.mark.parametrize(
    "options", [NO_CONFIG, ("--user", "default", "on", "nopass", "+@all", "-config")]
)
def test_a_managed_server_passes_with_a_warning(start_redis, url, options, caplog):
    start_redis(*DURABLE, *options)
    DurabilityCheck(Connection(url)).require()
    assert "appendfsync" in caplog.text


def test_a_redis_that_is_loading_is_not_taken_for_a_volatile_one(start_redis, url):
    first = start_redis(*DURABLE)
    Connection(url, 30).run(*[("SET", number, "") for number in range(5000)])
    first.kill()
    first.wait()
    start_redis(*DURABLE, "--key-load-delay", "100")
    check = DurabilityCheck(Connection(url, 30))
    with pytest.raises(Unavailable):
        check.require()

    def passes():
        with contextlib.suppress(Unavailable):
            check.require()
            return True

    until(passes)


def test_a_stock_redis_stops_the_start_unless_it_is_allowed(start_redis, url):
    start_redis()
    for command in ("api", "serve"):
        done = subprocess.run(
            [PENTE, command, "--port", "0"],
            env=environment(redis_url=url),
            capture_output=True,
            text=True,
            timeout=60,
        )
        [line] = done.stderr.splitlines()
        assert done.returncode == 1 and "PENTE_ALLOW_VOLATILE_REDIS" in line
        assert "appendonly yes" in line and "appendfsync always" in line
    with lone_api(redis_url=url, allow_volatile_redis="true") as api:
        assert api.call("POST", "/v1/fits", POINTS).status == 202


def test_a_redis_that_comes_late_is_checked_too(start_redis, url):
    with lone_api(redis_url=url) as api:
        assert api.call("POST", "/v1/fits", POINTS).status == 503
        start_redis()
        for reply in (api.call("POST", "/v1/fits", POINTS), api.get("/readyz")):
            assert reply.status == 503 and "appendonly yes" in reply.detail
        assert api.get("/v1/jobs").json["items"] == []
        Connection(url).run(("CONFIG", "SET", "appendonly", "yes", "appendfsync", "always"))
        assert api.call("POST", "/v1/fits", POINTS).status == 202
