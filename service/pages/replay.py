"""What a job's page needs to replay the training of a straight line."""

from typing import Any

import numpy as np

from pente.model.records import HISTORY_HEAD
from service.pages.subjects import Subject


@np.errstate(all="ignore")
def describe(subject: Subject, result: dict[str, Any]) -> dict[str, Any]:
    """The points, and the path as (iteration, loss, slope, level).

    The level is the line's height where the descent's coordinates put it: at the mean of x when
    standardised, else at zero. The loss is the exact one plus a quadratic in those two.
    """
    assert subject.history is not None
    options, x, history = subject.spec.options, subject.x[:, 0], subject.history
    weights = subject.weights / subject.weights.max()
    mean = float(np.average(x, weights=weights))
    pivot = mean if options.standardize and options.fit_intercept else 0.0
    slopes, intercepts = history[:, HISTORY_HEAD], history[:, -1]
    path = np.column_stack([history[:, :2], slopes, intercepts + pivot * slopes])
    [slope], intercept = result["exact"]["coefficients"], result["exact"]["intercept"]
    return {
        "x": x.tolist(),
        "y": subject.y.tolist(),
        "names": [subject.spec.features[0], subject.spec.target],
        "isDate": subject.spec.features[0] in subject.spec.dates,
        "hasIntercept": options.fit_intercept,
        "pivot": pivot,
        "offset": mean - pivot,
        "variance": float(np.average((x - mean) ** 2, weights=weights)) + options.l2,
        "exact": [slope, intercept + pivot * slope],
        "path": path[np.isfinite(path).all(axis=1)].tolist(),
    }
