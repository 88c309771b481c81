"""Correct digits of the worst coefficient under penalties, bounds and Huber's objective."""

import warnings

import numpy as np
import statsmodels.api as sm
from scipy.optimize import lsq_linear
from sklearn.datasets import load_diabetes
from sklearn.linear_model import ElasticNet, HuberRegressor

from benchmarks.timing import Row
from pente.model import bounds
from tests.oracle import correct_digits, solve_with_kinks
from tests.servers import Server

COLUMNS = ("problem", "Pente, exact", "Pente, descent", "peer, at its defaults", "its digits")


def estimates(model):
    return [*model.coef_, model.intercept_]


def huber_optimum(start, x, y, threshold=1.35):
    """Newton's method from a near point, with the gradient summed in extended precision."""
    design, point = np.column_stack([x, np.ones(len(y))]), np.array(start, np.longdouble)
    for _ in range(10):
        u = (y - design @ point[:-1]) / point[-1]
        clipped, inliers = np.clip(u, -threshold, threshold), abs(u) <= threshold
        gradient = np.append(-2 * clipped @ design, (1 - clipped**2).sum())
        curved = np.column_stack([design, u])[inliers].astype(float)
        point -= np.linalg.solve(2 * curved.T @ curved / float(point[-1]), gradient.astype(float))
    return point[:-1].astype(float)


def contests(x, y):
    design = np.column_stack([x, np.ones(len(y))])
    for name, l1, l2 in (("lasso", 1.0, 0.0), ("elastic net", 1.0, 0.1)):
        peer = ElasticNet(alpha=l1 / 2 + l2, l1_ratio=l1 / (l1 + 2 * l2)).fit(x, y)
        yield name, {"l1": l1, "l2": l2}, "`ElasticNet`", estimates(peer)
    lowest = [0] * x.shape[1] + [-np.inf]
    yield (
        "bounds",
        {"bounds": ["* >= 0"]},
        "`lsq_linear`",
        lsq_linear(design, y, (lowest, np.inf)).x,
    )
    peer = HuberRegressor(alpha=0).fit(x, y)
    yield "Huber", {"objective": "huber"}, "`HuberRegressor`", estimates(peer)


def rows():
    warnings.simplefilter("ignore")  # the peers' own doubts about converging
    stackloss = sm.datasets.stackloss.load()
    tables = {
        "diabetes": load_diabetes(return_X_y=True, scaled=False),
        "stackloss": (stackloss.exog.to_numpy(), stackloss.endog.to_numpy()),
    }
    with Server() as server:
        for title, (x, y) in tables.items():
            data = {"x": x.tolist(), "y": y.tolist()}
            for name, options, peer, theirs in contests(x, y):
                result = server.fit(**data, **options)
                ours = [
                    [*fit["coefficients"], fit["intercept"]] for fit in (result["exact"], result)
                ]
                if "objective" in options:
                    truth = huber_optimum([*ours[0], result["statistics"]["scale"]], x, y)
                else:
                    limits = bounds.limits(options.pop("bounds", []), result["feature_names"], True)
                    truth = list(map(float, solve_with_kinks(ours[0], limits, **data, **options)))
                digits = [max(correct_digits(found, truth), 0) for found in (*ours, theirs)]
                exact, descent, others = (f"{n + 0:.1f}" for n in digits)
                yield Row((f"{name}, {title}", exact, descent, peer, others), min(digits[:2]) >= 8)
