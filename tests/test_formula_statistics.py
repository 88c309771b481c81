"""Formulas against statsmodels' formula API, and NIST's sets as formulas, through a real server."""

import json
import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from scipy import stats
from statsmodels.stats.outliers_influence import variance_inflation_factor

from pente.options import STANDARD_ERRORS
from tests.oracle import correct_digits
from tests.test_reference_data import NIST

CLOSE = {"rel": 1e-9, "abs": 0}
LAGS = 3


def for_statsmodels(formula):
    formula = re.sub(r"(\w+)\^(\d)", r"I(\1**\2)", formula)
    formula = re.sub(r'C\((\w+), (".*?")\)', r"C(\1, Treatment(\2))", formula)
    return re.sub(r"\b(log|log10|log1p|sqrt)\(", r"np.\1(", formula)


def factors(name):
    """A coefficient's name in either spelling, as the set of its factors."""
    name = re.sub(r"C\((\w+)[^[]*\[(?:T\.)?", r"\1[", name).replace("np.", "")
    return frozenset(re.sub(r"I\((\w+) \*\* (\d)\)", r"\1^\2", name).split(":"))


def peer(frame, formula, kind="classical", weights=None, cluster=None):
    """statsmodels would keep a level whose rows are all dropped, so they are dropped first."""
    words = {*re.findall(r"\w+", formula), weights, cluster}
    frame = frame.dropna(subset=[name for name in frame if name in words])
    model = smf.wls(for_statsmodels(formula), frame, weights=frame[weights] if weights else 1.0)
    how = {"cov_type": "nonrobust" if kind == "classical" else kind.upper()}
    if kind == "cluster":
        how = {"cov_type": "cluster", "cov_kwds": {"groups": frame[cluster].factorize()[0]}}
    elif kind == "hac":
        how["cov_kwds"] = {"maxlags": LAGS, "use_correction": True}
    return model.fit(use_t=True, **how)


def ask(api, frame, formula, kind="classical", weights=None, cluster=None, **more):
    more |= {"weights": weights} if weights else {}
    more |= {"cluster": {"cluster": cluster}, "hac": {"hac_lags": LAGS}}.get(kind, {})
    reply = api.upload(frame.to_csv(index=False), formula=formula, standard_errors=kind, **more)
    assert reply.status == 201, reply.body
    return reply.json


def by_name(result):
    """The estimate and its tests for each coefficient."""
    exact, statistics = result["exact"], result["statistics"]
    rows = zip(
        map(factors, [*result["feature_names"], "Intercept"]),
        [*exact["coefficients"], exact["intercept"]],
        [*statistics["coefficients"], statistics["intercept"]],
        strict=True,
    )
    return {name: {"estimate": estimate, **tests} for name, estimate, tests in rows}


def assert_same(result, other, has_overall_test=True):
    found, names = by_name(result), list(map(factors, other.params.index))
    assert found.keys() == {*names, factors("Intercept")}
    lower, upper = other.conf_int().T.to_numpy()
    expected = {"estimate": other.params, "standard_error": other.bse, "t": other.tvalues}
    for figure, values in (expected | {"lower": lower, "upper": upper}).items():
        assert [found[name][figure] for name in names] == approx(list(values), **CLOSE), figure
    p_values = [found[name]["p_value"] for name in names]
    assert p_values == approx(list(other.pvalues), rel=1e-9, abs=1e-12)
    figures = {"log_likelihood": other.llf, "aic": other.aic, "bic": other.bic}
    if has_overall_test:
        figures |= {"f_statistic": other.fvalue, "r_squared": other.rsquared}
    # R² and F come from a difference, so next to 0 both sides have only so many decimal places.
    found = {name: result["statistics"][name] for name in figures}
    assert found == approx(figures, rel=1e-9, abs=1e-12)
    assert (result["rows"], result["usable"]) == (other.nobs, True)


def assert_same_inflation(result, other):
    found, names = by_name(result), other.model.exog_names
    for place in range(1, len(names)):
        expected = variance_inflation_factor(other.model.exog, place)
        assert found[factors(names[place])]["vif"] == approx(expected, **CLOSE)


def assert_same_predictions(client, job, frame, other, weights):
    """At the rows that were fitted, on the scale that was fitted."""
    found = client.predict_table(job, frame, influence=True).loc[other.resid.index]
    asked = other.get_prediction(weights=frame[weights][found.index].to_numpy() if weights else 1)
    freedom = getattr(other, "df_resid_inference", other.df_resid)
    reach, mean = stats.t.ppf(0.975, freedom), asked.predicted_mean
    measures = sm.OLS(other.model.wendog, other.model.wexog).fit().get_influence()
    expected = {
        "prediction": mean,
        "confidence_upper": mean + reach * asked.se_mean,
        "prediction_upper": mean + reach * asked.se_obs,
    }
    forward = re.match(r"(\w+)\(", job["formula"])
    for name, values in expected.items():
        fitted_scale = getattr(np, forward[1])(found[name]) if forward else found[name]
        np.testing.assert_allclose(fitted_scale, values, rtol=1e-9, atol=1e-12, err_msg=name)
    np.testing.assert_allclose(found.leverage, measures.hat_matrix_diag, rtol=1e-9)
    np.testing.assert_allclose(found.cooks_distance, measures.cooks_distance[0], 1e-9, 1e-15)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", STANDARD_ERRORS)
@pytest.mark.parametrize(
    ("name", "formula", "weights", "cluster"),
    [
        ("grunfeld", 'log(invest) ~ log(value) + capital + C(firm, "IBM")', "value", "year"),
        ("stackloss", "STACKLOSS ~ AIRFLOW + sqrt(ACIDCONC) + WATERTEMP", "AIRFLOW", "ACIDCONC"),
        # With age^2, statsmodels' robust F moves by 1e-8 when age is centred, so is no yardstick.
        ("anes96", "selfLR ~ age + TVnews + TVnews^2 + C(educ) * vote", "income", "age"),
    ],
)
def test_bundled_datasets(api, client, name, formula, weights, cluster, kind, weighted):
    frame = getattr(sm.datasets, name).load_pandas().data.convert_dtypes()
    frame = frame.astype({n: getattr(frame[n].dtype, "numpy_dtype", object) for n in frame})
    asked = (frame, formula, kind, weights if weighted else None, cluster)
    job, other = ask(api, *asked), peer(*asked)
    assert_same(job["result"], other)
    assert_same_predictions(client, job, frame, other, asked[3])
    if kind == "classical" and not weighted:
        assert_same_inflation(job["result"], other)


def random_table(random, rows=400):
    frame = pd.DataFrame({name: random.uniform(0.5, 4, rows) for name in ("a", "b", "c", "w")})
    frame["g"] = random.choice(["north", "South", "east", "None"], rows)
    frame["h"] = random.choice([2, 10, 33], rows)
    frame["firm"] = random.integers(0, 80, rows)
    frame["y"] = np.exp(0.3 * frame["a"] + frame["h"] / 40 + random.normal(0, 0.4, rows))
    for name in ("a", "g", "y"):
        frame.loc[random.random(rows) < 0.02, name] = None
    return frame


def random_formula(random):
    """Each product comes with its margins, where R's coding is statsmodels' too."""
    numbers = [random.choice(["{}", "log({})", "sqrt({})", "{}^2"]).format(n) for n in "abc"]
    variables = [*numbers, random.choice(["C(g)", 'C(g, "north")']), "C(h)"]
    pairs = list(map(" * ".join, combinations(variables, 2)))
    terms = random.choice(variables + pairs + pairs, random.integers(1, 4), replace=False)
    target = random.choice(["y", "log(y)", "log10(y)", "log1p(y)", "sqrt(y)"])
    return f"{target} ~ {' + '.join(terms)}"


@pytest.mark.parametrize("seed", range(42))
def test_random_formulas_and_tables(api, client, seed):
    random, kind = np.random.default_rng(seed), STANDARD_ERRORS[seed % 7]
    asked = (random_table(random), random_formula(random), kind, "w" if seed % 2 else None, "firm")
    job, other = ask(api, *asked), peer(*asked)
    assert_same(job["result"], other)
    assert_same_predictions(client, job, asked[0], other, asked[3])
    if not seed % 2:
        assert_same_inflation(job["result"], other)


@pytest.mark.parametrize(
    ("terms", "has_overall_test"),
    [
        ("a * C(g) * C(h)", True),
        ("C(g) + C(g):C(h)", True),
        ("C(g) + a:C(g)", True),
        ("a:C(g) + a:C(h)", True),
        ("0 + a + b", True),
        ("0 + a:C(g) + a:C(h)", True),
        # statsmodels finds a constant among these columns, and tests the others. R does not.
        ("0 + C(g) * C(h)", False),
        ("0 + C(g):C(h) + a", False),
    ],
)
def test_products_of_categories(api, terms, has_overall_test):
    asked = (random_table(np.random.default_rng(0)), f"y ~ {terms}", "hc1")
    assert_same(ask(api, *asked)["result"], peer(*asked), has_overall_test)


@pytest.mark.parametrize("kind", STANDARD_ERRORS)
def test_groups_that_lack_levels(api, kind):
    frame = random_table(np.random.default_rng(1), 900).assign(sku=np.resize(list("pqr"), 900))
    frame = frame.query("not (sku == 'p' and g == 'None' or sku == 'q' and h == 10)")
    asked = ("log(y) ~ a * C(g) + C(h)", kind, "w", "firm")
    items = api.items(ask(api, frame, *asked, group_by="sku"))
    assert sorted(len(item["result"]["coefficients"]) for item in items) == [7, 8, 9]
    for item in items:
        assert_same(item["result"], peer(frame[frame["sku"] == item["key"]], *asked))


@pytest.mark.parametrize("kind", STANDARD_ERRORS)
def test_confounded_terms_leave_the_others_as_they_were(api, client, kind):
    frame = random_table(np.random.default_rng(2))
    frame["region"] = np.where(frame["h"] == 33, "far", "near")
    job = ask(api, frame, "y ~ a + b + C(h) + C(region)", kind, "w", "firm")
    result = job["result"]
    assert result["exact"]["undetermined"] == ["h[33]", "region[near]", "intercept"]
    other, found = peer(frame, "y ~ a + b + C(h)", kind, "w", "firm"), by_name(result)
    for name in ("a", "b", "C(h)[T.10]"):
        figures = [found[factors(name)][figure] for figure in ("estimate", "standard_error")]
        assert figures == approx([other.params[name], other.bse[name]], **CLOSE)
    figures = [result["statistics"][name] for name in ("log_likelihood", "aic", "f_statistic")]
    assert figures == approx([other.llf, other.aic, other.fvalue], **CLOSE)
    assert_same_predictions(client, job, frame, other, "w")
    unseen = frame.dropna().query("h == 33").assign(region="near")
    assert set(client.predict_table(job, unseen).error) == {"undetermined"}


@pytest.mark.parametrize("name", NIST)
def test_nist_sets_keep_their_digits(api, reference, name):
    given = json.loads((reference / "nist" / f"{name}.json").read_text())
    certified, has_intercept = given["certified"], given["intercept"]
    x = np.reshape(given["x"], (len(given["y"]), -1))
    data = {f"x{j}": column.tolist() for j, column in enumerate(x.T)}
    terms = " + ".join(f"{n}^{power + 1}" for n in data for power in range(given["degree"]))
    result = api.fit(data=data | {"y": given["y"]}, formula=f"y ~ {has_intercept:d} + {terms}")
    expected = certified["coefficients"] + [certified["intercept"]] * has_intercept
    for solution in (result, result["exact"]):
        found = solution["coefficients"] + [solution["intercept"]] * has_intercept
        assert correct_digits(found, expected) >= 13
    errors = [test["standard_error"] for test in result["statistics"]["coefficients"]]
    assert correct_digits(errors, certified["standard_errors"]) >= 12
