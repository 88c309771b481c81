"""Real servers on loopback, for the tests and the benchmarks."""

import contextlib
import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

import psutil
import redis

from pente import Client

ROOT = Path(__file__).parent.parent
PENTE = str(Path(sys.executable).with_name("pente"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def until(condition, seconds=20, pause=0.02):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return value


def environment(**settings):
    """This process's environment, with only the given Pente settings."""
    plain = {name: value for name, value in os.environ.items() if not name.startswith("PENTE_")}
    return plain | {f"PENTE_{name.upper()}": str(value) for name, value in settings.items()}


def _refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body, parse_constant=_refuse)

    @property
    def detail(self):
        assert self.headers["Content-Type"] == "application/problem+json"
        return self.json["detail"]


class Api:
    """Plain HTTP to one port, with no retries to hide anything."""

    def __init__(self, port, key=None):
        self.port, self.url, self.key = port, f"http://127.0.0.1:{port}", key

    def call(self, method, path, body=None, headers=None, timeout=70, **query):
        headers = dict(headers or {})
        if self.key:
            headers["Authorization"] = f"Bearer {self.key}"
        if isinstance(body, dict | list):
            body = json.dumps(body)
            headers.setdefault("Content-Type", "application/json")
        target = f"{path}?{urlencode(query, doseq=True)}" if query else path
        with contextlib.closing(
            http.client.HTTPConnection("127.0.0.1", self.port, timeout)
        ) as link:
            # A refusal may come before the whole body has gone.
            with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                link.request(method, target, body, headers)
            reply = link.getresponse()
            return Reply(reply.status, reply.headers, reply.read())

    def get(self, path, **query):
        return self.call("GET", path, **query)

    def start(self, path="/v1/fits", **body):
        reply = self.call("POST", path, body)
        assert reply.status == 202, reply.body
        return reply.json["id"]

    def job(self, job_id, wait=0):
        return self.call("GET", f"/v1/jobs/{job_id}", headers={"Prefer": f"wait={wait}"}).json

    def run(self, path="/v1/fits", **body):
        reply = self.call("POST", path, body, {"Prefer": "wait=60"})
        assert reply.status == 201, reply.body
        return reply.json

    def fit(self, **body):
        return self.run(**body)["result"]

    def upload(self, body, media_type="text/csv", headers=None, **query):
        path = "/v1/batches" if "group_by" in query else "/v1/fits"
        headers = {"Content-Type": media_type, "Prefer": "wait=60", **(headers or {})}
        return self.call(
            "POST", path, body.encode() if isinstance(body, str) else body, headers, **query
        )

    def store(self, body, media_type="text/csv", headers=None, to=None, **query):
        """Make a dataset, or append `to` one. A dict is sent as JSON."""
        path = "/v1/datasets" if to is None else f"/v1/datasets/{to}/rows"
        if not isinstance(body, dict):
            headers = {"Content-Type": media_type, **(headers or {})}
        body = body.encode() if isinstance(body, str) else body
        return self.call("POST", path, body, headers, **query)

    def fit_stored(self, dataset_id, headers=None, **options):
        path = "/v1/batches" if "group_by" in options else "/v1/fits"
        headers = {"Prefer": "wait=60", **(headers or {})}
        return self.call("POST", path, {"dataset": dataset_id, **options}, headers)

    def items(self, job, **filters):
        reply = self.get(f"/v1/jobs/{job['id']}/results", format="jsonl", **filters)
        assert reply.status == 200, reply.body
        return [json.loads(line, parse_constant=_refuse) for line in reply.body.splitlines()]

    def answers(self, path):
        """The status of a GET, or None if nothing is listening."""
        try:
            return self.get(path).status
        except OSError, http.client.HTTPException:
            return None

    def is_ready(self):
        return self.answers("/readyz") == 200

    def client(self, **options):
        return Client(self.url, self.key, **options)


def _kill(victims):
    for victim in victims:
        with contextlib.suppress(psutil.NoSuchProcess):
            victim.kill()


def kill_with_children(process):
    """To stop in order would take seconds."""
    if process.poll() is None:
        parent = psutil.Process(process.pid)
        victims = [parent, *parent.children(recursive=True)]
        _kill(victims)
        process.wait()
        until(lambda: not any(map(is_alive, victims)))


class Server(Api):
    """`pente serve` with a data folder of its own. Keywords are settings."""

    def __init__(self, **settings):
        super().__init__(free_port(), str(settings.get("api_keys", "")).split(",")[0])
        self._folder = tempfile.TemporaryDirectory(prefix="pente-test-")
        self.folder = Path(self._folder.name)
        self.environment = environment(**settings) | {"TMPDIR": str(self.folder)}

    def __enter__(self):
        self.launch()
        return self

    def __exit__(self, *_):
        kill_with_children(self.process)
        self._folder.cleanup()

    def launch(self):
        command = [PENTE, "serve", "--port", str(self.port), "--data-dir", self.folder / "data"]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)
        try:
            until(lambda: self.process.poll() is not None or self.is_ready(), 180)
            assert self.process.poll() is None, self.log
        except BaseException:
            self.stop()
            raise

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(30)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def part(self, name):
        """The process that is `redis`, `api` or `worker`, and then its children."""

        def find():
            for child in psutil.Process(self.process.pid).children():
                with contextlib.suppress(psutil.NoSuchProcess):
                    words = child.cmdline()
                    if name in words or (words and Path(words[0]).name.startswith(name)):
                        return [child, *child.children(recursive=True)]
            return None

        return until(find)

    def kill(self, what):
        """kill -9 a `pool` process, the `worker`, the `api`, `redis`, or `all` and the parent."""
        if what == "all":
            kill_with_children(self.process)
            self.launch()
        else:
            _kill(self.part("worker")[1:2] if what == "pool" else self.part(what))

    @property
    def redis_url(self):
        if url := self.environment.get("PENTE_REDIS_URL"):
            return url
        newest = max(self.folder.glob("pente-*/redis.sock"), key=lambda path: path.stat().st_mtime)
        return f"unix://{newest}"

    @property
    def rows_folder(self):
        return self.folder / "data" / "rows"

    def files(self):
        """The names of the files in its storage."""
        return {path.name for path in self.rows_folder.iterdir()}

    @property
    def shared_settings(self):
        """What one more part needs, to join this server's."""
        storage = self.environment.get("PENTE_STORAGE_URL", self.rows_folder)
        return {"redis_url": self.redis_url, "storage_url": str(storage)}

    @contextlib.contextmanager
    def another_worker(self):
        """A worker of one slot on the same Redis, as on a second machine."""
        env = self.environment | {f"PENTE_{n.upper()}": v for n, v in self.shared_settings.items()}
        with subprocess.Popen(
            [PENTE, "worker", "--concurrency=1"],
            env=env,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as worker:
            try:
                yield worker
            finally:
                worker.terminate()

    def redis(self):
        return redis.Redis.from_url(self.redis_url)


@contextlib.contextmanager
def lone_api(*arguments, wrapper=(), variables=None, log=None, **settings):
    """`pente api` in one process, once it answers. `wrapper` is a command that runs it."""
    api = Api(free_port())
    command = [*wrapper, PENTE, "api", "--port", str(api.port), *arguments]
    env = environment(api_processes=1, **settings) | (variables or {})
    with subprocess.Popen(command, env=env, stderr=log) as api.process:
        try:
            until(lambda: api.process.poll() is not None or api.answers("/healthz"), 60)
            assert api.process.poll() is None
            yield api
        finally:
            api.process.terminate()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    except psutil.NoSuchProcess:
        return False
