"""Jobs of format 1 predict from a table, and give their covariance."""

import numpy as np
import pytest
from pytest import approx

from tests.servers import Server
from tests.test_stored_format import ENDED, EVERY_STAGE, JOBS, restore

PREDICTING = [name for name in ENDED if isinstance(JOBS[name]["answers"]["predict"], dict)]


@pytest.fixture(scope="module")
def client():
    with Server(api_processes=1, worker_concurrency=1) as server, server.redis() as redis:
        restore(redis, EVERY_STAGE["keys"])
        with server.client() as client:
            yield client


@pytest.mark.parametrize("name", PREDICTING)
def test_a_table_gives_what_points_gave(client, name):
    job, answers = JOBS[name], JOBS[name]["answers"]
    features = [n for n in answers["job"]["result"]["feature_names"] if "^" not in n]
    point = job["x"][0] if isinstance(job["x"][0], list) else [job["x"][0]]
    expected, rows = answers["predict"].get("items", [answers["predict"]]), answers["parquet"]
    keys = list(rows[0])[: list(rows[0]).index("status")]
    cells = dict(zip(features, point, strict=True)) | {"weights": 1}
    found = client.predict_table(
        job["id"], [{k: row[k] for k in keys} | cells for row in rows], "pandas"
    )
    for row, item in zip(found.itertuples(), expected, strict=True):
        if item["predictions"] is None:
            assert row.error == "not_fitted"
            continue
        figures = np.array([item["predictions"][0], *item["prediction_intervals"][0]], float)
        assert [row.prediction, row.prediction_lower, row.prediction_upper] == approx(
            figures, rel=1e-9, nan_ok=True
        )


@pytest.mark.parametrize("name", [name for name in PREDICTING if name.startswith("finished")])
def test_the_covariance_holds_the_standard_errors(client, name):
    item = JOBS[name]["answers"]["results"]["items"][0]
    tests, found = item["result"]["statistics"], client.covariance(JOBS[name]["id"], item["key"])
    errors = [test["standard_error"] for test in [*tests["coefficients"], tests["intercept"]]]
    assert np.sqrt(np.array(found["matrix"], float).diagonal()) == approx(
        np.array(errors[: len(found["names"])], float), rel=1e-9, nan_ok=True
    )
