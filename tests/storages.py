"""Pente on each kind of storage, and ways to compare what two requests gave."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from unittest import mock

import pytest

from tests.redises import PrivateRedis
from tests.servers import Api, Server, free_port, kill_with_children, until

# With so little memory, even a short table is spooled, read in pieces and prepared by a worker.
_CRAMPED = {"memory_values": 16, "api_processes": 1, "worker_concurrency": 1}
_CRAMPED |= {"api_keys": "mine,theirs"}
_USER, _PASSWORD = "pente", "only-for-tests"


@contextmanager
def redis_only():
    with PrivateRedis() as redis, Server(redis_url=redis.url, **_CRAMPED) as server:
        server.files = lambda: {key.decode()[11:] for key in redis.admin.keys("pente:file:*")}
        yield server


@contextmanager
def on_s3():
    """An API and two workers that share only Redis and a bucket."""
    with _bucket() as (url, files), PrivateRedis() as redis:
        server = Server(redis_url=redis.url, storage_url=url, **_CRAMPED)
        server.files = files
        with server, server.another_worker() as worker:
            until(lambda: b"\npente_worker_slots 2" in server.get("/metrics").body, 60)
            yield server
            kill_with_children(worker)


@contextmanager
def _bucket():
    """MinIO on loopback. The client is told everything, so that it asks no other address."""
    if not shutil.which("minio"):
        pytest.skip("minio is not on PATH; conda-forge's minio-server has it")
    minio = Api(free_port())
    address = f"127.0.0.1:{minio.port}"
    own = {"ROOT_USER": _USER, "ROOT_PASSWORD": _PASSWORD, "UPDATE": "off", "BROWSER": "off"}
    env = os.environ | {f"MINIO_{name}": value for name, value in own.items()}
    with (
        mock.patch.dict(os.environ, AWS_EC2_METADATA_DISABLED="true"),
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            ["minio", "server", "--quiet", "--address", address, f"{folder}/data"],
            env=env | {"HOME": folder},
        ) as process,
    ):
        try:
            import pyarrow.fs

            until(lambda: minio.answers("/minio/health/cluster") == 200, 60)
            url = (
                f"s3://{_USER}:{_PASSWORD}@pente/rows"
                f"?endpoint_override={address}&scheme=http&region=us-east-1"
            )
            client, path = pyarrow.fs.FileSystem.from_uri(f"{url}&allow_bucket_creation=true")
            client.create_dir("pente")
            listing = pyarrow.fs.FileSelector(path)
            yield url, lambda: {file.base_name for file in client.get_file_info(listing)}
        finally:
            process.kill()


def nearly(expected):
    """Equal to 1e-12. Clusters that are met in another order are summed in another."""
    if isinstance(expected, dict):
        return {name: nearly(value) for name, value in expected.items()}
    if isinstance(expected, list):
        return [nearly(value) for value in expected]
    return pytest.approx(expected, rel=1e-12, abs=0) if isinstance(expected, float) else expected


def outcome(server, reply):
    """A fit's result, a batch's items, or the words of a refusal or of a failure."""
    if reply.status != 201:
        return reply.detail
    job = reply.json
    if job["status"] == "failed":
        return job["error"]["detail"]
    return server.items(job) if job["kind"] == "batch" else job["result"]
