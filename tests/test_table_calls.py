"""Table in, table out: the client's calls and the commands, on the guide's first task."""

import io
import re
import subprocess
import threading
import tracemalloc
from contextlib import redirect_stdout
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.formula.api as smf
from click.testing import CliRunner
from pytest import approx

from pente import ApiError, Client, PenteError
from pente.cli import display
from pente.cli.main import main
from pente.client import whole_frames
from tests.servers import PENTE, ROOT, environment
from tests.test_cli import on_a_terminal

SALES, NEXT = (ROOT / "examples" / f"{name}.csv" for name in ("sales", "next_quarter"))
FORMULA = "log(units) ~ log(price) + promo + C(store) + C(month(week))"
OPTIONS = {"group_by": "sku", "standard_errors": "hc3", "holdout": 0.1}
FLAGS = ["-f", FORMULA, "--group-by", "sku", "--standard-errors", "hc3", "--holdout", "0.1"]
FIGURES = ["prediction", "prediction_lower", "prediction_upper"]


@pytest.fixture(scope="module")
def expected():
    """Each product's elasticity and its standard error, and the forecast, by statsmodels."""
    sales, new = (pd.read_csv(path, parse_dates=["week"]) for path in (SALES, NEXT))
    elasticities, forecast = {}, np.empty((len(new), 3))
    for sku, rows in sales.groupby("sku", sort=False):
        formula = "np.log(units) ~ np.log(price) + promo + C(store) + C(week.dt.month)"
        fit = smf.ols(formula, rows.iloc[: -len(rows) // 10]).fit(cov_type="HC3", use_t=True)
        elasticities[sku] = [fit.params["np.log(price)"], fit.bse["np.log(price)"]]
        found = fit.get_prediction(new[new.sku == sku]).summary_frame()
        forecast[new.sku == sku] = np.exp(found[["mean", "obs_ci_lower", "obs_ci_upper"]])
    return elasticities, forecast


def check(expected, results, forecast):
    """Both are pandas frames."""
    elasticities = results.set_index("sku").loc[list(expected[0])]
    found = elasticities[["coef_log(price)", "se_log(price)"]].to_numpy()
    assert found == approx(np.array(list(expected[0].values())), rel=1e-9)
    assert forecast[FIGURES].to_numpy() == approx(expected[1], rel=1e-9)


@pytest.fixture
def pente(api):
    def run(*words, code=0):
        env = environment(url=api.url)
        done = subprocess.run([PENTE, *words], capture_output=True, text=True, env=env)
        assert done.returncode == code, done.stderr
        return done

    return run


def test_the_two_commands(pente, expected, tmp_path):
    results, forecast = tmp_path / "elasticities.csv", tmp_path / "forecast.csv"
    job = re.search(r"^Job (\w+)$", pente("fit", SALES, *FLAGS, "-o", results).stdout, re.M)[1]
    assert pente("predict", job, NEXT, "-o", forecast).stderr == ""
    check(expected, pd.read_csv(results), pd.read_csv(forecast))
    assert pente("predict", job, NEXT).stdout == forecast.read_text()
    before = forecast.read_bytes()
    assert "no column" in pente("predict", job, NEXT, "--keep", "no", "-o", forecast, code=1).stderr
    assert forecast.read_bytes() == before and len(list(tmp_path.iterdir())) == 2


def test_a_dataset_serves_for_a_file(client, pente, expected, tmp_path):
    header, *lines = SALES.read_text().splitlines(keepends=True)
    (tmp_path / "a.csv").write_text("".join([header, *lines[:100]]))
    (tmp_path / "b.csv").write_text("".join([header, *lines[100:]]))
    sales = pente("upload", tmp_path / "a.csv").stdout.strip()
    assert "351 rows" in pente("upload", tmp_path / "b.csv", "--append", sales).stderr
    fitted = pente("fit", sales, *FLAGS, "--label", "[b]\x1b stored")
    listed = pente("jobs", "--label", "[b]\x1b stored").stdout
    job = fitted.stderr.split()[1]
    assert re.search(rf"{job} +batch +succeeded +3 of 3 .* \[b\]\\x1b stored", listed)
    forecast = pente("predict", job, pente("upload", NEXT).stdout.strip())
    check(expected, *(pd.read_csv(io.StringIO(done.stdout)) for done in (fitted, forecast)))
    assert re.search(rf"{sales} +351 +6 ", pente("datasets").stdout)
    pente("delete", sales, job)
    assert sales not in [dataset["id"] for dataset in client.datasets()]
    assert list(client.jobs(label="[b]\x1b stored")) == []


@pytest.mark.parametrize("library", ["pandas", "pandas alone", "polars", "arrow"])
def test_frames_in_any_order(client, expected, library, monkeypatch):
    if library == "pandas alone":
        monkeypatch.setattr(whole_frames, "has_parquet", lambda kind: False)
    sales, new = (pd.read_csv(path, parse_dates=["week"]) for path in (SALES, NEXT))
    # The hold-out is each product's last rows, so those must stay last.
    sales = pd.concat([sales.iloc[:-36].sample(frac=1, random_state=0), sales.iloc[-36:]])
    sales, new = sales.iloc[:, ::-1], new.sample(frac=1, random_state=1).iloc[:, ::-1]
    convert = {
        "polars": pl.from_pandas,
        "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    }.get(library, lambda frame: frame)
    job = client.fit_table(convert(sales), FORMULA, **OPTIONS)
    results, forecast = client.results_table(job), client.predict_table(job, convert(new))
    assert type(results) is type(forecast) is type(convert(new))
    if not library.startswith("pandas"):
        results, forecast = results.to_pandas(), forecast.to_pandas().set_axis(new.index)
    pd.testing.assert_frame_equal(forecast[new.columns], new)
    check(expected, results, forecast.sort_index())


def test_a_named_index_and_odd_columns(client):
    days = pd.date_range("2020-01-01", periods=4, name="day")
    odd = {"mixed": [1, "a", None, 2.5], "far": [np.inf] * 4, "lists": [[1]] * 4}
    frame = pd.DataFrame({"y": [0, 2, 4, 6], "g": [7] * 4, **odd}, days)
    job = client.fit_table(frame, "y ~ day", group_by="g")
    found = client.predict_table(job, frame, keep="mixed")
    assert found.index.equals(days) and list(found)[:4] == ["y", "g", "mixed", "prediction"]
    assert (found.prediction.tolist(), found.mixed.tolist()) == (approx([0, 2, 4, 6]), odd["mixed"])
    records = [{"g": 7, "day": np.datetime64("2020-01-05")}]
    assert client.predict_table(job["id"], records, "polars")["prediction"][0] == approx(8)
    for table in (pl.LazyFrame({"y": [1]}), frame.y, 7, {"y": 1}, frame[["y", "y"]]):
        with pytest.raises(PenteError):
            client.fit_table(table, "y ~ day")


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("keys", [[7, 2**60, 2**60 + 1], [7, 10**20, 10**20 + 1]])
def test_decimal_keys_keep_every_digit(client, make, keys):
    table = make({"id": list(map(Decimal, keys)), "y": [Decimal(n) / 8 for n in (8, 9, 10)]})
    items = client.results(client.fit_table(table, "y ~ 1", group_by="id"))
    found = {item["key"]: item["result"]["exact"]["intercept"] for item in items}
    assert found == dict(zip(map(str, keys), [1, 1.125, 1.25], strict=True))


def test_a_float_among_text_keeps_its_value(client):
    frame = pd.DataFrame({"y": [1.234, "2,5", "3,5"]})
    for options in ({"decimal": ","}, {"thousands": "."}):
        result = client.fit_table(frame, "y ~ 1", **options)["result"]
        assert result["exact"]["intercept"] == approx(7.234 / 3)
    with pytest.raises(ApiError, match="1.2340"):  # and is not taken for 1234
        client.fit_table(frame, "y ~ 1")


@pytest.mark.parametrize("make", [dict, pl.DataFrame])
def test_an_empty_list_of_missing_values_keeps_na_as_a_level(client, make):
    table = make({"region": ["EU", "NA", "EU", "NA"], "y": [1, 4, 3, 6]})
    result = client.fit_table(table, "y ~ C(region)", missing_values=[])["result"]
    assert (result["rows"], result["coefficients"]) == (4, approx([3]))


def test_a_renamed_column_is_not_taken_for_another(client):
    frame = pl.DataFrame({"x": [1], "error": ["first"], "error_": ["second"]})
    job = client.fit([0, 1], [0, 2])
    found = client.predict_table(job, frame, keep="*")
    assert found.select("error__", "error_", "error").row(0) == ("first", "second", None)
    assert client.predict_table(job, frame, keep="error")["error_"][0] == "first"


def test_intervals_of_pandas_are_levels(client):
    frame = pd.DataFrame({"band": pd.cut([1, 2, 6, 7, 99], [0, 5, 9]), "y": [1, 3, 5, 7, 0]})
    job = client.fit_table(frame.assign(spans=pd.interval_range(0, 5)), "y ~ C(band)")
    assert job["result"]["feature_names"] == ["band[(5, 9]]"]
    found = client.predict_table(job, frame)
    assert (found.prediction[:4].tolist(), found.error[4]) == ([2, 2, 6, 6], "missing_value")


@pytest.mark.parametrize("has_parquet", [True, False])
def test_flags_with_gaps_can_filter_rows_of_pandas(client, has_parquet, monkeypatch):
    monkeypatch.setattr(whole_frames, "has_parquet", lambda kind: has_parquet)
    frame = pd.DataFrame({"g": list("aab"), "x": [0, 1, None], "y": [0, 2, 1]})
    job = client.fit_table(frame, "y ~ x", group_by="g")
    results, found = client.results_table(job), client.predict_table(job, frame)
    assert list(results.g[results.usable]) == ["a"]
    assert list(found.x[~found.extrapolated]) == [0, 1]


def test_datasets_and_labels(client):
    sent = []
    stored = client.upload(SALES, lambda *counts: sent.append(counts), label="mine", ttl=100)
    assert sent[-1] == (SALES.stat().st_size,) * 2
    assert client.update(stored, ttl=0)["expires_at"] is None
    assert list(client.datasets("mine")) == [client.dataset(stored["id"])]
    job = client.fit_table(stored, x="price", y="units", group_by=["sku", "promo"])
    assert list(client.jobs(label="renamed")) == []
    assert [client.update(job, label="renamed")] == list(client.jobs(label="renamed"))
    assert client.covariance(job, ("tea", 1))["names"] == ["price", "intercept"]
    [item] = client.predict(job, {("tea", 1): [4]}, weights={("tea", 1): [2]})["items"]
    assert (item["key"], item["errors"]) == ('["tea","1"]', [None])
    client.delete(stored)
    with pytest.raises(ApiError):
        client.dataset(stored)


def test_a_stored_frames_last_row_is_data(client):
    frame = pl.DataFrame({"x": [1, 2, 4, 7, 14], "y": [2, 1, 5, 9, 17]})
    stored = client.upload(frame)
    assert client.fit_table(stored, "y ~ x")["result"]["rows"] == 5
    for more, rows in ((frame, 10), ({"x": [3], "y": [3]}, 11)):
        client.append(stored, more)
        assert client.fit_table(stored, "y ~ x")["result"]["rows"] == rows


def test_a_key_is_given_as_python_has_it(client):
    table = {"n": [7, 7, 7], "on": [True] * 3, "x": [0, 1, 2], "y": [0, 3, 3]}
    jobs = [
        (client.fit_table(table, "y ~ x", group_by=group_by), keys)
        for group_by, keys in [
            ("n", [7, (7,), "7"]),
            ("on", [True, np.True_, (True,)]),
            (["n", "on"], [(7, True)]),
        ]
    ]
    for key in (True, (7,), (7, True)):
        jobs.append((client.fit_batch({key: (table["x"], table["y"])}), [key]))
    for job, keys in jobs:
        for key in keys:
            assert client.predict(job, {key: [3]})["items"][0]["predictions"] == approx([5])
            assert client.covariance(job, key)["matrix"][0][0] == approx(0.75)


def test_a_file_is_sent_again_whole_without_being_held(tmp_path):
    received, size = [], 2**25

    class BusyOnce(BaseHTTPRequestHandler):
        def do_POST(self):
            pieces = int(self.headers["Content-Length"]) // 2**16
            count = sum(len(self.rfile.read(2**16)) for _ in range(pieces))
            received.append((count, self.headers["Idempotency-Key"]))
            self.send_response(503 if len(received) == 1 else 201)
            self.end_headers()
            self.wfile.write(b"{}")

    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(size)
    with HTTPServer(("127.0.0.1", 0), BusyOnce) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        tracemalloc.start()
        try:
            with Client(f"http://127.0.0.1:{server.server_port}") as client:
                client.upload(tmp_path / "large.csv")
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
            server.shutdown()
    assert received == [(size, received[0][1])] * 2 and peak < size / 8


@pytest.mark.parametrize(
    ("options", "said", "column"),
    [
        ({"l1": 0.01}, "no standard errors.\nThe penalty l1 is 0.01.", "R²"),
        ({"l2": "auto", "folds": 3}, "feature's SD, chosen by 3-fold cross-validation", "l2"),
        ({"l1": "auto", "penalty_units": "data"}, ", chosen by 5-fold", "l1"),
        ({"bounds": ["promo <= 0", "* >= -99"]}, "At a bound: promo.", "(at a bound: promo)"),
        ({"objective": "huber", "huber_threshold": 2}, "outliers beyond 2 times", "outliers"),
    ],
)
def test_penalties_bounds_and_huber(client, options, said, column, api):
    flags = [
        f"--{name.replace('_', '-')}={value}"
        for name, values in options.items()
        for value in (values if isinstance(values, list) else [values])
    ]
    command = ["fit", "-f", "units ~ price + promo", "--url", api.url, *flags]
    shown = CliRunner().invoke(main, [*command, client.upload(SALES)["id"]]).output
    assert said in shown
    sales, job = pd.read_csv(SALES), client.job(shown.split()[-1])
    exact = job["result"]["exact"]
    assert exact == client.fit(sales[["price", "promo"]], sales.units, **options)["result"]["exact"]
    found = client.predict_table(job, sales)
    expected = sales[["price", "promo"]] @ exact["coefficients"] + exact["intercept"]
    assert found.prediction.to_numpy() == approx(expected.to_numpy(), rel=1e-12)
    assert found.confidence_lower.notna().all() == ("objective" in options)
    if "auto" in options.values():
        best = min(client.path(job), key=lambda step: step["error"])
        assert best["penalty"] == approx(job["result"]["penalty"][column])
    batch = client.fit_table(sales, "units ~ price + promo", group_by="sku", **options)
    with redirect_stdout(io.StringIO()) as output:
        display.show_batch(client, batch, is_saved=False)
    assert column in output.getvalue()


def test_a_file_too_long_for_a_request_is_to_be_uploaded(pente, tmp_path):
    with (tmp_path / "vast.csv").open("wb") as file:
        file.truncate(2**30)
    assert "`pente upload`" in pente("fit", tmp_path / "vast.csv", "-y", "y", code=1).stderr


def test_one_text_serves_for_a_list(client):
    rows = {"x": [0, 1, 2], "y": [2, 1, 0]}
    for job in (
        client.fit(**rows, bounds="x >= 0"),
        client.fit_table(rows, "y~x", bounds="x >= 0"),
    ):
        assert job["result"]["at_bounds"] == ["x"]


def test_points_of_a_formula_are_not_given_as_a_frame(client):
    frame = pd.DataFrame({"x": [1, 2, 4], "y": [0, 1, 2]})
    assert client.predict(client.fit_table(frame, "y ~ x + x^2"), frame[["x"]])[
        "predictions"
    ] == approx([0, 1, 2])
    with pytest.raises(PenteError, match="predict_table"):
        client.predict(client.fit_table(frame, "y ~ log(x)"), frame[["x"]])


def test_summaries_say_whose_figures_they_show(api, pente, tmp_path):
    (tmp_path / "t.csv").write_text("a,b,y\n1,2,1\n2,4,3\n3,6,2\n4,8,5\n5,10,4\n")
    shown = pente("fit", tmp_path / "t.csv", "-f", "y ~ a + b", "--holdout", "0.2", code=3).stdout
    assert "The exact fit has R²" in shown and "1 held-out row" in shown
    assert "does not determine a, b." in shown
    shown = on_a_terminal(PENTE, "fit", SALES, *FLAGS, "--max-iterations", "0", "--url", api.url)
    assert "The exact fits:" in shown and re.search(r"coffee +\S+ +-1\.[34]", shown)
    assert "Left out here: 12 coefficients (store[York]," in shown and "held-out" in shown
    job = re.search(r"Job (\w+)", shown)[1]
    (tmp_path / "t.csv").write_text(NEXT.read_text().replace("Bath", "\x1b[2J", 1))
    shown = on_a_terminal(PENTE, "predict", job, tmp_path / "t.csv", "--url", api.url)
    assert "No prediction for 1 row" in shown and "… and more" in shown and "\x1b[2J" not in shown
    assert "━" in on_a_terminal(PENTE, "upload", SALES, "--url", api.url)
