"""A table gives the same result however it was saved, or a refusal that says what to set."""

import gzip
import io
from datetime import date, datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pente.media import PARQUET, TSV, XLSX
from tests.tables import parquet, workbook

SIZES, PRICES = [1, 2, 3, 1500], [1200.5, -0.25, 7, 1234567.125]
CLEAN = "size,price\n1,1200.5\n2,-0.25\n3,7\n1500,1234567.125\n"
DAYS = [date(2020, 1, 2), date(2020, 3, 25), date(2021, 12, 1)]


def outcome(reply):
    assert reply.status == 201, reply.body
    return {
        name: reply.json["result"][name] for name in ("rows", "rows_dropped", "exact", "statistics")
    }


@pytest.fixture(scope="module")
def clean(api):
    return outcome(api.call("POST", "/v1/fits", {"x": SIZES, "y": PRICES}, {"Prefer": "wait=30"}))


FORMS = {
    "clean": CLEAN,
    **{f"delimiter {mark!r}": CLEAN.replace(",", mark) for mark in (";", "\t", "|", "  ", " , ")},
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'size,price\n1,"1200,5"\n2,"-0,25"\n3,7\n1500,"1234567,125"\n',
    "thousands": 'size,price\n1,"1,200.5"\n2,-.25\n3,7\n"1,500","1,234,567.125"\n',
    "padded quotes": 'size, "price"\n1, "1,200.5"\n2, -.25\n3, 7\n1500, "12,34,567.125"\n',
    "thousands points": "size;price\n1;1.200,5\n2;-0,25\n3;7\n1.500;1.234.567,125\n",
    "thousands spaces": "size;price\n1;1 200,5\n2;\u22120,25\n3;7\n1\u00a0500;1\u202f234 567,125\n",
    "currency": 'size,price\n1,"$1,200.50"\n2,($0.25)\n3,$7.00\n1500,"$1,234,567.125"\n',
    "trailing minus": CLEAN.replace("-0.25", "0.25-"),
    "full-width digits": CLEAN.replace("1200.5", "１２００．５"),
    "bare units row": CLEAN.replace("price\n", "price\nfeet,€\n"),
    "per cent": CLEAN.replace("-0.25", "-25%"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "header case": CLEAN.replace("size,price", " SIZE ,Pri_ce"),
    "titles": 'Price, by size\n"Prices\nof 2020",\nSource:,a shop\n\n' + CLEAN,
    "comments": "# size, price, and so on\n# it's 5\" long\n"
    + CLEAN.replace("3,7", "# checked\n3,7"),
    "commented header": "# " + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,\n  \n"),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "index column": ",size,price\n" + "".join(f"9,{row}\n" for row in CLEAN.split()[1:]),
    "stray quote": "note,size,price\n" + "".join(f'5" pipe,{row}\n' for row in CLEAN.split()[1:]),
    "starts like zlib": "x^2,size,price\n" + "".join(f"9,{row}\n" for row in CLEAN.split()[1:]),
    "repeated header": CLEAN.replace("3,7", "\nsize,price\n3,7"),
    "units row": CLEAN.replace("price\n", "price\n(m),[EUR]\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(api, clean, form):
    assert outcome(api.upload(FORMS[form], x="size", y="price")) == clean


@pytest.mark.parametrize(
    ("late", "dropped"),
    [("5,NA", 1), ("5,", 1), ("5", 1), ("5,n/a", 1), (",", 0), ("# a note", 0), ("x,y", 0)],
)
def test_a_file_that_turns_untidy_far_below_its_head(api, late, dropped):
    rows = "".join(f"{n},{2 * n + 0.5}\n" for n in range(20_000))
    found = outcome(api.upload(f"x,y\n{rows}{late}\n{rows}", y="y"))
    assert (found["rows"], found["rows_dropped"]) == (40_000, dropped)
    assert found["exact"] == {**found["exact"], "coefficients": [2], "intercept": 0.5}


@pytest.mark.parametrize("late", ["5,10,5", "5,10,,5"])
def test_a_cell_too_many_far_below_the_head_is_refused(api, late):
    rows = "".join(f"{n},{2 * n + 0.5}\n" for n in range(20_000))
    reply = api.upload(f"x,y\n{rows}{late}\n{rows}", y="y")
    assert reply.status == 422 and "20002" in reply.detail.replace(",", "")


def test_other_containers(api, clean):
    rows = [["Prices"], [], ["size", "price"], *zip(SIZES, PRICES, strict=True)]
    for body, media_type, headers in [
        (CLEAN.replace(",", "\t").encode("utf-16"), f"{TSV}; charset=utf-16", None),
        (gzip.compress(CLEAN.encode()), "text/csv", {"Content-Encoding": "gzip"}),
        (parquet(Size=SIZES, price=PRICES), PARQUET, None),
        (
            gzip.compress(parquet(size=SIZES, price=list(map(str, PRICES)))),
            PARQUET,
            {"Content-Encoding": "gzip"},
        ),
        (workbook(notes=[["see the next sheet"]], data=rows), XLSX, None),
    ]:
        assert outcome(api.upload(body, media_type, headers, y="price")) == clean


def test_parquet_of_many_row_groups_types_and_gaps(api):
    rows = 1_500_000
    x = pl.int_range(rows, eager=True, dtype=pl.Int32)
    y = (x.cast(pl.Float32) / 2).scatter([5, rows - 2], None)
    body = io.BytesIO()
    pl.DataFrame({"g": x // 10**6, "x": x, "y": y}).write_parquet(body, row_group_size=100_001)
    items = api.items(api.upload(body.getvalue(), PARQUET, y="y", group_by="g").json)
    found = [(i["key"], i["result"]["rows"], i["result"]["exact"]["coefficients"]) for i in items]
    assert found == [("0", 999_999, [0.5]), ("1", 499_999, [0.5])]
    assert "no rows" in api.upload(parquet(x=[], y=[]), PARQUET, y="y").detail
    assert "lists" in api.upload(parquet(x=[[1]], y=[1]), PARQUET, y="y").detail


def test_a_decimal_far_down_a_column_of_integers(api):
    x = [*range(5000), 0.5]
    expected = api.fit(x=x, y=x[::-1])["exact"]
    text = "x;y\n" + "".join(f"{a};{b}\n" for a, b in zip(x, x[::-1], strict=True))
    for body in (text, text.replace(".", ","), text.replace(";", ",")):
        assert outcome(api.upload(body, y="y"))["exact"] == expected


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%d-%b-%Y",
     "%B %d, %Y", "%Y-%m-%d 00:00:00", "%Y-%m-%dT02:00:00.000+02:00",
     "%m/%d/%Y 12:00 AM", "%Y-%m-%dT00:00Z"],
)  # fmt: skip
def test_date_spellings(api, spelling):
    body = "day;y\n" + "".join(
        f"{day:{spelling}};{y}\n" for day, y in zip(DAYS, [1, 5, 2], strict=True)
    )
    result = api.upload(body, y="y").json["result"]
    assert (
        result["exact"]
        == api.fit(x=[(day - date(1970, 1, 1)).days for day in DAYS], y=[1, 5, 2])["exact"]
    )
    assert result["units"] == {"day": "days since 1970-01-01"}


def test_typed_dates_and_times(api):
    times = [datetime(2020, 1, 2, 6), datetime(2020, 1, 2, 18), datetime(2020, 1, 4)]
    expected = api.fit(x=[18263.25, 18263.75, 18265], y=[1, 5, 2])["exact"]
    for body, media_type in [
        (parquet(t=times, y=[1, 5, 2]), PARQUET),
        (workbook(s=[("t", "y"), *zip(times, [1, 5, 2], strict=True)]), XLSX),
    ]:
        assert outcome(api.upload(body, media_type, y="y"))["exact"] == expected


@pytest.mark.parametrize(
    ("body", "option", "value", "slope"),
    [
        ("x,y\n01/02/2020,0\n01/03/2020,29\n", "date_format", "%d/%m/%Y", 1),
        ("x,y\n01/02/2020,0\n01/03/2020,29\n", "date_format", "%m/%d/%Y", 29),
        ("x,y\n13/02/20,0\n15/02/20,2\n", "date_format", "%d/%m/%y", 1),
        ('x,y\n0,0\n1,"1,234"\n', "thousands", ",", 1234),
        ('x,y\n0,0\n1,"1,234"\n', "decimal", ",", 1.234),
        ("x;y\n0;0\n1;1.234\n", "decimal", ".", 1.234),
        ("x;y\n0;0\n1;1.234\n", "thousands", ".", 1234),
        ("x,y\n0,0\n1,2\n2,?\n", "missing_values", "?", 2),
        ("x:y\n0:0\n1:2\n", "delimiter", ":", 2),
    ],
)
def test_what_is_ambiguous_is_refused_until_an_option_settles_it(api, body, option, value, slope):
    refusal = api.upload(body, y="y")
    assert refusal.status == 422 and option in refusal.detail
    assert outcome(api.upload(body, y="y", **{option: value}))["exact"]["coefficients"] == [slope]


def test_two_sheets_that_both_fit_need_a_choice(api):
    body = workbook(a=[("x", "y"), (0, 0), (1, 1)], b=[("x", "y"), (0, 0), (1, 0.1234567890123456)])
    assert "Set `sheet`" in api.upload(body, XLSX, y="y").detail
    for sheet in ("B", "2"):
        assert outcome(api.upload(body, XLSX, y="y", sheet=sheet))["exact"]["coefficients"] == [
            0.1234567890123456
        ]


def test_missing_values_are_counted(api):
    body = "n,x,y\na,0,0\nb,1,NA\nc,n/a,1\nd,,\n,,\ne,2\nf,3,null\ng,4,NaN\nh,5,-999.0\ni,6,12\n"
    result = outcome(api.upload(body, x="x", y="y", missing_values="-999"))
    assert (result["rows"], result["rows_dropped"], result["exact"]["coefficients"]) == (2, 7, [2])


@pytest.mark.parametrize("first", ["#1,0,0,z", "a,0,0"])
def test_without_a_header_an_odd_first_row_is_still_data(api, first):
    body = f"# a comment, 1, 2\n{first}\nb,1,2,z\nc,2,4,z\n"
    assert outcome(api.upload(body, header="false", x="2", y="3"))["rows"] == 3


def test_star_weights_and_skip_rows(api):
    body = "y,a\n0,0\n\nb,y,w,a\n1,2,1,0\n0,3,2,1\n5,1,3,2\n2,2,1,7\n"
    result = api.upload(body, x="*", y="y", weights="w", skip_rows=2).json["result"]
    x = [[1, 0], [0, 1], [5, 2], [2, 7]]
    assert result == api.fit(x=x, y=[2, 3, 1, 2], weights=[1, 2, 3, 1], feature_names=["b", "a"])


@pytest.mark.parametrize(
    ("body", "query", "words"),
    [
        ('title\nn,x,y\n"two\nlines",1,2\n\nb,3,4x\n', {}, 'Line 6, column "y": "4x"'),
        ("x,y\n1,2\n3,inf\n", {}, 'Line 3, column "y": "inf"'),
        ("x,y\n1,2\n3,\n", {"missing": "reject"}, 'Line 3, column "y"'),
        ("x,y\n2020-01-01,1\n2020-02-30,2\n2020-03-01,2\n", {}, 'Line 3, column "x": "2020-02-30"'),
        ("x;y\n1;2.5\n2;3.5\n3;1,5\n", {}, 'Line 4, column "y": "1,5"'),
        ("x,y\n1,2\n3,1,234\n", {}, "Line 3 has more cells"),
        ("n,x,y\na,1,2\nb,3,4\nTotal,4,6\n", {}, "Line 4"),
        ("x,y\nred,1\nblue,2\n", {}, '"red" is not a number'),
        ("A title\nu;v;y\n1;2;3\n4;5;6\n", {}, 'no column "x". The columns are: "u", "v", "y"'),
        ("x,X ,y\n1,2,3\n", {"x": "x_"}, "2 columns"),
        ("x,y\n", {}, "no rows"),
        ("", {}, "No table"),
        ("a,b,y\n1,2,3\n", {"x": []}, "x=*"),
        ("x,y\n1,2\n", {"y": []}, "Name the column to predict"),
        ("x,y\n1,2\n", {"groupby": "x"}, "Unknown parameter"),
    ],
)
def test_refusals_name_the_place(api, body, query, words):
    reply = api.upload(body, **{"x": "x", "y": "y", **query})
    assert reply.status == 422 and words in reply.detail, reply.body


def test_an_unclosed_quote_swallows_no_rows_unseen(api):
    reply = api.upload('x,y,note\n1,2,a\n3,5,"b\n4,4,c\n', x="x", y="y")
    assert reply.status == 400 and "Line 3 opens a quote" in reply.detail


@pytest.mark.parametrize("media_type", [PARQUET, XLSX])
def test_a_broken_container(api, media_type):
    whole = parquet(x=[1], y=[2]) if media_type == PARQUET else workbook(a=[("x", "y"), (1, 2)])
    for body in (CLEAN, b"", whole[:-30], whole[:4] + bytes(40) + whole[44:]):
        assert api.upload(body, media_type, y="y").status == 400


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from([*'xy,,;\t "\n\n\r#-.112é', "NA", "1/2/2020", "x,y\n", "1,2\n"]),
        max_size=25,
    )
)
def test_no_text_crashes_the_reader(api, pieces):
    for query in ({"y": "y"}, {"y": "2", "header": "false"}, {"x": "x", "y": "y", "group_by": "x"}):
        assert api.upload("x,y\n" * (len(pieces) % 2) + "".join(pieces), **query).status in (
            201,
            400,
            422,
        )
