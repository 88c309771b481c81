"""Jobs stored by each released format still open, and unfinished ones still finish.

A file in `stored/` holds Redis's keys as that release wrote them, less their expiry, and what it
answered once every job had ended. Never regenerate one: add a file for a new format.
"""

import csv
import gzip
import io
import json
import re
from base64 import b64decode

import pyarrow.parquet as pq
import pytest
from pytest import approx

from tests.servers import ROOT, Server

# Format 1 is commit 2fc2e24. The jobs in this file are named for the state they were left in.
EVERY_STAGE = json.loads(
    gzip.decompress((ROOT / "tests/stored/format-1-every-stage.json.gz").read_bytes())
)
JOBS = EVERY_STAGE["jobs"]
ENDED = [name for name, job in JOBS.items() if job["ended"]]

# Text for people, which a later release may word otherwise.
WORDING = {"message", "detail"}
# What rounding decides, once a descent has converged.
ROUNDING = {"iterations", "gradient_norm", "coefficient_error", "prediction_error", "loss_gap"}
# What CHANGELOG.md says has changed since format 1, for the jobs that have such data.
SPECTRUM = {"lambda_max", "lambda_min", "condition_number", "max_stable_learning_rate", "warnings"}
CHANGED = {
    # It is rank deficient. What the data determines now has standard errors and intervals.
    "paused in the triangulation": {
        *("standard_error", "t", "p_value", "lower", "upper", "intercept_se", "se_x1", "se_x2"),
        *("se_x3", "confidence_intervals", "prediction_intervals"),
    },
    # Its powers of a date are now standardised about the middle of their range.
    "paused half-done groups": SPECTRUM,
}


def restore(redis, keys):
    with redis.pipeline() as pipeline:
        for key, (kind, value) in keys.items():
            if kind == "hash":
                pipeline.hset(key, mapping={name: b64decode(held) for name, held in value.items()})
            elif kind == "zset":
                pipeline.zadd(key, value)
            elif kind == "string":
                pipeline.set(key, value)
            else:
                pipeline.rpush(key, *value)
        pipeline.execute()


def assert_holds(found, expected, rel=1e-9, ignored=WORDING, where=""):
    """Later releases may add fields, and another CPU may round the last digits differently."""
    if isinstance(expected, dict):
        if expected.get("stop_reason") == "max_iterations":
            assert found["iterations"] == expected["iterations"], where
        for name in expected.keys() - ignored:
            assert_holds(found[name], expected[name], rel, ignored, f"{where}/{name}")
    elif isinstance(expected, list):
        for place, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, rel, ignored, f"{where}/{place}")
    else:
        assert found == (approx(expected, rel=rel) if type(expected) is float else expected), where


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/stored/*.json")), ids=lambda p: p.stem)
def test_stored_jobs(path):
    stored = json.loads(path.read_text())
    with Server(api_processes=1, worker_concurrency=1) as server, server.redis() as redis:
        restore(redis, stored["keys"])
        jobs = [server.job(job["id"], wait=30) for job in server.get("/v1/jobs").json["items"]]
        assert [job["status"] for job in jobs] == ["succeeded"] * 4
        for target, expected in stored["replies"].items():
            asked = ("POST", target, {"x": [4]}) if target.endswith("predict") else ("GET", target)
            assert_holds(server.call(*asked).json, expected, ignored=set())


@pytest.fixture(scope="module")
def server():
    with Server(api_processes=1, worker_concurrency=1) as server, server.redis() as redis:
        restore(redis, EVERY_STAGE["keys"])
        yield server
        assert "crashed" not in server.log


def answer(server, job, question):
    """What the server says, in the form that was recorded: a refusal is its status."""
    path = f"/v1/jobs/{job['id']}"
    if question == "predict":
        reply = server.call("POST", f"{path}/predict", {"x": job["x"]})
    elif question == "plot":
        reply = server.get(f"{path}/plot.svg", **job["plot_query"])
    elif question in ("csv", "parquet"):
        reply = server.get(f"{path}/results", format=question)
    else:
        reply = server.get(path if question == "job" else f"{path}/{question}")
    if reply.status != 200:
        return reply.status
    if question == "csv":
        return with_numbers(csv.DictReader(io.StringIO(reply.body.decode())))
    if question == "parquet":
        return pq.read_table(io.BytesIO(reply.body)).to_pylist()
    return b"</svg>" in reply.body if question == "plot" else reply.json


def with_numbers(rows):
    """Fractions are compared as numbers. A key such as 007 stays text."""

    def read(cell):
        return float(cell) if re.fullmatch(r"-?\d+[.e][-+e\d]+", cell) else cell

    return [{name: read(cell) for name, cell in row.items()} for row in rows]


@pytest.mark.parametrize("name", ENDED)
def test_an_ended_job_gives_the_same_figures(server, name):
    for question, expected in JOBS[name]["answers"].items():
        if question == "csv" and isinstance(expected, list):
            expected = with_numbers(expected)
        assert_holds(answer(server, JOBS[name], question), expected, where=question)


def test_an_ended_job_has_its_page(server):
    for name in ENDED:
        assert server.get(f"/jobs/{JOBS[name]['id']}").status == 200, name


@pytest.mark.parametrize("name", [name for name in JOBS if name not in ENDED])
def test_an_unfinished_job_finishes_with_the_same_answer(server, name):
    job = server.job(JOBS[name]["id"], wait=30)
    for question, expected in JOBS[name]["answers"].items():
        found = answer(server, JOBS[name], question)
        assert_holds(found, expected, 1e-6, WORDING | ROUNDING | CHANGED.get(name, set()), question)
    if job["kind"] == "fit":
        steps = [item["iteration"] for item in answer(server, JOBS[name], "history")["items"]]
        assert steps == list(range(job["result"]["iterations"] + 1))
    else:
        assert job["result"]["succeeded"] + job["result"]["failed"] == job["result"]["total"]


@pytest.mark.parametrize("name", [name for name, job in JOBS.items() if "request" in job])
def test_a_retry_finds_its_job(server, name):
    path, body, headers, query = map(
        JOBS[name]["request"].get, ("path", "body", "headers", "query")
    )
    assert server.call("POST", path, body, headers, **query).json["id"] == JOBS[name]["id"]
    if query:
        query = query | {"l2": 3}
    else:
        body = json.loads(body) | {"l2": 3}
    assert "Idempotency-Key" in server.call("POST", path, body, headers, **query).detail


def test_every_job_is_listed(server):
    listed = [job["id"] for job in server.get("/v1/jobs").json["items"]]
    assert listed == [job["id"] for job in reversed(JOBS.values())]


def test_a_job_can_be_relabeled_and_kept_and_its_retry_still_matches(server):
    name = next(name for name in ENDED if "request" in JOBS[name])
    job_id = JOBS[name]["id"]
    for job in server.get("/v1/jobs").json["items"]:
        if job["label"] is not None:
            found = server.get("/v1/jobs", label=job["label"]).json["items"]
            assert job["id"] in [item["id"] for item in found]
    job = server.call("PATCH", f"/v1/jobs/{job_id}", {"label": "kept", "ttl": 0}).json
    assert (job["label"], job["expires_at"]) == ("kept", None)
    assert server.get("/v1/jobs", label="kept").json["items"] == [job]
    test_a_retry_finds_its_job(server, name)
