"""Jobs stored by each released format still open, and unfinished ones still finish.

A file in `stored/` holds Redis's keys as that release wrote them, and what it answered for each
path once every job had ended. Never regenerate one: add a file for a new format.
"""

import json
from base64 import b64decode

import pytest
from pytest import approx

from tests.servers import ROOT, Server


def restore(redis, keys):
    with redis.pipeline() as pipeline:
        for key, (kind, value) in keys.items():
            if kind == "hash":
                pipeline.hset(key, mapping={name: b64decode(held) for name, held in value.items()})
            elif kind == "zset":
                pipeline.zadd(key, value)
            else:
                pipeline.rpush(key, *value)
        pipeline.execute()


def assert_holds(found, expected):
    """Later releases may add fields, and another CPU may round the last digits differently."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_holds(found[name], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    else:
        assert found == (approx(expected, rel=1e-9) if isinstance(expected, float) else expected)


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/stored/*.json")), ids=lambda p: p.stem)
def test_stored_jobs(path):
    stored = json.loads(path.read_text())
    with Server(api_processes=1, worker_concurrency=1) as server, server.redis() as redis:
        restore(redis, stored["keys"])
        jobs = [server.job(job["id"], wait=30) for job in server.get("/v1/jobs").json["items"]]
        assert [job["status"] for job in jobs] == ["succeeded"] * 4
        for target, expected in stored["replies"].items():
            asked = ("POST", target, {"x": [4]}) if target.endswith("predict") else ("GET", target)
            assert_holds(server.call(*asked).json, expected)
