"""What is not data is passed over or refused, the same way in every format that can hold it."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from pente.media import PARQUET, XLSX
from pente.tables.counting import most_cells
from tests.tables import as_text, as_workbook, parquet, slope

HEADER = ["shop", "x", "y"]
ROWS = [["a", 1, 3.5], ["b", 2, 5.5], ["c", 4, 9.5], ["d", 7, 15.5], ["e", 8, 17.5]]
TABLE, TOP, REST = [HEADER, *ROWS], [HEADER, *ROWS[:2]], ROWS[2:]
OTHER = [["p", 30, 2], ["q", 40, 1]]
RIGHT = (approx(2), 5)
FORMATS = {"csv": as_text, "tsv": lambda rows: as_text(rows, "\t"), "xlsx": as_workbook}

ONE_TABLE = {
    "commented rows": [HEADER, ["# z", 3, 90], *ROWS[:2], ["# z", 5, 90], *REST, ["## z", 9, 9]],
    "a key with a hash": [*TOP, ["#3", 4, 9.5], *REST[1:]],
    "notes": [*TABLE, [], ["Provisional figures"], ["See the report", "page two"]],
    "a note with no gap": [*TABLE, ["* estimated"]],
    "a note with a year": [*TABLE, ["Source: a survey", 2020]],
    "a long note": [*TABLE, [], ["One", "two", "three", "four", "five", "six"]],
    "a note under the numbers": [*TABLE, ["", "rounded figures"]],
    "units": [["LOG", "unit7"], HEADER, ["", "mg", "m/s2"], ["", "Smp", "Avg"], *ROWS],
    "dashes for units": [HEADER, ["", "-", "-"], *ROWS],
    "a closing rule": [*TABLE, ["```"]],
    "joined": [*TOP, [], ["\ufeffShop", "X", "Y"], *REST],
    "joined with titles": [["Sales"], HEADER, ["", "kg", "$"], *ROWS[:2], [], ["Sales"], HEADER]
    + [["", "kg", "$"], *REST],
    "spaced out": [row for full in TABLE for row in (full, [])],
}
TWO_TABLES = {
    "a title": ([*TABLE, [], ["Annual"], HEADER, *OTHER], 8),
    "two titles and no gap": ([*TABLE, ["Annual"], ["in tonnes"], [], HEADER, *OTHER], 7),
    "a year as its title": ([*TABLE, [], [2021], HEADER, *OTHER], 8),
    "another header": ([*TABLE, [], ["region", "cost", "staff"], *OTHER], 8),
    "a header of years": ([*TABLE, [], ["By region"], ["region", 2020, 2021], *OTHER], 8),
    "a wider one": ([*TABLE, ["a", "b", "c", "d"], [1, 2, 3, 4]], 7),
    "a sum": ([*TABLE, ["All shops", 22, 51.5]], 7),
    "a sum with no label": ([*TABLE, [], ["", 22, 51.5], [], ["Source: us"]], 8),
    "a rounded sum": ([*TABLE, ["", 22, 51.51]], 7),
    "a labelled total": ([*TABLE, ["Total", 4.4, 51.5], ["Source: us"]], 7),
}


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("case", ONE_TABLE)
def test_what_is_not_data_is_passed_over(api, case, form):
    reply = api.upload(*FORMATS[form](ONE_TABLE[case]), x="x", y="y")
    assert slope(reply) == RIGHT and reply.json["result"]["rows_dropped"] == 0


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("case", TWO_TABLES)
def test_a_refusal_names_the_line_and_the_rows_to_keep(api, case, form):
    rows, line = TWO_TABLES[case]
    body = FORMATS[form](rows)
    for query in ({}, {"group_by": "x"}):
        reply = api.upload(*body, x="x", y="y", **query)
        assert reply.status == 422 and re.match(f"(Line|Row) {line} .*`max_rows=5`", reply.detail)
    assert slope(api.upload(*body, x="x", y="y", max_rows=5)) == RIGHT


def test_a_sum_is_refused_in_parquet_and_max_rows_settles_it_either_way(api):
    body = parquet(x=[1, 2, None, 4, 7, 14], y=[2, 4, 0, 8, 14, 28])
    assert "Row 6 is the sum" in api.upload(body, PARQUET, y="y").detail
    assert slope(api.upload(body, PARQUET, y="y", max_rows=5)) == (2, 4)
    assert slope(api.upload(body, PARQUET, y="y", max_rows=6)) == (2, 5)


@pytest.mark.parametrize(
    "x", [[1, 2, 3, 6], [-2, -1, 1, 2, 0], [1000, 2000, 3000, 4000, 10_001], [1, 2, 4, 8, 16]]
)
def test_data_that_is_nearly_a_sum(api, x):
    assert slope(api.upload(*as_text([("x", "y"), *((n, 2 * n) for n in x)]), y="y")) == (2, len(x))


@pytest.mark.parametrize("form", FORMATS)
def test_rows_with_no_values_are_still_counted(api, form):
    rows = [HEADER, ["z", "", ""], *ROWS[:2], [], ["c", "", ""], *REST, ["f", "NA", "NA"], ["g"]]
    reply = api.upload(*FORMATS[form](rows), x="x", y="y")
    assert slope(reply) == RIGHT and reply.json["result"]["rows_dropped"] == 4


@pytest.mark.parametrize("form", FORMATS)
def test_a_reordered_header(api, form):
    body = FORMATS[form]([*TOP, ["shop", "y", "x"], ["c", 9.5, 4]])
    detail = api.upload(*body, x="x", y="y", group_by="shop").detail
    assert " 4 repeats the header" in detail and "missing_values" not in detail


@pytest.mark.parametrize(
    "body",
    [
        '"x" "y"\n"1" 1 2\n"2" 3 6\n"5" 4 8\n',
        '"x","y"\n"b",1,2\n"a",3,6\n"c",4,8\n',
        "x\ty\nBRCA\t1\t2\nTP53\t3\t6\nMYC\t4\t8\n",
        "   x  y\n0  1  2\n1  3  6\n2  4  8\n",
        "x,y\n1,2,\n3,6,\n4,8,\n",
        "x y \n1 2 \n# 2 90\n3 6\n4 8\n\nFrom the second run\n",
        "# x y\n# 2 90\n1 2\n3 6\n4 8\n",
        'n,x,y\n"# of items",1,2\nb,3,6\nc,4,8\n',
        ",Unnamed: 0,x,y\n0,5,1,2\n1,3,3,6\n2,9,4,8\n",
    ],
)
def test_text_layouts(api, body):
    assert slope(api.upload(body, x="x" if body[0] == "n" else "*", y="y")) == (2, 3)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("x y t\n1 2 60\n2   61\n3 6 62\n", "Line 3 does not have the header's 3 cells"),
        ("x (mg)  y (mV)\n1 2\n3 6\n", "Line 2 does not have the header's 4 cells"),
        ("n x y\nYork 1 2\nNew York 3 6\n", "Line 3 does not have"),
        ("x,y\n1,2\n2,4,,9\n", "Line 3 has more cells"),
        ('x,y\n1,2\n2,4, ,"",,,9\n', "Line 3 has more cells"),
        ("x,y\n1,2,5\n2,4,5\n3,6,5\n", "Line 2 has more cells"),
        ("x,y\n1,2\n2,?\n3,6\n", "`missing_values`"),
        ("x,y\n1,2\n2,<0.5\n3,6\n", "Correct it"),
        ("x,y\n1,2\n2,4\nAverage,3\n", "`max_rows=2`"),
    ],
)
def test_text_refusals(api, body, words):
    reply = api.upload(body, x="x", y="y")
    assert reply.status == 422 and words in reply.detail, reply.body


@settings(max_examples=50)
@given(st.lists(st.lists(st.text('a,"\n', max_size=3), min_size=1, max_size=6), min_size=1))
def test_the_widest_row(rows):
    assert most_cells(as_text(rows)[0].encode(), b",") == max(map(len, rows))


@pytest.mark.parametrize(
    ("name", "query", "expected"),
    [
        ("aligned_with_a_gap.txt", {}, "Line 4"),
        ("commented_row.csv", {}, 1.8724489796),
        ("two_tables.csv", {}, "Line 10 .*max_rows=6"),
        ("two_tables.csv", {"max_rows": 6}, 1.8724489796),
        ("sum_row.csv", {}, "Line 8"),
        ("sum_row.csv", {"max_rows": 6}, 1.8724489796),
        (
            "merged_groups.xlsx",
            {"group_by": "site"},
            {"north": 2.0178571429, "south": 1.7307692308},
        ),
        ("uncalculated.xlsx", {}, "Open and save"),
        ("pandas_index.parquet", {"x": "*"}, 1.8724489796),
        ("compact_dates.csv", {"x": "day"}, 1.8724489796),
        ("footnote.csv", {"x": "year", "y": "v"}, 1.8724489796),
        ("two_unit_rows.csv", {}, 1.8724489796),
        ("r_row_names.txt", {}, 1.8724489796),
        ("joined_reordered.csv", {}, "Line 5 repeats the header"),
        ("booleans.csv", {"x": "treated"}, 9.4166666667),
        ("quarters.csv", {"x": "period", "y": "v"}, 0.0421734695),
        ("weeks.csv", {"x": "week", "y": "v"}, 0.55),
        ("durations.parquet", {"x": "elapsed"}, 9.2851711027),
    ],
)
def test_the_awkward_reference_files(api, reference, name, query, expected):
    path = reference / "awkward" / name
    media_type = {".xlsx": XLSX, ".parquet": PARQUET}.get(path.suffix, "text/csv")
    reply = api.upload(path.read_bytes(), media_type, **{"x": "dose", "y": "resp"} | query)
    if isinstance(expected, str):
        assert reply.status == 422 and re.search(expected, reply.detail)
    elif isinstance(expected, dict):
        found = {i["key"]: i["result"]["exact"]["coefficients"][0] for i in api.items(reply.json)}
        assert found == approx(expected, abs=1e-10)
    else:
        assert slope(reply) == (approx(expected, abs=1e-10), 6)
