"""Dates, periods, durations and booleans count the same, whichever format holds them."""

import io
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from pente.media import PARQUET
from pente.tables import strftime
from tests.tables import arrow_parquet, as_text, as_workbook, parquet, slope

DATE, DAYS = {"x": "days since 1970-01-01"}, {"x": "days"}


def days(*dates):
    return [(pd.Timestamp(day) - pd.Timestamp(0)) / pd.Timedelta(days=1) for day in dates]


def assert_counts_as(reply, units):
    """y was what x should count as, plus a half."""
    assert slope(reply)[0] == approx(1, rel=1e-9)
    result = reply.json["result"]
    assert (result["exact"]["intercept"], result["units"]) == (approx(0.5, abs=1e-4), units)


@pytest.mark.parametrize(
    ("cells", "numbers", "units"),
    [
        (["TRUE", "false", "NA", "1"], [1, 0, 7, 1], {}),
        ([True, False], [1, 0], {}),
        ([20201230, 20210104, None], days("2020-12-30", "2021-01-04", "2000"), DATE),
        (["202012", "202101"], days("2020-12", "2021-01"), DATE),
        ([202012301830, 202101040000], days("2020-12-30 18:30", "2021-01-04"), DATE),
        ([202012, 202013], [202012, 202013], {}),
        (["$20,201,230", "$20,210,104"], [20201230, 20210104], {}),
        (["2021-Q3", "2021Q4"], days("2021-07", "2021-10"), DATE),
        (["Q1 2022", "2022-T2"], days("2022-01", "2022-04"), DATE),
        (["2020 OCT", "2021 JAN"], days("2020-10", "2021"), DATE),
        (["2020M10", "2021M01"], days("2020-10", "2021"), DATE),
        (["2020-H2", "2021-S1"], days("2020-07", "2021"), DATE),
        (["2020-W53", "2021W01", "2021-W02-3"], days("2020-12-28", "2021-1-4", "2021-1-13"), DATE),
        (["2020-12-28/2021-01-03", "2021-01-04/2021-01-10"], days("2020-12-28", "2021-1-4"), DATE),
        (["0 days 06:00:00", "1 day, 12:00:00", "-1 days +18:00:00"], [0.25, 1.5, -0.25], DAYS),
        (["6:00:00", "36:00:00", "P2DT12H"], [0.25, 1.5, 2.5], DAYS),
    ],
)  # fmt: skip
def test_kinds_of_cell(api, cells, numbers, units):
    y = [number + 0.5 for number in numbers]
    rows = [("x", "y"), *zip(cells, y, strict=True)]
    for body in (as_text(rows), as_workbook(rows), (parquet(x=cells, y=y), PARQUET)):
        assert_counts_as(api.upload(*body, y="y"), units)


@pytest.mark.parametrize(
    ("cells", "date_format", "numbers", "units"),
    [
        ([20201231, 20210101], "none", [20201231, 20210101], {}),
        ([2020, 2021], "%Y", days("2020", "2021"), DATE),
        (
            [31122020, 15012021, 1022021],
            "%d%m%Y",
            days("2020-12-31", "2021-01-15", "2021-02"),
            DATE,
        ),
        (["06:00:00", "18:00:00"], "%T", [0.25, 0.75], DAYS),
    ],
)
def test_date_format(api, cells, date_format, numbers, units):
    y = [number + 0.5 for number in numbers]
    rows = [("x", "y"), *zip(cells, y, strict=True)]
    for body in (as_text(rows), as_workbook(rows), (parquet(x=cells, y=y), PARQUET)):
        assert_counts_as(api.upload(*body, y="y", date_format=date_format), units)


def test_a_fraction_of_a_second(api):
    body = "x,y\n1/1/1970 0:00:01.5,1.5\n1/1/1970 0:00:02.25,2.25\n"
    reply = api.upload(body, y="y", date_format="%d/%m/%Y %H:%M:%S.%f")
    assert slope(reply) == (approx(86_400), 2)


@pytest.mark.parametrize(
    ("cells", "query", "words"),
    [
        (["13/02/20", "15/02/20"], {"date_format": "%d/%m/%Y"}, "does not fit `date_format`"),
        (["13/02/2020", "15/02/2020"], {"date_format": "%d/%m"}, "no year"),
        (["13/02/2020", "15/02/2020"], {"date_format": "%Q"}, '"%Q" is unknown'),
        (["23:00:00", "01:00:00"], {}, "time of day"),
        ([20200227, 20200228, 20200229, 20200230, 20200301], {}, 'Line 5, column "x"'),
        (["2021-Q1", "2021-Q5", "2021-Q2"], {}, 'Line 3, column "x"'),
    ],
)
def test_dates_that_are_refused(api, cells, query, words):
    reply = api.upload(*as_text([("x", "y"), *((cell, 1) for cell in cells)]), y="y", **query)
    assert reply.status == 422 and words in reply.detail, reply.body


@settings(max_examples=150)
@given(
    st.datetimes(datetime(1969, 1, 1), datetime(2068, 1, 1)),
    st.sampled_from(["%Y-%m-%d", "%d %B %y", "%a %b %d %Y", "%Y%j", "%G-W%V-%u", "%Y %U %w"]),
    st.sampled_from(["", " %H", "T%H%M%S.%f", " %I:%M %p", " %H:%M:%S%z"]),
    st.integers(-720, 720),
)  # fmt: skip
def test_patterns_mean_what_they_do_in_python(moment, day, clock, zone):
    offset = f"{'-' if zone < 0 else '+'}{abs(zone) // 60:02}:{abs(zone) % 60:02}"
    text = moment.strftime((day + clock).replace("%z", offset))
    expected = datetime.strptime(text, day + clock)
    seconds = expected.replace(tzinfo=expected.tzinfo or UTC).timestamp()
    found = strftime.parse(pl.Series([text]), strftime.compiled(day + clock))
    assert found.item() == approx(seconds / 86_400, abs=1e-10, rel=0)


@pytest.mark.parametrize("unit", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "W", "W-WED", "D", "h"])
def test_pandas_periods_count_from_their_start(api, unit):
    periods = pd.period_range("2021-08-05", periods=3, freq=unit)
    frame = pd.DataFrame({"x": periods, "y": [n + 0.5 for n in days(*periods.start_time)]})
    body = io.BytesIO()
    frame.iloc[[2, 0, 1]].to_parquet(body)
    assert_counts_as(api.upload(body.getvalue(), PARQUET, x="*", y="y"), DATE)


MOMENTS = [datetime(2020, 1, 1, tzinfo=UTC), datetime(2020, 1, 2, 12, tzinfo=UTC)]
ZONED = pyarrow.array(MOMENTS, pyarrow.timestamp("us", "+05:30"))


@pytest.mark.parametrize(
    ("column", "numbers", "units"),
    [
        (ZONED, [18262, 18263.5], DATE),
        ([timedelta(hours=6), timedelta(days=2)], [0.25, 2], DAYS),
        (pyarrow.array([Decimal("1.125"), 3], pyarrow.decimal256(50, 3)), [1.125, 3], {}),
        (pyarrow.array(["1.5", "3"]).dictionary_encode(), [1.5, 3], {}),
        (pyarrow.array([1.5, 3], pyarrow.float16()), [1.5, 3], {}),
    ],
)
def test_parquet_types(api, column, numbers, units):
    for unused in ({}, {"sent": ZONED}):
        body = arrow_parquet({"x": column, "y": [n + 0.5 for n in numbers], **unused})
        assert_counts_as(api.upload(body, PARQUET, x="x", y="y"), units)


@pytest.mark.parametrize(
    ("column", "key"),
    [
        (pyarrow.array([uuid.UUID(int=7).bytes] * 2, pyarrow.uuid()), str(uuid.UUID(int=7))),
        (pyarrow.array(pd.Series(pd.PeriodIndex(["2021Q3"] * 2, freq="Q"))), "2021-07-01"),
        ([timedelta(hours=36)] * 2, "P1DT12H"),
        ([date(2020, 1, 2)] * 2, "2020-01-02"),
        ([time(6)] * 2, "06:00:00"),
        ([b"north"] * 2, "north"),
    ],
)
def test_parquet_types_as_keys(api, column, key):
    body = arrow_parquet({"g": column, "x": [1, 2], "y": [2, 4]})
    assert [i["key"] for i in api.items(api.upload(body, PARQUET, y="y", group_by="g").json)] == [
        key
    ]


@pytest.mark.parametrize(
    ("column", "kind"), [([b"\xff"], "binary"), ([{"a": 1}], "struct"), ([time(6)], "Time")]
)
def test_a_type_that_cannot_be_read_is_named(api, column, kind):
    reply = api.upload(arrow_parquet({"odd": column, "y": [1]}), PARQUET, y="y")
    assert reply.status == 422 and '"odd"' in reply.detail and kind in reply.detail
