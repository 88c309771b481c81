"""What must hold for any data, against an oracle in exact fractions."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pente.options import METHODS
from tests.oracle import solve_exactly

SIZES = st.sampled_from([-100, -30, -8, -1, 0, 0, 0, 2, 9, 40, 100])
OFFSETS = st.sampled_from([0, 0, 0, 1e3, -1e6, 1e9, 1e12, 1e15])


@st.composite
def problems(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows, features = draw(st.sampled_from([1, 2, 3, 4, 6, 12, 40])), draw(st.integers(1, 4))
    x = random.normal(size=(rows, features))
    for j in range(1, features):
        own_part = draw(st.sampled_from([1, 1, 1, 1e-4, 1e-9, 0]))
        x[:, j] = x[:, j - 1] * draw(st.integers(-2, 2)) + own_part * x[:, j]
    y = x @ random.normal(size=features) + draw(st.sampled_from([0, 1, 1e3])) * random.normal(
        size=rows
    )
    for column in (*x.T, y):
        column[:] = (column + draw(OFFSETS)) * 10.0 ** draw(SIZES)
    request = {"x": x.tolist(), "y": y.tolist(), "fit_intercept": draw(st.booleans())}
    if draw(st.booleans()):
        request["weights"] = (10 ** random.uniform(-4, 4, rows) * 10.0 ** draw(SIZES)).tolist()
    return request | {"l2": draw(st.sampled_from([0, 0, 0, 1e-6, 5]))}


@settings(max_examples=500)
@given(problems())
def test_the_default_fit_converges_on_the_true_solution(api, request_):
    result = api.fit(**request_)
    assert (result["stop_reason"], result["comparison"]["agrees"]) == ("converged", True)
    truth = solve_exactly(**request_)
    if not result["exact"]["unique"]:
        assert not result["usable"]
        return
    assert truth is not None
    x, y, weights = np.array(request_["x"]), np.array(request_["y"]), request_.get("weights")

    def spread(values, l2=0):
        if request_["fit_intercept"]:
            values = values - values[0]
            values = values - np.average(values, axis=0, weights=weights)
        return np.sqrt(np.average(values**2, axis=0, weights=weights) + l2)

    scales = spread(x, request_["l2"])
    slopes = np.array([float(value) for value in truth[: x.shape[1]]])
    size = max(np.linalg.norm(slopes * scales), spread(y) or abs(y).max())
    for found, error in ((result["exact"], 1e-12), (result, 1e-6)):
        assert np.linalg.norm((found["coefficients"] - slopes) * scales) <= error * size
    if request_["fit_intercept"]:
        terms = abs(y).max() + size * abs(x / scales).max()
        assert abs(result["exact"]["intercept"] - float(truth[-1])) <= 1e-12 * terms


@settings(max_examples=200)
@given(problems(), st.sampled_from(METHODS), st.booleans())
def test_no_method_claims_more_than_it_found(api, request_, method, standardize):
    result = api.fit(**request_, method=method, standardize=standardize, max_iterations=3000)
    assert result["stop_reason"] != "diverged"
    assert result["comparison"]["agrees"] or result["stop_reason"] != "converged"
    assert result["usable"] == (result["comparison"]["agrees"] and result["exact"]["unique"])
    assert result["usable"] or result["warnings"]
