"""Bad input gets a refusal that names the cause, and queues nothing."""

import gzip
from urllib.parse import urlencode

import pytest

from service.schemas.requests import BatchFileQuery, NamedFeatures
from tests.samples import POINTS

JSON = {"Content-Type": "application/json"}


@pytest.fixture(autouse=True)
def nothing_is_queued(api):
    def newest():
        return [job["id"] for job in api.get("/v1/jobs", limit=1).json["items"]]

    before = newest()
    yield
    assert newest() == before


@pytest.mark.parametrize(
    ("change", "pointer", "words"),
    [
        ({"y": [1, 2]}, "/y", "3 and 2"),
        ({"weights": [1]}, "/weights", "same length"),
        ({"x": [1, True, 3]}, "/x/1", "true"),
        ({"y": [1, 2, "1.5"]}, "/y/2", '"1.5"'),
        ({"y": [[1], [2], [3]]}, "/y/0", "a list"),
        ({"x": [[1, 2], [3], [4, 5]]}, "/x/1", "row of 2"),
        ({"x": [[1, 2], [3, False], [4, 5]]}, "/x/1/1", "false"),
        ({"x": [1, [2], 3]}, "/x/0", "row"),
        ({"x": [[], [], []]}, "/x", "at least one"),
        ({"x": "123"}, "/x", "list"),
        ({"x": [], "y": []}, "/y", "no usable rows"),
        ({"y": [None] * 3}, "/y", "no usable rows"),
        ({"weights": [0, 0, 0]}, "/y", "weight 0"),
        ({"weights": [1, -1, 1]}, "/weights/1", "negative"),
        ({"y": [1, None, 3], "missing": "reject"}, "/y/1", "missing"),
        ({"learning_rat": 0.1}, "/learning_rat", "learning_rate?"),
        ({"learning_rate": "0.1"}, "/learning_rate", "number"),
        ({"learning_rate": 0}, "/learning_rate", "greater than 0"),
        ({"learning_rate": 0.1, "method": "line_search"}, "/learning_rate", "its own steps"),
        ({"momentum": 0.5}, "/momentum", "Only the method momentum"),
        ({"method": "adam"}, "/method", "conjugate_gradient"),
        ({"max_iterations": 1.5}, "/max_iterations", "whole number, not 1.5."),
        ({"max_iterations": True}, "/max_iterations", "whole"),
        ({"max_iterations": 10**12 + 1}, "/max_iterations", "less than"),
        ({"standardize": 1}, "/standardize", "true or false"),
        ({"initial_coefficients": [1, 2]}, "/initial_coefficients", "1 coefficient"),
        ({"initial_intercept": 1, "fit_intercept": False}, "/initial_intercept", "fit_intercept"),
        ({"feature_names": ["a", "b"]}, "/feature_names", "2 names"),
        ({"x": [[1, 2]] * 3, "feature_names": ["a", "a^2"], "degree": 2}, "/feature_names", "a^2"),
        ({"webhook_url": "http://127.0.0.1/"}, "/webhook_url", "PENTE_WEBHOOK_HOSTS"),
    ],
)
def test_bad_field(api, change, pointer, words):
    reply = api.call("POST", "/v1/fits", POINTS | change)
    assert reply.status == reply.json["status"] == 422
    assert reply.json["errors"][0]["pointer"] == pointer
    assert words in reply.detail


@pytest.mark.parametrize(
    ("datasets", "pointer"),
    [
        ([], "/datasets"),
        ([POINTS, 5], "/datasets/1"),
        ([POINTS, {"x": [1]}], "/datasets/1/y"),
        ([POINTS | {"weight": [1]}], "/datasets/0/weight"),
        ([POINTS | {"key": 7}], "/datasets/0/key"),
        ([POINTS | {"key": "a"}] * 2, "/datasets/1/key"),
    ],
)
def test_bad_batch(api, datasets, pointer):
    reply = api.call("POST", "/v1/batches", {"datasets": datasets})
    assert (reply.status, reply.json["errors"][0]["pointer"]) == (422, pointer)


@pytest.mark.parametrize(
    ("body", "headers", "status", "words"),
    [
        ('{"x": [1, 2', JSON, 400, "not valid JSON"),
        ('{"x": [NaN], "y": [1]}', JSON, 400, "column 8"),
        ('{"x": [1e999], "y": [1]}', JSON, 400, "not valid JSON"),
        ("", JSON, 400, "not valid JSON"),
        ("[" * 100_000 + "]" * 100_000, JSON, 400, "depth"),
        ("[1]", JSON, 422, "object"),
        ("{}", {"Content-Type": "application/x-www-form-urlencoded"}, 415, "application/json"),
        ("{}", JSON | {"Content-Encoding": "br"}, 415, "gzip"),
        (gzip.compress(b"{}")[:-3], JSON | {"Content-Encoding": "gzip"}, 400, "gzip"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_body(api, body, headers, status, words):
    reply = api.call("POST", "/v1/fits", body, headers)
    assert reply.status == status
    assert words in reply.detail


def test_only_the_first_twenty_errors_are_listed(api):
    reply = api.call("POST", "/v1/fits", POINTS | {"initial_coefficients": ["a"] * 50})
    assert len(reply.json["errors"]) == 20


@pytest.mark.parametrize("query", ["limt=1", "limit=0", "limit=1&limit=2", "limit=nan", "cursor=x"])
def test_bad_query(api, query):
    reply = api.get(f"/v1/jobs?{query}")
    assert (reply.status, reply.json["errors"][0]["pointer"]) == (422, "/" + query.split("=")[0])


def test_options_in_the_query_are_not_ignored_beside_json(api):
    assert "in the body" in api.call("POST", "/v1/fits", POINTS, l2=1).detail


def test_unknown_paths_and_methods_are_problems_too(api):
    assert api.get("/v2").json["status"] == 404
    reply = api.get("/v1/fits")
    assert reply.json["status"] == 405 and "POST" in reply.headers["Allow"]


def test_a_request_head_past_the_limit_is_a_problem_and_stays_out_of_the_log(api):
    reply = api.call("GET", "/v1/jobs", headers={"Authorization": "Bearer private" * 1000})
    assert reply.status == 400 and "too long" in reply.detail
    assert "private" not in api.log


@pytest.mark.parametrize("number", [10**25, -(10**25), 2**64, 10**400], ids=lambda n: len(str(n)))
def test_a_very_long_integer_is_judged_alike_in_every_field(api, number):
    """Each request also has a fault that is found later, so that none is accepted."""
    rows = {"x": [1], "y": [1]}
    for name in NamedFeatures().fields:
        for value in (number, [number]):
            options = {"webhook_url": "nowhere", name: value}
            fit = api.call("POST", "/v1/fits", rows | options)
            batch = api.call("POST", "/v1/batches", {"datasets": [rows], **options})
            assert fit.status == batch.status and fit.status in (400, 422), name
            assert fit.status == 400 or fit.detail == batch.detail
    for name in BatchFileQuery().fields:
        path = "/v1/batches?" + urlencode({"y": "absent", "group_by": "g", name: number})
        assert api.call("POST", path, "g,a\n1,2\n", {"Content-Type": "text/csv"}).status == 422, (
            name
        )
    for datasets in (number, [number], [rows | {"key": number}], [rows | {"x": number}]):
        reply = api.call("POST", "/v1/batches", {"datasets": datasets, "webhook_url": "nowhere"})
        assert reply.status in (400, 422)
    for name in ("limit", "cursor", "status"):
        assert api.get("/v1/jobs", **{name: number}).status == 422
