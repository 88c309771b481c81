"""The floor: a job that does nothing, through gunicorn, Flask, Celery and a durable Redis."""

import os
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import redis
from celery import Celery
from flask import Flask

_URL = os.environ.get("NOOP_REDIS_URL", "unix:///unset")
_redis = redis.Redis.from_url(_URL)

celery = Celery(broker=_URL.replace("unix", "redis+socket", 1))
celery.conf.update(
    task_ignore_result=True,
    worker_disable_prefetch=True,
    worker_enable_remote_control=False,
    broker_transport_options={"ack_emulation": False},
)
flask = Flask(__name__)


@celery.task
def finish(job_id: str) -> None:
    _redis.lpush(job_id, "done")


@flask.post("/v1/fits")
def submit() -> dict[str, str]:
    job_id = uuid.uuid4().hex
    finish.delay(job_id)
    _redis.blpop([job_id], 4)
    return {"id": job_id}


@contextmanager
def serving(redis_url: str, port: int, processes: int) -> Iterator[None]:
    env = os.environ | {"NOOP_REDIS_URL": redis_url}
    web = ["gunicorn", f"-b127.0.0.1:{port}", f"-w{processes}", "--threads=16", "--keep-alive=75"]
    web += ["--no-control-socket", f"{__name__}:flask"]
    work = ["celery", "-A", f"{__name__}:celery", "worker", f"-c{processes}"]
    work += ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with ExitStack() as stack:
        for command in (web, work):
            process = subprocess.Popen([sys.executable, "-m", *command], env=env, **quiet)
            stack.callback(stack.enter_context(process).terminate)
        yield
