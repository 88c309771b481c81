"""Correct digits of the worst coefficient on NIST's sets."""

import json
import os
import sys
import warnings
from pathlib import Path

import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression

from benchmarks.timing import Row
from tests.oracle import correct_digits
from tests.servers import Server

COLUMNS = (
    "set",
    "Pente, exact",
    "Pente, descent",
    "NumPy `lstsq`",
    "scikit-learn",
    "with `tol=0`",
    "statsmodels",
    "with QR",
)


def rows():
    if "PENTE_REFERENCE_DATA" not in os.environ:
        print("Skipped: PENTE_REFERENCE_DATA is not set.", file=sys.stderr)
        return
    warnings.simplefilter("ignore")  # the peers' own doubts about the data
    with Server() as server:
        for path in sorted(Path(os.environ["PENTE_REFERENCE_DATA"], "nist").glob("*.json")):
            data = json.loads(path.read_text())
            lead, y = data["intercept"], np.array(data["y"], float)
            result = server.fit(x=data["x"], y=data["y"], degree=data["degree"], fit_intercept=lead)
            powers = np.array(data["x"], float)[:, :, None] ** np.arange(1, data["degree"] + 1)
            x = powers.reshape(len(y), -1)
            design = np.column_stack([x, np.ones(len(y))]) if lead else x
            learnt = [
                LinearRegression(fit_intercept=lead, **cutoff).fit(x, y)
                for cutoff in ({}, {"tol": 0})
            ]
            certified, *answers = (
                *(
                    [*s["coefficients"], s["intercept"]]
                    for s in (data["certified"], result["exact"], result)
                ),
                np.linalg.lstsq(design, y)[0],
                *([*model.coef_, model.intercept_] for model in learnt),
                *(sm.OLS(y, design).fit(method).params for method in ("pinv", "qr")),
            )
            size = design.shape[1]
            digits = [max(correct_digits(found[:size], certified[:size]), 0) for found in answers]
            yield Row(
                (data["name"], *(f"{n + 0:.1f}" for n in digits)),
                digits[0] >= 13 and digits[1] >= 13,
            )
