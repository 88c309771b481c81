"""A stored file gives what it gives when sent directly: whole, in parts, and read in pieces."""

import io
import re
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pente.media import CSV, PARQUET, XLSX
from tests.storages import nearly, outcome
from tests.tables import parquet, with_sheet_xml
from tests.test_files import FORMS

LAYOUT = ("header", "max_rows", "missing_values")
FIRST_ROWS = 2  # in the first part of a short file, which is cut only once
DOSE = {"x": "dose", "y": "resp"}
# Each file's request, and how many lines stand above its rows.
REFERENCE = [
    ("files/gradient_descent_data.csv", {"x": "1", "y": "2", "header": "false"}, 0),
    ("files/gapminder.tsv", {"x": "year", "y": "lifeExp", "group_by": "country"}, 1),
    ("files/gapminder.tsv", {"formula": "log(pop) ~ year + C(continent)", "cluster": "country"}, 1),
    ("files/penguins.csv", {"x": "flipper_length_mm", "y": "body_mass_g"}, 1),
    ("files/penguins.csv", {"formula": "body_mass_g ~ C(sex)", "group_by": "island"}, 1),
    ("files/co2_mauna_loa_daily.csv", {"formula": "value ~ date + season(date, 365.25, 2)"}, 1),
    ("files/nasa_gistemp.csv", {"x": "Year", "y": "J-D"}, 2),
    ("files/nasa_gistemp.csv", {"x": "Year", "y": "D-N"}, 2),
    ("files/nasa_gistemp.csv", {"x": "Year", "y": "D-N", "missing_values": "***"}, 2),
    ("files/noaa_co2_annual.csv", {"x": "year", "y": "mean"}, 56),
    ("files/montreal_bikes.csv", {"x": "Berri 1", "y": "Côte-Sainte-Catherine"}, 1),
    ("files/montreal_bikes.csv", {"x": "Date", "y": "Berri 1"}, 1),
    (
        "files/newspaper_circulation.csv",
        {"x": "Daily Circulation, 2004", "y": "Daily Circulation, 2013"},
        1,
    ),
    ("awkward/aligned_with_a_gap.txt", DOSE, 1),
    ("awkward/commented_row.csv", DOSE, 1),
    ("awkward/two_tables.csv", DOSE, 2),
    ("awkward/two_tables.csv", DOSE | {"max_rows": 6}, 2),
    ("awkward/sum_row.csv", DOSE, 1),
    ("awkward/sum_row.csv", DOSE | {"max_rows": 6}, 1),
    ("awkward/merged_groups.xlsx", DOSE | {"group_by": "site"}, 1),
    ("awkward/uncalculated.xlsx", DOSE, 1),
    ("awkward/pandas_index.parquet", {"x": "*", "y": "resp"}, 0),
    ("awkward/compact_dates.csv", {"x": "day", "y": "resp"}, 1),
    ("awkward/footnote.csv", {"x": "year", "y": "v"}, 1),
    ("awkward/two_unit_rows.csv", DOSE, 3),
    ("awkward/r_row_names.txt", DOSE, 1),
    ("awkward/joined_reordered.csv", DOSE, 1),
    ("awkward/booleans.csv", {"x": "treated", "y": "resp"}, 1),
    ("awkward/quarters.csv", {"x": "period", "y": "v"}, 1),
    ("awkward/weeks.csv", {"x": "week", "y": "v"}, 1),
    ("awkward/durations.parquet", {"x": "elapsed", "y": "resp"}, 0),
]
# The append itself is refused, and so names a line of the part that was sent.
BADLY_LAID_OUT = ("awkward/aligned_with_a_gap", "awkward/two_tables", "awkward/joined_reordered")


def through_a_dataset(server, parts, media_type, query):
    reading = {name: query[name] for name in LAYOUT if name in query}
    dataset = None
    for number, part in enumerate(parts, 1):
        own = dict(reading)
        if "max_rows" in own and len(parts) > 1:  # which counts one upload's rows
            own["max_rows"] = FIRST_ROWS if number == 1 else own["max_rows"] - FIRST_ROWS
        reply = server.store(part, media_type, to=dataset, **own)
        if reply.status >= 400:
            return reply.detail
        dataset = reply.json["id"]
    asked = {name: value for name, value in query.items() if name not in reading}
    return outcome(server, server.fit_stored(dataset, **asked))


def as_parquet(frame, group_rows=777):
    body = io.BytesIO()
    frame.write_parquet(body, row_group_size=group_rows)
    return body.getvalue()


def in_parts(body, media_type, lines_above):
    if media_type == PARQUET:
        return [as_parquet(part) for part in pl.read_parquet(body).iter_slices(2)]
    if media_type == XLSX:
        return [with_sheet_xml(body, partial(without_rows, rows)) for rows in ("567", "234")]
    lines = body.splitlines(keepends=True)
    head, rows = lines[:lines_above], lines[lines_above:]
    cuts = [FIRST_ROWS] if len(rows) < 12 else [len(rows) // 3, 2 * len(rows) // 3]
    return [b"".join(head + rows[start:end]) for start, end in pairwise([0, *cuts, len(rows)])]


def without_rows(digits, xml):
    return re.sub(rf'<row r="[{digits}]".*?</row>|<mergeCell ref="A[{digits}]:[^>]*>', "", xml)


@pytest.mark.parametrize(("name", "query", "lines_above"), REFERENCE)
def test_reference_files(api, server, reference, name, query, lines_above):
    body = (reference / name).read_bytes()
    media_type = {"xlsx": XLSX, "parquet": PARQUET}.get(name.rpartition(".")[2], CSV)
    media_type += "; charset=latin-1" * ("montreal" in name)
    expected = outcome(api, api.upload(body, media_type, **query))
    assert through_a_dataset(server, [body], media_type, query) == expected
    parts = in_parts(body, media_type, lines_above)
    assert len(parts) > 1
    if name.startswith(BADLY_LAID_OUT) and "max_rows" not in query:
        expected = api.upload(parts[-1], media_type, **query).detail
    assert through_a_dataset(server, parts, media_type, query) == expected


def test_every_reference_file_is_listed(reference):
    present = {
        f"{f.parent.name}/{f.name}" for d in ("files", "awkward") for f in (reference / d).iterdir()
    }
    assert present == {name for name, _, _ in REFERENCE}


HEADERS = {
    "R's row names": '"size" "price"\n"1" 1 2\n"2" 3 6\n"5" 4 9\n',
    "named rows": "size\tprice\nBRCA\t1\t2\nTP53\t3\t6\nMYC\t4\t9\n",
    "a delimiter after each row": "size,price\n1,2,\n3,6,\n4,9,\n",
    "NumPy's header": "# size price\n# 2 90\n1 2\n3 6\n4 9\n",
}


@pytest.mark.parametrize("form", FORMS | HEADERS)
def test_the_header_is_found_with_no_names_to_go_by(api, form):
    body, query = (FORMS | HEADERS)[form], {"x": "size", "y": "price"}
    assert through_a_dataset(api, [body], CSV, query) == api.upload(body, **query).json["result"]


def test_a_comment_over_a_header_of_years_is_no_header(api):
    dataset = api.store("# output, in tonnes, by year\nfarm,2019,2020\na,1,2\nb,3,5\n").json
    assert [column["name"] for column in dataset["columns"]] == ["farm", "2019", "2020"]


@pytest.fixture(scope="module")
def readings():
    """As text, it is long enough to be read in many pieces."""
    random, rows = np.random.default_rng(0), 24_000
    x, site = random.normal(size=rows), random.integers(0, 5, rows)
    return pl.DataFrame(
        {
            "site": pl.Series(["007", "7", "NA", 'a "b",\nc', "é"]).gather(site),
            "run": np.minimum(np.arange(rows)[::-1] // 200, 9),
            "x": x,
            "y": site + 2 * x + random.normal(size=rows),
            "gappy": pl.Series(x**2).scatter([3, rows - 2], 1),
            "wild": pl.Series(x).scatter(rows - 7, 1e9),
            "dirty": pl.Series(x.round(3)).cast(pl.String).scatter(rows - 9, "1.50x"),
            "weight": random.integers(0, 4, rows),
            "test": random.random(rows) < 0.1,
        }
    )


REQUESTS = [
    {"x": "x", "y": "y"},
    {"x": "wild", "y": "y"},
    {"x": "dirty", "y": "y"},
    {"x": "x", "y": "y", "group_by": "run", "holdout": 0.1},
    {"x": ["gappy", "dirty"], "y": "y", "group_by": "site", "weights": "weight"},
    {"formula": "y ~ x + log(wild) + C(site)", "cluster": "run", "holdout": "test"},
]


@pytest.mark.parametrize("media_type", [CSV, PARQUET])
def test_a_long_table_sent_directly_or_stored(api, server, readings, media_type):
    body = readings.write_csv().encode() if media_type == CSV else as_parquet(readings[-1000:])
    dataset = server.store(body, media_type).json["id"]
    for query in REQUESTS:
        expected = outcome(api, api.upload(body, media_type, **query))
        expected = nearly(expected) if "cluster" in query else expected
        assert outcome(server, server.fit_stored(dataset, **query)) == expected, query
        if server.environment.get("PENTE_STORAGE_URL"):
            assert outcome(server, server.upload(body, media_type, **query)) == expected, query


@pytest.mark.parametrize("options", [{}, {"holdout": 0.3}, {"l1": "auto"}, {"objective": "huber"}])
def test_parts_of_any_length_are_fitted_where_they_lie(api, options):
    """Those with an odd length end within one of the kernels' tiles."""
    lengths, random = [5001, 3, 70_000, 255, 4100, 1, 30_077], np.random.default_rng(1)
    frame = pl.DataFrame(random.normal(size=(sum(lengths), 3)), ["a", "b", "y"])
    ends = np.cumsum(lengths).tolist()
    parts = [as_parquet(frame[end - n : end], 10**6) for n, end in zip(lengths, ends, strict=True)]
    for x in (["a", "b"], ["b", "a"]):
        query = {"x": x, "y": "y", **options}
        expected = api.upload(as_parquet(frame), PARQUET, **query).json["result"]
        assert through_a_dataset(api, parts, PARQUET, query) == expected


@pytest.mark.parametrize(
    ("late", "query"),
    [
        ("\nAnnual\nperiod,total\n1,2\n", {}),
        ("\nAnnual\nperiod,total\n1,2\n", {"max_rows": 60_000}),
        ("1,2,3\n", {}),
        ("1,2,3\n", {"max_rows": 25_000}),
    ],
)
def test_pieces_that_are_read_together_count_rows_and_fail_in_order(api, server, late, query):
    rows = "".join(f"{n},{n % 977}.5\n" for n in range(60_000))
    body = f"x,y\n{rows}{late}{rows}9,9,9\n"
    expected = outcome(api, api.upload(body, y="y", **query))
    assert outcome(server, server.upload(body, y="y", **query)) == expected
    assert through_a_dataset(server, [body], CSV, {"y": "y", **query}) == expected


def test_a_later_piece_settles_what_an_earlier_one_meant(api, server):
    rows = "".join(f"{n},1.{n % 900 + 100}\n" for n in range(120_000))
    body = f'x,y\n{rows}5,"1.234.567,5"\n6,"2,5"\n'
    expected = outcome(api, api.upload(body, y="y"))
    assert outcome(server, server.upload(body, y="y")) == expected
    assert through_a_dataset(server, [body], CSV, {"y": "y"}) == expected


CELLS = st.sampled_from(
    ["1", "2.5", "-3", "007", "1e3", "NA", "", "4x", '"1,5"', "true", "20210104"]
)


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.sampled_from("ab"), CELLS, st.integers(1, 99)), min_size=2, max_size=9)
)
def test_any_cells_appended_in_two_parts(api, rows):
    lines, query = [f"{g},{x},{y}\n" for g, x, y in rows], {"x": "x", "y": "y", "group_by": "g"}
    head, half = "g,x,y\nc,1.25,0.5\n", len(lines) // 2
    parts = [head + "".join(lines[:half]), head + "".join(lines[half:])]
    expected = outcome(api, api.upload(parts[0] + parts[1].removeprefix("g,x,y\n"), **query))
    assert through_a_dataset(api, parts, CSV, query) == expected


def test_typed_cells_of_every_width(api):
    columns = {
        "key": pl.Series([7, 7, 7, 2**60, 2**60]),
        "small": pl.Series([1, 2, 4, 1, 3], dtype=pl.Int8),
        "single": pl.Series([0.1, 0.7, float("nan"), 0.2, 0.9], dtype=pl.Float32),
        "money": pl.Series(["1.10", "2.25", "3", "4", "6"]).cast(pl.Decimal(9, 2)),
        "nested": pl.Series([[1]] * 5),
    }
    body = parquet(**columns)
    for x in columns.keys() - {"key", "small"}:
        query = {"x": x, "y": "small", "group_by": "key"}
        expected = outcome(api, api.upload(body, PARQUET, **query))
        assert through_a_dataset(api, [body], PARQUET, query) == expected
