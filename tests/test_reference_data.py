"""Public datasets with known answers, from the folder that PENTE_REFERENCE_DATA names."""

import json

import polars as pl
import pytest
import statsmodels.api as sm
from pytest import approx

from pente.media import TSV
from tests.oracle import correct_digits
from tests.samples import codes

NIST = ["Filip", "Longley", "NoInt1", "NoInt2", "Norris", "Pontius"]
NIST += [f"Wampler{number}" for number in range(1, 6)]
LATIN = {"media_type": "text/csv; charset=latin-1"}
CIRCULATION = "Daily Circulation, "


@pytest.mark.parametrize("name", NIST)
def test_nist(api, reference, name):
    data = json.loads((reference / "nist" / f"{name}.json").read_text())
    certified, lead = data["certified"], data["intercept"]
    result = api.fit(x=data["x"], y=data["y"], degree=data["degree"], fit_intercept=lead)

    def digits(solution):
        found, expected = (
            s["coefficients"] + [s["intercept"]] * lead for s in (solution, certified)
        )
        return correct_digits(found, expected)

    assert digits(result["exact"]) >= 13
    assert digits(result) >= 13
    assert (result["stop_reason"], result["usable"]) == ("converged", True)
    tests = result["statistics"]["coefficients"] + [result["statistics"]["intercept"]] * lead
    errors = certified["standard_errors"] + [certified["intercept_standard_error"]] * lead
    assert correct_digits([test["standard_error"] for test in tests], errors) >= 12
    for figure in ("residual_sd", "r_squared"):
        assert correct_digits(result["statistics"][figure], certified[figure]) >= 10


@pytest.mark.parametrize(
    ("name", "x", "y", "options", "rows", "slope", "intercept"),
    [
        (
            "gradient_descent_data",
            "1",
            "2",
            {"header": "false"},
            100,
            1.32243102275536,
            7.99102098227038,
        ),
        (
            "penguins",
            "flipper_length_mm",
            "body_mass_g",
            {},
            342,
            49.6855664061001,
            -5780.83135807706,
        ),
        ("co2_mauna_loa_daily", "date", "value", {}, 18304, 0.00456992236344799, 323.736710610057),
        ("nasa_gistemp", "Year", "J-D", {}, 143, 0.00775115729341081, -15.0625778095144),
        (
            "nasa_gistemp",
            "Year",
            "D-N",
            {"missing_values": "***"},
            142,
            0.00782808141813236,
            -15.2154445494571,
        ),
        ("noaa_co2_annual", "year", "mean", {}, 63, 1.61404905913978, -2854.61953245008),
        (
            "montreal_bikes",
            "Berri 1",
            "Côte-Sainte-Catherine",
            LATIN,
            310,
            0.421498827197052,
            -24.8427813845157,
        ),
        ("montreal_bikes", "Date", "Berri 1", LATIN, 310, 15.19631448617, -232474.246418864),
        (
            "newspaper_circulation",
            f"{CIRCULATION}2004",
            f"{CIRCULATION}2013",
            {},
            50,
            1.02432905419938,
            -111209.183575431,
        ),
    ],
)
def test_files(api, reference, name, x, y, options, rows, slope, intercept):
    body = (reference / "files" / f"{name}.csv").read_bytes()
    result = api.upload(body, x=x, y=y, **options).json["result"]
    assert (result["rows"], result["usable"]) == (rows, True)
    exact = result["exact"]
    assert (*exact["coefficients"], exact["intercept"]) == approx((slope, intercept), rel=1e-13)
    assert result["units"] == ({x: "days since 1970-01-01"} if x.lower() == "date" else {})
    for option in options:
        refusal = api.upload(body, x=x, y=y)
        assert refusal.status == 422
        assert option.replace("media_type", "charset") in refusal.detail


def test_a_published_run_looks_settled_and_is_not(api, reference):
    body = (reference / "files" / "gradient_descent_data.csv").read_bytes()
    options = {"learning_rate": 0.0001, "max_iterations": 1000}
    result = api.upload(body, y="2", header="false", **options).json["result"]
    found = (*result["coefficients"], result["intercept"], result["loss"])
    assert found == approx((1.47774408519, 0.0889365199374, 112.614810116), rel=1e-11)
    assert not result["usable"] and "not_converged" in codes(result)


def test_gapminder_by_country_agrees_with_statsmodels(api, client, reference):
    path = reference / "files" / "gapminder.tsv"
    job = api.upload(path.read_bytes(), TSV, x="year", y="lifeExp", group_by="country").json
    groups = pl.read_csv(path, separator="\t").partition_by("country")
    forecasts = client.predict(job, [2030])["items"]
    assert len(groups) == job["result"]["usable"] == 142
    for item, forecast, rows in zip(api.items(job), forecasts, groups, strict=True):
        other = sm.OLS(rows["lifeExp"].to_numpy(), sm.add_constant(rows["year"].to_numpy())).fit()
        result, test = item["result"], item["result"]["statistics"]["coefficients"][0]
        assert item["key"] == forecast["key"] == rows["country"][0]
        assert [result["intercept"], *result["coefficients"]] == approx(other.params, rel=1e-9)
        assert (test["standard_error"], test["p_value"]) == approx(
            (other.bse[1], other.pvalues[1]), rel=1e-8
        )
        assert forecast["predictions"] == approx(other.predict([[1, 2030]]), rel=1e-9)
        assert forecast["extrapolated"] == [True]
    [france] = api.items(job, key="France")
    exact = france["result"]["exact"]
    expected = (0.238501398601399, -397.764601864802)
    assert (*exact["coefficients"], exact["intercept"]) == approx(expected, rel=1e-13)
