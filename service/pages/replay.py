"""What a job's page needs to replay the training of a straight line."""

import numpy as np
import orjson

from pente.model.records import HISTORY_HEAD
from service.pages.fits import ShownFit


@np.errstate(all="ignore")
def describe(fit: ShownFit) -> str | None:
    """JSON of the points, and of the path as (iteration, loss, slope, level). None if no line.

    The level is the line's height where the descent's coordinates put it: at the mean of x when
    standardised, else at zero. The loss is the exact one plus a quadratic in those two, unless
    `variance` is null.
    """
    spec, history, ridge = fit.spec, fit.history, fit.ridge
    if history is None or spec.columns != 1 or not spec.design.is_curve:
        return None
    options, x, axes = spec.options, fit.x[:, 0], (spec.design.inputs[0], spec.design.target)
    mean = fit.shares @ x
    pivot = mean if options.standardize and options.fit_intercept else 0.0
    slopes, intercepts = history[:, HISTORY_HEAD], history[:, -1]
    path = np.column_stack([history[:, :2], slopes, intercepts + pivot * slopes])
    slope, intercept = fit.exact
    training = {
        "x": x.tolist(),
        "y": fit.y.tolist(),
        "axes": [{"name": entry.name, "isDate": fit.is_date(entry)} for entry in axes],
        "hasIntercept": options.fit_intercept,
        "pivot": pivot,
        "offset": mean - pivot,
        "variance": None if ridge is None else fit.shares @ (x - mean) ** 2 + ridge[0],
        "exact": [slope, intercept + pivot * slope],
        "path": path[np.isfinite(path).all(axis=1)].tolist(),
    }
    return orjson.dumps(training, option=orjson.OPT_SERIALIZE_NUMPY).decode()
