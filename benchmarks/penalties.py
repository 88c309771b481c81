"""Cross-validation and Huber's objective, beside scikit-learn on arrays already in its memory."""

import numpy as np
import orjson
from sklearn.linear_model import HuberRegressor, LassoCV
from sklearn.model_selection import PredefinedSplit

from benchmarks import inputs
from benchmarks.calls import Link
from benchmarks.races import COLUMNS, near, race
from pente.media import PARQUET
from tests.servers import Server

__all__ = ["COLUMNS", "rows"]

# With these, both sides try the same penalties on the same folds.
AUTO = {"l1": "auto", "penalty_units": "data"}
_SAMPLED = 100


def lasso_cv(x, y):
    return LassoCV(cv=PredefinedSplit(np.arange(len(y)) % 5)).fit(x, y)


def one_path(link):
    data = inputs.make(200_000, 100)
    body, x = data.parquet(), np.asfortranarray(data.x.T)
    is_near = near(lasso_cv(x, data.y).coef_, 1e-4)
    return race(
        "`l1=auto`, 200,000 x 100, with the upload",
        (
            lambda: link.fit(body, PARQUET, **AUTO),
            lambda result: result["usable"] and is_near(result["coefficients"]) and link.tidy(),
        ),
        "`LassoCV`",
        (lambda: lasso_cv(x, data.y).coef_, is_near),
        2.5,
        5,
        rounds=5,
    )


def many_paths(link, count=5000):
    data = inputs.make([100] * count, 10)
    body, sample = data.parquet(), data.datasets()[-_SAMPLED:]
    is_near = near(lasso_cv(**sample[-1]).coef_, 1e-3)

    def is_right(table):
        last = table.select("^coef_.*$").row(-1)
        return table["usable"].sum() == count and is_near(last) and link.tidy()

    return race(
        f"`l1=auto`, {count:,} x 100 x 10, with the upload",
        (lambda: link.batch(body, PARQUET, **AUTO), is_right),
        f"`LassoCV` in a loop, from {_SAMPLED} of them",
        (lambda: [lasso_cv(**rows).coef_ for rows in sample][-1], is_near),
        100,
        300,
        peer_share=_SAMPLED / count,
        rounds=3,
    )


def huber(link):
    data = inputs.make(1_000_000, 10)
    data.y[::20] += 30
    stored = orjson.loads(link.send("POST", "/v1/datasets", data.parquet(), PARQUET))
    body = orjson.dumps({"dataset": stored["id"], "x": "*", "y": "y", "objective": "huber"})
    x, peer = np.ascontiguousarray(data.x.T), HuberRegressor(alpha=0)
    is_near = near(peer.fit(x, data.y).coef_, 1e-4)
    return race(
        "Huber, 1M x 10, stored",
        (lambda: link.fit(body), lambda fit: fit["usable"] and is_near(fit["coefficients"])),
        "`HuberRegressor`",
        (lambda: peer.fit(x, data.y).coef_, is_near),
        2,
        5,
        rounds=5,
    )


def rows():
    with Server() as server:
        for contest in (one_path, many_paths, huber):
            yield contest(Link(server.port))
