"""Data frames and large arrays in the client."""

import io
import json
import subprocess
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from pente import ApiError, PenteError
from pente.client import bodies, writers
from pente.media import PARQUET
from tests.samples import noisy
from tests.servers import environment

LIBRARIES = pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
STEPS = [0, 1, 3, 4, 7, 9, 10, 14]
Y = [2.5, 3.1, 7.2, 6.9, 12.0, 15.5, 15.1, 22.3]
NOISE = [0.3, -1.2, 0.8, 2.2, -0.4, 1.1, 0.0, -2.1]
PLANE = {"a": [0, 1, 0, 1, 2], "b": [0, 0, 1, 1, 5]}
HEIGHT = [1, 3, 11, 13, 55]  # 1 + 2a + 10b
MOMENTS = [datetime(2024, 3, 1) + timedelta(hours=7 * n, microseconds=n) for n in STEPS]
CELLS = {
    "date": [date(2024, 3, 1 + n) for n in STEPS],
    "datetime": MOMENTS,
    "duration": [timedelta(minutes=50 * n - 70, microseconds=n) for n in STEPS],
    "boolean": [n % 2 == 0 for n in STEPS],
    "decimal": [Decimal(n * n) / 10 for n in STEPS],
    "integer": [2**55 + 1000 * n + 1 for n in STEPS],
    "text": [f"${n + 1},000.50" for n in STEPS],
}
PANDAS_COLUMNS = {
    **{name: pd.Series([*cells[:-1], None]) for name, cells in CELLS.items()},
    "zoned": pd.Series(MOMENTS).dt.tz_localize("Asia/Kolkata"),
    "nullable": pd.Series([*STEPS[:-1], pd.NA], dtype="Int64"),
    "nullable boolean": pd.Series([*CELLS["boolean"][:-1], pd.NA], dtype="boolean"),
    "float32": pd.Series(STEPS, dtype="float32") / 7,
    "float16": pd.Series(STEPS, dtype="float16") / 7,
    "period": pd.Series(pd.period_range("2024-01", periods=8, freq="M")),
    "category": pd.Series(STEPS).astype(str).astype("category"),
}


def from_parquet(api, frame, **query):
    file = io.BytesIO()
    if isinstance(frame, pa.Table):
        pyarrow.parquet.write_table(frame, file)
    else:
        (frame.to_parquet if isinstance(frame, pd.DataFrame) else frame.write_parquet)(file)
    reply = api.upload(file.getvalue(), PARQUET, x="*", y="sales", **query)
    assert reply.status == 201, reply.body
    return reply.json


@pytest.fixture(params=["pyarrow", "polars", None])
def any_writer(request, monkeypatch):
    """As if only this library could write Parquet, or none could."""
    monkeypatch.setattr(writers, "find_spec", lambda name: name == request.param)


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
@pytest.mark.parametrize("kind", CELLS)
def test_a_frame_gives_what_its_file_gives(api, client, make, kind):
    x = {"when": [*CELLS[kind][:-1], None], "noise": NOISE}
    job = client.fit(make(x), make({"sales": Y}))
    assert job["result"] == from_parquet(api, make(x | {"sales": Y}))["result"]
    assert bool(job["result"]["units"]) == (kind in ("date", "datetime", "duration"))


@pytest.mark.parametrize("kind", PANDAS_COLUMNS)
def test_so_does_pandas_whatever_is_installed(api, client, any_writer, kind):
    frame = pd.DataFrame({"when": PANDAS_COLUMNS[kind], "noise": NOISE, "sales": Y})
    found = client.fit(frame[["when", "noise"]], frame["sales"])["result"]
    assert found == from_parquet(api, frame)["result"]


@LIBRARIES
@pytest.mark.parametrize("kind", ["date", "datetime", "duration", "boolean", "decimal"])
def test_predictions_read_cells_as_the_fit_did(client, make, kind):
    x = {"when": CELLS[kind], "noise": NOISE}
    job = client.fit(make(x), Y)
    found = client.predict(job, make(dict(reversed(x.items()))))["predictions"]
    assert np.mean(np.subtract(Y, found) ** 2) == approx(job["result"]["loss"], rel=1e-9)


@LIBRARIES
@pytest.mark.parametrize("degree", [1, 2])
def test_predictions_match_columns_by_name(client, make, degree):
    x, y = noisy(20, 2)
    job = client.fit(make({"a": x[:, 0], "b": x[:, 1]}), y, degree=degree)
    expected = client.predict(job, [[1, 2]])
    assert client.predict(job["id"], make({"b": [2], "a": [1]})) == expected
    for columns, words in [("a", 'lacks "b"'), ("abc", 'unknown "c"'), ("ac", '"b" and has')]:
        with pytest.raises(PenteError, match=words):
            client.predict(job, make({name: [1] for name in columns}))


def test_what_has_no_names_goes_by_position(client):
    frame = pd.DataFrame(PLANE)
    job = client.fit(frame.to_numpy(), HEIGHT)
    for x in (frame, pd.DataFrame(frame.to_numpy()), pd.DataFrame(frame.to_numpy())[[1, 0]]):
        assert client.predict(job, x)["predictions"] == approx(HEIGHT)
    twice = pd.concat([frame["a"], frame["b"].rename("a")], axis=1)
    rows = frame.to_numpy()
    struct, levels = pl.DataFrame(rows).to_struct(), pd.MultiIndex.from_arrays(rows.T)
    for x in (twice, pd.Series(rows.tolist()), pl.Series(rows), struct, levels):
        assert client.fit(x, HEIGHT)["result"] == job["result"]
    line = client.fit(frame["a"], frame["a"] * 2)
    assert line["result"]["feature_names"] == ["a"]
    assert client.predict(line, pd.Series([4], name="later"))["predictions"] == approx([8])


def test_feature_names_order_or_rename_a_frame(client):
    for names, slopes in [(["b", "a"], [10, 2]), (["y", "weights"], [2, 10])]:
        result = client.fit(pd.DataFrame(PLANE), HEIGHT, [1] * 5, feature_names=names)["result"]
        assert (result["feature_names"], result["coefficients"]) == (names, approx(slopes))
    own_powers = client.fit(pl.DataFrame({"a": PLANE["a"], "a^2": PLANE["b"]}), HEIGHT)
    found = client.predict(own_powers, pl.DataFrame({"a^2": [1], "a": [0]}))
    assert found["predictions"] == approx([11])


@settings(max_examples=10)
@given(st.permutations("abc"), st.permutations("abc"))
def test_the_order_of_columns_changes_nothing(api, fitted, asked):
    x, y = noisy(12, 3)
    frame = pl.DataFrame(x, schema=list("abc"))
    with api.client() as client:
        job = client.fit_batch({"one": (frame, y), "two": (frame.select(fitted).to_pandas(), y)})
        one, two = client.results(job)
        found = client.predict(job, {"one": x, "two": frame.select(asked)})["items"]
    assert one["result"] == two["result"] and one["result"]["feature_names"] == list("abc")
    assert found[0]["predictions"] == found[1]["predictions"]


def test_a_batch_refuses_other_names_and_fails_a_short_item_alone(client):
    frame = pd.DataFrame(PLANE)
    with pytest.raises(PenteError, match='"two".* lacks "b" and has the unknown "c"'):
        client.fit_batch({"one": (frame, HEIGHT), "two": (frame.set_axis([*"ac"], axis=1), HEIGHT)})
    job = client.fit_batch([{"x": frame, "y": HEIGHT}, {"x": frame, "y": HEIGHT[1:]}])
    assert [item["status"] for item in client.results(job)] == ["succeeded", "failed"]


def test_a_batch_of_dated_frames_equals_its_single_fits(client, any_writer):
    x = pd.DataFrame({"when": MOMENTS, "wait": CELLS["duration"][::-1], "key": NOISE})
    x["wait"] *= NOISE
    datasets = {"007": (x, Y), "7": (x[["key", "wait", "when"]], Y, range(1, 9)), "NA": (x[:0], [])}
    plain, weighted, empty = client.results(client.fit_batch(datasets))
    assert [plain["key"], weighted["key"], empty["key"]] == list(datasets)
    assert plain["result"] == client.fit(x, Y, [1] * 8)["result"]
    assert weighted["result"] == client.fit(x, Y, range(1, 9))["result"]
    assert empty["error"]["code"] == "no_rows" and set(plain["result"]["units"]) == {"when", "wait"}


def test_rows_are_never_paired_across_different_indexes(client):
    frame = pd.DataFrame(PLANE | {"y": HEIGHT, "w": 1.0}).set_axis([*"vwxyz"])
    x, y, turned = frame[["a", "b"]], frame["y"], frame[::-1]
    for parts in ((x, turned["y"]), (x, y, turned["w"]), (x.to_numpy(), y, turned["w"])):
        with pytest.raises(PenteError, match="different pandas indexes"):
            client.fit(*parts)
        with pytest.raises(PenteError, match="different pandas indexes"):
            client.fit_batch({"one": parts})
    job = client.fit(x, turned["y"].loc[x.index], frame[["w"]])
    assert job["result"]["coefficients"] == approx([2, 10])
    assert client.predict(job, x, weights=frame["w"])["predictions"] == approx(HEIGHT)
    with pytest.raises(PenteError, match="different pandas indexes"):
        client.predict(job, x, weights=turned["w"])


def test_other_containers_of_dates(client):
    expected = client.fit(pl.Series(MOMENTS), Y)["result"]
    moments = np.array(MOMENTS, "datetime64[ns]")
    mixed = pd.Series([MOMENTS[0].date(), *MOMENTS[1:]], dtype=object)
    for x in (pd.DatetimeIndex(MOMENTS), moments, pa.array(MOMENTS), mixed):
        assert client.fit(x, Y)["result"] == expected
    assert client.fit(pa.record_batch({"x": MOMENTS}), pa.array(Y))["result"] == expected


@pytest.mark.parametrize(
    ("x", "y", "words"),
    [
        (pl.DataFrame(PLANE).lazy(), HEIGHT, "Collect"),
        (HEIGHT, pd.DataFrame(PLANE), "one column, not 2"),
        (pd.DataFrame(PLANE), HEIGHT[1:], "same length, not 5 and 4"),
        (pd.Series(MOMENTS), HEIGHT, "same length, not 8 and 5"),
        (pd.DataFrame({"a": [1, "two", 3]}), [1, 2, 3], 'column "a": "two"'),
        (pd.Series([1, np.nan, np.inf]), [1, 2, 3], "infinite"),
        (pd.DataFrame(), [], "x"),
    ],
)
def test_refusals_name_the_cause(client, any_writer, x, y, words):
    with pytest.raises(PenteError, match=words):
        client.fit(x, y)


def test_reading_options_apply_to_frames(client, any_writer):
    frame = pd.DataFrame({"a": ["1,5", "2,5", "4,5", "-999"], "y": [1.125, 2.125, 4.125, 0]})
    result = client.fit(frame[["a"]], frame["y"], decimal=",", missing_values=["-999"])["result"]
    assert (result["rows_dropped"], result["intercept"]) == (1, approx(-0.375))


def test_a_float_among_decimal_commas_is_not_read_as_thousands(client, any_writer):
    x, y = pd.Series([1.234, "2,5", "3,5"]), [1.234, 2.5, 3.5]
    assert client.fit(x, y, decimal=",")["result"]["coefficients"] == approx([1])
    with pytest.raises(PenteError, match=r"1\.2340"):
        client.fit(x, y)


@pytest.mark.parametrize("kind", ["float64", "float32", "int32"])
def test_a_large_array_goes_as_parquet_and_gives_the_same_fit(client, kind):
    x, y = noisy(25_000, 3)
    x, y[5] = x.astype(kind), np.nan
    options = {"feature_names": [*"abc"], "initial_coefficients": np.ones(3), "l2": 1e-7}
    body = bodies.for_fit(x, y, None, options)
    assert body.media_type == PARQUET and body.content.length < 1.05 * 8 * (x.size + y.size)
    expected = client.fit(x.tolist(), y.tolist(), **options)["result"]
    assert client.fit(x, y, **options)["result"] == expected
    with pytest.raises(ApiError, match="same length"):
        client.fit(x, y[1:])


ALONE = """
import json, sys
sys.modules.update(dict.fromkeys(sys.argv[1].split()))  # which then cannot be imported
from pente import Client
client = Client()
{}
print(json.dumps([job["result"]["units"], *client.predict(job, new)["predictions"]]))
"""
DAYS = "[datetime.datetime(2024, 1, day) for day in (1, 2, 4)]"


@pytest.mark.parametrize(
    ("absent", "code", "units"),
    [
        ("numpy narwhals pandas polars pyarrow", "job, new = client.fit([0, 1], [1, 3]), [3]", []),
        (
            "narwhals pandas polars pyarrow",
            "import numpy; x = numpy.arange(7e4); job, new = client.fit(x, 2 * x + 1), x[3:4]",
            [],
        ),
        *(
            (
                absent,
                f"import datetime, {library}; x = {library}.DataFrame({{'day': {DAYS}}}); "
                "job, new = client.fit(x, [1, 3, 7]), x[2:]",
                ["day"],
            )
            for library, absent in [("pandas", "polars pyarrow"), ("polars", "numpy pyarrow")]
        ),
    ],
    ids=["lists", "numpy", "pandas", "polars"],
)
def test_each_library_serves_alone(api, absent, code, units):
    command = [sys.executable, "-c", ALONE.format(code), absent]
    done = subprocess.run(command, capture_output=True, text=True, env=environment(url=api.url))
    assert done.returncode == 0, done.stderr
    found, prediction = json.loads(done.stdout)
    assert (list(found), prediction) == (units, approx(7))


def test_numbers_are_not_taken_for_dates_or_totals(client):
    for x in (pl.DataFrame({"a": [20200130, 20200131, 20200201]}), np.full(70_000, 20200130)):
        job = client.fit(x, np.array(x).ravel(), fit_intercept=False)
        assert job["result"]["units"] == {}
        assert client.predict(job, x[:1])["predictions"] == approx([20200130])
    assert client.fit(pl.Series([1, 2, 4, 7, 14]), [2, 1, 5, 9, 17])["result"]["rows"] == 5
