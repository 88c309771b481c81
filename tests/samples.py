"""Small requests and datasets that many tests use."""

import numpy as np

POINTS = {"x": [1, 2, 3], "y": [2, 5, 3]}
# So small a step, on so ill-conditioned a problem, that only a limit or a cancel ends it.
ENDLESS = {
    "x": [2020, 2021, 2022, 2023],
    "y": [9, 7, 5, 3],
    "learning_rate": 1e-7,
    "max_iterations": 10**12,
}


def noisy(rows, features=1, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(0, 10, (rows, features))
    return x, x @ random.normal(size=features) + 3 + random.normal(size=rows)


def dataset(rows, features=1, seed=0):
    x, y = noisy(rows, features, seed)
    return {"x": x.tolist(), "y": y.tolist()}


def endless_batch(quick, endless):
    """Datasets that start at their solution, followed by ones that never reach it."""
    rows = {"x": ENDLESS["x"], "y": ENDLESS["y"]}
    datasets = [{**rows, "y": [0, 0, 0, 0]}] * quick + [rows] * endless
    return {"datasets": datasets, "learning_rate": 1e-7, "max_iterations": 10**12}


def codes(result):
    return [warning["code"] for warning in result["warnings"]]
