"""What a job's page needs to replay the training of a straight line."""

from typing import Any

import numpy as np

from pente.model.records import HISTORY_HEAD
from service.pages.fits import ShownFit


@np.errstate(all="ignore")
def describe(fit: ShownFit, result: dict[str, Any]) -> dict[str, Any]:
    """The points, and the path as (iteration, loss, slope, level).

    The level is the line's height where the descent's coordinates put it: at the mean of x when
    standardised, else at zero. The loss is the exact one plus a quadratic in those two.
    """
    assert fit.history is not None
    options, x, history = fit.spec.options, fit.x[:, 0], fit.history
    weights = fit.weights / fit.weights.max()
    mean = float(np.average(x, weights=weights))
    pivot = mean if options.standardize and options.fit_intercept else 0.0
    slopes, intercepts = history[:, HISTORY_HEAD], history[:, -1]
    path = np.column_stack([history[:, :2], slopes, intercepts + pivot * slopes])
    [slope], intercept = result["exact"]["coefficients"], result["exact"]["intercept"]
    return {
        "x": x.tolist(),
        "y": fit.y.tolist(),
        "names": [fit.spec.features[0], fit.spec.target],
        "isDate": fit.spec.features[0] in fit.spec.dates,
        "hasIntercept": options.fit_intercept,
        "pivot": pivot,
        "offset": mean - pivot,
        "variance": float(np.average((x - mean) ** 2, weights=weights)) + options.l2,
        "exact": [slope, intercept + pivot * slope],
        "path": path[np.isfinite(path).all(axis=1)].tolist(),
    }
