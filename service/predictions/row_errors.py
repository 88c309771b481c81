"""Why a row or a point has no prediction. Its code is a place in `ERRORS`."""

import numpy as np
from numpy.typing import NDArray

from pente.model.jobs import Spec
from pente.model.layout import Floats, Records
from pente.results import row_forecasts
from pente.results.prediction import Forecast

# Of the faults in one row's cells, the one that comes last here is given.
ERRORS = (
    *(None, "unknown_level", "missing_value", "bad_value"),
    *("undetermined", "unknown_key", "not_fitted"),
)
FINE, UNKNOWN_LEVEL, MISSING_VALUE, BAD_VALUE, UNDETERMINED, UNKNOWN_KEY, NOT_FITTED = range(7)

Codes = NDArray[np.uint8]


def judged(
    of_cells: Codes, found: Forecast, models: Records, results: Records, x: Floats, spec: Spec
) -> Codes:
    """The errors of the cells and, where those are sound, of the model: by dataset and point."""
    errors = np.broadcast_to(of_cells, found.predictions.shape).copy()
    predictions = row_forecasts.in_own_units(found.predictions, spec.terms.y_transform)
    for code, is_so in (
        (UNKNOWN_LEVEL, row_forecasts.lacks_level(models, results, x, spec)),
        (UNDETERMINED, found.undetermined),
        (BAD_VALUE, ~np.isfinite(predictions)),
    ):
        errors[is_so & (errors == FINE)] = code
    return errors
