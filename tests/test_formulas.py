"""What formulas mean, through a real server."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from pytest import approx

from pente.intake import choosing, rows, survey
from pente.intake.screening import screen
from pente.media import PARQUET, XLSX
from pente.settings import Settings
from pente.tables import json_table
from service.intake.specs import draft_spec

ROWS = 72


def sales(seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "units": random.uniform(5, 50, ROWS).round(2),
            "price": random.uniform(1, 3, ROWS).round(2),
            "promo": random.random(ROWS) < 0.4,
            "store": random.choice(["York", "Bath", "None"], ROWS),
            "size": random.choice([10, 2, 30], ROWS),
            "week": pd.date_range("2021-01-04", periods=ROWS, freq="3D").strftime("%Y-%m-%d"),
        }
    )


def as_columns(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def fit(api, formula, frame=None, **options):
    return api.fit(data=as_columns(sales() if frame is None else frame), formula=formula, **options)


def refusal(api, formula, frame=None, status=422, **options):
    body = {"data": as_columns(sales() if frame is None else frame), "formula": formula, **options}
    reply = api.call("POST", "/v1/fits", body)
    assert reply.status == status, reply.body
    return reply.detail


def warning(result, code):
    return next(found["message"] for found in result["warnings"] if found["code"] == code)


@pytest.mark.parametrize(
    ("terms", "names"),
    [
        ("C(store) + log(price) + price^2", "store[None] store[York] log(price) price^2"),
        ('C(store, "York") + C(size)', "store[Bath] store[None] size[10] size[30]"),
        ("C(size, 30.0)", "size[2] size[10]"),
        ("price*C(size)", "price size[10] size[30] price:size[10] price:size[30]"),
        ("price:C(size)", "price:size[2] price:size[10] price:size[30]"),
        ("C(size):price + price", "size[10]:price size[30]:price price"),
        ("0 + C(size) + C(promo)", "size[2] size[10] size[30] promo[true]"),
        ("C(promo)*C(size) - C(size) - 1", "promo[false] promo[true] promo[false]:size[10] "
         "promo[true]:size[10] promo[false]:size[30] promo[true]:size[30]"),
        ("(price + promo):week + price + price", "price:week promo:week price"),
        (". - store - week", "price promo size"),
        ("(. + C(store)) - store - week", "price promo size store[None] store[York]"),
        ("C(store) + . - week", "store[None] store[York] price promo size"),
        ("C(quarter(week)) + `PRICE`", "quarter(week)[2] quarter(week)[3] price"),
        ("1", ""),
    ],
)  # fmt: skip
def test_coefficients_are_named_in_the_order_written(api, terms, names):
    result = fit(api, f"units ~ {terms}")
    assert (result["feature_names"], result["usable"]) == (names.split(), True)


def test_the_mean_alone(api):
    result, units = fit(api, "units ~ 1"), sales()["units"]
    assert result["intercept"] == approx(units.mean(), rel=1e-12)
    assert result["statistics"]["intercept"]["standard_error"] == approx(units.sem(), rel=1e-12)


def test_every_source_gives_the_same(api):
    frame, formula = (
        sales(),
        "log(units) ~ log(price) + promo + C(store) + C(size) + C(month(week))",
    )
    frame.loc[3, "store"], frame.loc[5, "size"], frame.loc[7, "week"] = None, np.nan, None
    expected = fit(api, formula, frame)
    assert expected["rows_dropped"] == 3
    assert expected["baselines"] == {"store": "Bath", "size": "2", "month(week)": "1"}
    records = [{k: v for k, v in row.items() if pd.notna(v)} for row in frame.to_dict("records")]
    assert api.fit(data=records, formula=formula) == expected
    typed = pl.from_pandas(frame).with_columns(pl.col("week").str.to_date())
    parquet, sheet = io.BytesIO(), io.BytesIO()
    typed.with_columns(pl.col("store").cast(pl.Categorical)).write_parquet(parquet)
    with xlsxwriter.Workbook(sheet) as book:
        typed.write_excel(book)
    files = {"text/csv": frame.to_csv(), PARQUET: parquet.getvalue(), XLSX: sheet.getvalue()}
    for media_type, body in files.items():
        assert api.upload(body, media_type, formula=formula).json["result"] == expected


def test_x_and_y_name_the_columns_of_data(api):
    data = as_columns(sales())
    plain = api.fit(data=data, y="units", x="price", degree=2, weights="size")
    assert plain == fit(api, "units ~ price + price^2", weights="size")
    arrays = api.fit(x=data["price"], y=data["units"], weights=data["size"], degree=2)
    assert plain["coefficients"] == arrays["coefficients"]


def test_cells_of_data_follow_the_rules_of_files(api):
    data = {"x": ["1,5", 2.125, "n/a", "3,25", 7], "y": [3, "4,25", 1, 6.5, 14]}
    result = api.fit(data=data, y="y", decimal=",")
    assert (result["coefficients"], result["rows_dropped"]) == (approx([2]), 1)


@pytest.mark.parametrize(
    ("body", "pointer", "words"),
    [
        ({"data": {"x": [1, 2], "y": [1]}}, "/data/y", "has 1 cells"),
        ({"data": {"x": [1, [2]], "y": [1, 2]}}, "/data/x/1", "not a list"),
        ({"data": [{"x": 1, "y": {}}]}, "/data/0/y", "not an object"),
        ({"data": [{"x": 1, "y": 2}, 3]}, "/data/1", "is an object"),
        ({"data": []}, "/data", "list of records"),
        ({"data": {"x": [], "y": []}}, "/y", "no rows"),
        ({"data": {"x": [1, "2", "b"], "y": [1, 2, 3]}}, "/x", 'Index 2, column "x": "b"'),
        ({"data": {"x": ["a"], "y": [1]}}, "/x", "write C(x) in a `formula`"),
        ({"x": [1], "formula": "y ~ x"}, "/formula", "send the table as `data`"),
        ({"x": [1], "y": [1], "holdout": "h"}, "/holdout", "Must be a fraction"),
    ],
)
def test_bad_data(api, body, pointer, words):
    reply = api.call("POST", "/v1/fits", {"y": "y", **body})
    assert (reply.status, reply.json["errors"][0]["pointer"]) == (422, pointer)
    assert words in reply.detail


@pytest.mark.parametrize("step", ["year", "quarter", "month", "weekday", "hour"])
@pytest.mark.parametrize("apart", ["1h", "7919h"])
def test_parts_of_dates(api, step, apart):
    moments = pd.date_range("1969-12-30", periods=200, freq=apart)
    part = moments.day_of_week + 1 if step == "weekday" else getattr(moments, step)
    result = fit(api, f"y ~ {step}(t)", pd.DataFrame({"t": moments.astype(str), "y": part}))
    assert [*result["coefficients"], result["intercept"]] == approx([1, 0], abs=1e-9)
    assert result["units"] == {}


@pytest.mark.parametrize("zone", ["Europe/Paris", "America/Lima", "+02:00", "+05:30", "-03:30"])
def test_parts_of_dates_go_by_their_own_clock(client, tmp_path, zone):
    """Each y is the hour and the weekday as pandas gives them, through a change of the clocks."""
    moments = pd.Series(pd.date_range("2024-03-29", periods=100, freq="h", tz=zone))
    frame = pd.DataFrame({"t": moments, "y": moments.dt.hour + 100 * (moments.dt.day_of_week + 1)})
    frame.to_csv(file := tmp_path / "zoned.csv", index=False)
    for table in (frame, file, client.upload(frame), client.upload(file)):
        job = client.fit_table(table, "y ~ hour(t) + weekday(t)")
        assert job["result"]["exact"]["coefficients"] == approx([1, 100], rel=1e-12)
        assert client.predict_table(job, table, "pandas").residual.abs().max() < 1e-9


def test_units_name_the_dates_that_count_days(api):
    assert fit(api, "units ~ week + month(week)")["units"] == {"week": "days since 1970-01-01"}


def test_a_wave_that_is_zero_at_every_row_is_not_fitted_to_rounding(api):
    frame = pd.DataFrame({"t": np.arange(24), "y": np.random.default_rng(0).normal(size=24)})
    assert fit(api, "y ~ season(t, 4, 2)", frame)["exact"]["undetermined"] == ["season(t, 4)[sin2]"]


def test_rows_are_dropped_for_a_reason(api):
    frame = sales()
    frame.loc[[1, 2], "units"], frame.loc[2:4, "price"], frame.loc[9, "store"] = 0, -1, "NA"
    formula = "log(units) ~ sqrt(price) + C(store)"
    result = fit(api, formula, frame)
    assert (result["rows"], result["rows_dropped"]) == (ROWS - 5, 5)
    assert warning(result, "rows_dropped").startswith(
        'Dropped 3 rows in which "sqrt(price)" is undefined. Dropped 1 row in which "log(units)" '
        "is undefined. Dropped 1 row for a missing value. In a category or a cluster, only an "
        'empty cell or "NA" is missing'
    )
    assert "sqrt(price) undefined" in refusal(api, formula, frame, missing="reject")
    result = fit(api, formula, frame, missing_values=["None"])
    assert result["feature_names"][1:] == ["store[NA]", "store[York]"]


def test_levels_come_from_the_rows_that_are_used(api):
    frame = sales().assign(size=lambda table: table["size"].astype(str), w=1)
    frame.loc[0, ["size", "price"]], frame.loc[1, ["size", "w"]] = ("odd", np.nan), ("1", 0)
    result = fit(api, "units ~ price + C(size)", frame, weights="w")
    assert result["feature_names"] == ["price", "size[10]", "size[30]"]


@pytest.mark.parametrize("options", [{}, {"cluster": "size"}, {"holdout": "promo"}])
def test_an_item_is_the_single_fit_of_its_rows(api, options):
    parts = {key: sales(seed) for seed, key in enumerate("abcd")}
    parts["b"] = parts["b"].query("store != 'Bath' and size != 2")
    parts["c"] = parts["c"].query("store == 'York'")
    parts["d"].loc[:4, "price"] = 0
    frame = pd.concat(part.assign(sku=key) for key, part in parts.items())
    frame = frame.sample(frac=1, random_state=0)
    formula = "units ~ log(price) * C(store)"
    batch = api.run(
        "/v1/batches", data=as_columns(frame), formula=formula, group_by="sku", **options
    )
    items = {item["key"]: item["result"] for item in api.items(batch)}
    assert [items[key]["baselines"]["store"] for key in "abc"] == ["Bath", "None", "York"]
    for key, result in items.items():
        alone = fit(api, formula, frame[frame["sku"] == key], **options)
        assert {**result, "warnings": None} == {**alone, "warnings": None}


def test_a_column_holds_rows_out(api):
    frame = sales()
    result = fit(api, "units ~ price", frame, holdout="promo")
    kept, held = frame[~frame["promo"]], frame[frame["promo"]]
    line = np.polyfit(kept["price"], kept["units"], 1)
    errors = held["units"] - np.polyval(line, held["price"])
    assert (result["rows"], result["holdout"]["rows"]) == (len(kept), len(held))
    assert result["holdout"]["mae"] == approx(errors.abs().mean(), rel=1e-10)
    assert "only true and false" in refusal(api, "units ~ price", holdout="size")
    assert "no rows to fit" in refusal(api, "units ~ price", frame.assign(h=True), holdout="h")


def test_the_outlier_is_named_by_its_place_in_the_source(api):
    frame = sales()
    frame.loc[[2, 5], "price"], frame.loc[40, "units"] = np.nan, 1e9
    assert warning(fit(api, "units ~ price", frame), "outlier").startswith("Index 40 ")
    batch = api.upload("A title\n" + frame.to_csv(), formula="units ~ price", group_by="store").json
    [item] = api.items(batch, key=frame.loc[40, "store"])
    assert warning(item["result"], "outlier").startswith("Line 43 ")
    data = as_columns(frame)
    assert "(index 40)" in warning(api.fit(x=data["price"], y=data["units"]), "outlier")


def test_initial_coefficients_follow_the_names(api):
    result = fit(api, "units ~ C(size)", initial_coefficients=[3, 4], max_iterations=0)
    assert result["coefficients"] == approx([3, 4])
    assert '"size[10]", "size[30]"' in refusal(api, "units ~ C(size)", initial_coefficients=[3])


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("units ~ store", {}, "write C(store)"),
        ("units ~ price   promo", {}, 'character 17 ("promo"): an operator such as + is missing'),
        ("units ~ price   promo", {}, "%2B"),
        ("units ~ price (promo)", {}, "%2B"),
        ("units ~ price +", {}, "character 16, its end: a term"),
        ("units ~ log(price", {}, "never closed"),
        ("units", {}, "there is no ~"),
        ("units ~ ln(price)", {}, "Did you mean log?"),
        ("units ~ price**2", {}, "write a power with ^"),
        ("units ~ price^0.5", {}, "whole number"),
        ("units ~ (price + promo)^2", {}, "takes one column"),
        ("units ~ price:price", {}, "Write a power"),
        ("units ~ price - promo", {}, "does not subtract"),
        ("units ~ . - store - week + price:(size - promo)", {}, "does not subtract"),
        ("units ~ price / size", {}, "character 15"),
        ("units ~ cost", {}, 'There is no column "cost"'),
        ("units ~ log(units)", {}, "cannot predict itself"),
        ("C(store) ~ price", {}, "left of ~"),
        ("units ~ 0", {}, "no terms"),
        ("units ~ month(price)", {}, "month needs dates"),
        ('units ~ C(store, "Hull")', {}, '"Bath", "None", "York"'),
        ("units ~ C(size, 2) + C(size, 10)", {}, "just one baseline"),
        ("units ~ price + " + "(" * 5000 + "promo" + ")" * 5000, {}, "character 17"),
        ("units ~ log(price + 1)", {}, "write `log1p(a)`"),
        ("units ~ price", {"y": "units"}, "Leave `y` out"),
        ("units ~ price", {"degree": 2}, "Leave `degree` out"),
        ("units ~ price - 1", {"fit_intercept": True}, "says otherwise"),
        ("units ~ price - 1", {"initial_intercept": 1}, "Must be 0"),
        ("units ~ price", {"standard_errors": "cluster"}, "Name the column"),
        ("units ~ price", {"standard_errors": "hc1", "cluster": "store"}, "Only"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_mistakes(api, formula, options, words):
    assert words in refusal(api, formula, **options)


def test_too_much_is_refused_by_its_term(api):
    ids = np.arange(1100)
    frame = pd.DataFrame({"y": ids % 7, "id": ids, "a": ids % 30, "b": ids % 31})
    frame = frame.assign(**{f"x{n}": ids for n in range(30)})
    crossed = "*".join(f"x{n}" for n in range(30))
    assert 'character 9 ("x0*x1*' in refusal(api, f"y ~ a + {crossed}", frame, 413)
    assert '"C(id)" has 1,100 levels' in refusal(api, "y ~ C(id)", frame, 413)
    assert '"C(a)":"C(b)" gives 870 columns' in refusal(api, "y ~ C(a)*C(b)", frame, 413)
    assert "season(b" in refusal(api, "y ~ season(a, 9, 99):season(b, 9, 99)", frame, 413)


def test_a_retry_matches_only_the_same_formula(api):
    def send(formula):
        return api.upload(sales().to_csv(), headers={"Idempotency-Key": "shops"}, formula=formula)

    assert send("units ~ C(store)").json["id"] == send("units ~ C(store)").json["id"]
    assert send('units ~ C(store, "York")').status == 422


@pytest.mark.parametrize("terms", ["1", "C(promo)", "price^2", "log(price)", "price * C(store)"])
def test_pages_and_plots_show_any_formula(api, terms):
    asked = {"data": as_columns(sales()), "formula": f"log(units) ~ {terms}", "cluster": "size"}
    single, batch = api.run(**asked), api.run("/v1/batches", group_by="store", **asked)
    assert api.get(f"/v1/jobs/{single['id']}/history").status == 200
    for job, query in ((single, {}), (batch, {"key": "York"})):
        assert api.get(f"/jobs/{job['id']}").status == 200
        assert api.get(f"/jobs/{job['id']}", **query).status == 200
        assert b"log(units)" in api.get(f"/v1/jobs/{job['id']}/plot.svg", **query).body


def test_mauna_loa(api, reference):
    body = (reference / "files" / "co2_mauna_loa_daily.csv").read_bytes()
    reply = api.upload(body, formula="value ~ date + date^2 + season(date, 365.25, 2)")
    result = reply.json["result"]
    assert result["statistics"]["r_squared"] == approx(0.999264427226, abs=5e-13)
    assert result["usable"]


def test_an_item_whose_levels_are_all_numbers_sorts_them_by_value(api):
    frame = pd.concat([sales().assign(sku="a"), sales(1).assign(sku="b")], ignore_index=True)
    frame["size"] = [*np.resize(["2", "10", "30"], ROWS), *np.resize(["2", "10", "XL"], ROWS)]
    formula = "units ~ C(size) * C(promo)"
    batch = api.run("/v1/batches", data=as_columns(frame), formula=formula, group_by="sku")
    for item in api.items(batch):
        result, alone = item["result"], fit(api, formula, frame[frame["sku"] == item["key"]])
        for name in ("feature_names", "baselines"):
            assert result[name] == alone[name]
        assert result["exact"]["coefficients"] == approx(alone["exact"]["coefficients"], rel=1e-12)


def test_a_whole_number_is_one_level_however_it_is_stored(api):
    data = {"y": [1, 2, 4, 8, 9, 3], "g": [-0.0, 0, "0.0", 7, " 7.0", "007"]}
    result = api.fit(data=data, formula="y ~ 0 + C(g)")
    assert result["feature_names"] == ["g[0]", "g[007]", "g[7]"]


def test_a_table_in_pieces_gives_what_it_gives_whole():
    frame, settings = sales().sort_values("store", ignore_index=True), Settings()
    frame.loc[0, ["size", "price"]] = 99, 0
    values = {"formula": "units ~ log(price) + C(store) + C(size) + C(month(week)) + week"}
    reading = choosing.reading_for_fit(values, settings)
    whole, *pieces = (
        json_table.read(as_columns(part), reading) for part in (frame, frame[:9], frame[9:])
    )
    draft = draft_spec(settings, "fit", values, whole.columns)
    expected, datasets = rows.prepare(whole, reading, draft)
    first, second = (survey.take(rows.convert(piece, reading, draft), draft) for piece in pieces)
    spec = survey.settle(draft, first | second, settings)
    assert replace(spec, place_name="Index") == expected
    parts = [screen(rows.convert(piece, reading, spec), spec).columns for piece in pieces]
    assert np.hstack(parts).tolist() == np.array(datasets.columns).tolist()


def test_a_rare_level_of_a_long_column_is_found(api):
    frame = pl.DataFrame({"y": np.arange(70_000) % 5, "g": ["a", "b"] * 34_999 + [None, "c"]})
    result = api.upload(frame.write_csv(), formula="y ~ C(g)").json["result"]
    assert (result["feature_names"], result["rows_dropped"]) == (["g[b]", "g[c]"], 1)


def test_powers_may_come_in_any_order_with_no_intercept(api):
    a = np.arange(1.0, 6)
    result = api.fit(data={"a": list(a), "y": list(3 * a**2 + a)}, formula="y ~ 0 + a^2 + a")
    assert result["exact"]["coefficients"] == approx([3, 1], rel=1e-14)


def test_one_cluster_gives_no_standard_errors_and_says_so(api):
    result = fit(api, "units ~ price", sales().assign(firm="A"), cluster="firm")
    [warning] = result["warnings"]
    assert (warning["code"], "one cluster" in warning["message"]) == ("no_degrees_of_freedom", True)
