"""How a table to predict from is read: its source, its spellings and the columns that are kept."""

import csv
import io
import json
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

from pente.media import PARQUET
from pente.settings import Settings
from tests.tables import as_workbook
from tests.test_table_predictions import FORMULA, INTERVALS, column, send, table


@pytest.mark.parametrize(
    ("fitted", "asked", "expected"),
    [
        ("1|2", "2.0| 1.00|1|3.0", [2, 1, 1, None]),
        ("1.0|2.0", "2", [2]),
        ("true|false", "FALSE|True", [2, 1]),
        ("2024-01-01 00:00:00.000000|2024-01-01 06:00:00.000", "2024-01-01T06:00:00", [2]),
        ("2024-01-01 00:00:00.000000|2024-01-02", "2024-01-01|2024-01-02T00:00", [1, 2]),
        ("007|1.1", "7|1.10", [None, None]),
        ("TRUE|True", "true|True", [None, 2]),
    ],
)
def test_a_key_is_found_as_another_program_spells_it(api, fitted, asked, expected):
    rows = "g,h,y\n{},a,1\n{},a,2\n".format(*fitted.split("|"))
    for group_by in (["g"], ["h", "g"]):
        job = api.upload(rows, formula="y ~ 1", group_by=group_by).json
        reply = send(api, job, "g,h\n" + "".join(f"{key},a\n" for key in asked.split("|")))
        assert column(reply, "prediction") == expected


def test_a_level_is_found_as_another_program_spells_it(api, client):
    days = pd.to_datetime(["2024-01-01 00:00", "2024-01-02 00:00", "2024-01-02 06:00"])
    rows = pd.DataFrame({"day": days.repeat(2), "on": [True, False] * 3, "y": [1, 0, 3, 2, 5, 4]})
    job = client.fit_table(rows, "y ~ C(day) + C(on)")
    names = ["day[2024-01-02]", "day[2024-01-02 06:00:00]", "on[true]"]
    assert job["result"]["feature_names"] == names
    asked = "day,on\n2024-01-01,TRUE\n2024-01-02 00:00:00,False\n2024-01-02T06:00:00.000,true\n"
    assert column(send(api, job, asked), "prediction") == approx([1, 2, 5])
    asked = pl.DataFrame({"day": [date(2024, 1, 2)], "on": [True]})
    assert client.predict_table(job, asked)["prediction"][0] == approx(3)


def test_every_source_and_format_gives_the_same(api, client):
    job = client.fit_table(table(200, 0, ["7", "007"]), FORMULA, group_by="g")
    new = pl.from_pandas(table(9, 1, ["7", "007"])).drop("y")
    new.write_parquet(parquet := io.BytesIO())
    stored = client.append(client.upload(new.head(4)), new.tail(5))
    expected = client.predict_table(job, new)
    assert expected.columns == [*"abcg", "prediction", *INTERVALS, "extrapolated", "error"]
    readers = {
        "json": lambda body: json.loads(body)["items"],
        "jsonl": lambda body: list(map(json.loads, body.splitlines())),
        "csv": lambda body: pl.read_csv(body, schema=expected.schema).to_dicts(),
        "parquet": lambda body: pl.read_parquet(body).to_dicts(),
    }
    for source in (
        (new.write_csv(),),
        (parquet.getvalue(), PARQUET),
        ({"data": new.to_dicts()},),
        ({"data": new.to_dict(as_series=False)},),
        ({"dataset": stored["id"]},),
    ):
        for form, read in readers.items():
            reply = send(api, job, *source, format=form)
            assert reply.status == 200, reply.body
            assert read(reply.body) == expected.to_dicts(), (source, form)


def test_a_long_stored_dataset_is_answered_in_pieces(api, client):
    x = np.arange(1_200_000.0)
    rows = pl.DataFrame({"x": x, "y": 2 * x + x % 2})
    job = client.fit_table(stored := client.upload(rows), "y ~ x", holdout=0.1)
    found = client.predict_table(job, stored, "polars", influence=True)
    assert np.allclose(found["prediction"], 2 * x + 0.5, rtol=0, atol=1e-4)
    assert (found["leverage"].count(), found["leverage"].sum()) == (1_080_000, approx(2))
    for _ in range(Settings().max_uploads + 1):  # each answer gives its slot back
        assert (
            send(api, job, {"dataset": stored["id"], "max_rows": 40_000}, format="csv").status
            == 200
        )
    client.delete(stored)


def test_every_upload_is_judged_before_the_answer_begins(api, client):
    job = api.upload("x,y\n0,0\n1,2\n", y="y").json
    stored = client.append(client.upload({"x": [3]}), {"x": ["true"]})
    assert client.predict_table(job, stored, "polars")["prediction"].to_list() == [6, 2]
    client.append(stored, pl.DataFrame({"x": [date(2020, 1, 1)]}))
    reply = send(api, job, {"dataset": stored["id"]})
    assert reply.status == 422 and "date" in reply.detail


def test_uploads_of_different_types_give_one_file(api, client, tmp_path):
    job = api.upload("day,n,y\n2020-01-01,0,0\n2020-01-02,0,1\n2020-01-01,1,2\n", x="*", y="y").json
    (tmp_path / "a.csv").write_text("id,day,n\n007,2020-01-03,1\n")
    stored = client.upload(tmp_path / "a.csv")
    client.append(stored, pl.DataFrame({"id": [8], "day": [date(2020, 1, 4)], "n": [2]}))
    client.append(stored, {"id": [None], "day": ["2020-01-05"], "n": ["?"]})
    found = client.predict_table(job, stored, "polars", keep="id")
    assert found.select("id", "day", "n", "prediction", "error").rows() == [
        ("007", "2020-01-03", 1, approx(4), None),
        ("8", "2020-01-04", 2, approx(7), None),
        (None, "2020-01-05", None, None, "bad_value"),
    ]


def test_kept_columns_are_as_they_were_sent_and_stay_text(api):
    job = api.upload("x,y\n0,0\n1,2\n", y="y").json
    sent = 'id,x,error,=b\n007,1,"=cmd()",-1\n-x,2,@a,+1+1\n'
    header, *rows = csv.reader(send(api, job, sent, format="csv", keep="*").body.decode().split())
    assert header[:5] == ["id", "x", "error_", "'=b", "prediction"]
    assert [row[:4] for row in rows] == [
        ["007", "1", "'=cmd()", "-1"],
        ["'-x", "2", "'@a", "'+1+1"],
    ]
    typed = {"id": [2**60 + 1], "x": [1], "on": [True], "note": ["=1"]}
    pl.DataFrame(typed).write_parquet(parquet := io.BytesIO())
    for source in ((parquet.getvalue(), PARQUET), ({"data": typed},)):
        [item] = send(api, job, *source, keep="*").json["items"]
        assert {name: [item[name]] for name in typed} == typed
    assert list(send(api, job, sent, keep="id").json["items"][0])[:3] == ["id", "x", "prediction"]


@pytest.mark.parametrize(
    ("fitted", "options", "asked", "expected"),
    [
        ("20200325 20200327", {}, "20200401 18353 20201345", [7, 7, None]),
        ("20200325 20200327", {}, "2020-04-01", [7]),
        ("20200325 20200327", {"date_format": "none"}, "20200401", [76]),
        ("20200300 20200302", {}, "20200401", [101]),
        ("2021 2023", {"date_format": "%Y"}, "2022", [1]),
        ("01/02/20 03/02/20", {"date_format": "%d/%m/%y"}, "04/02/20", [3]),
        ("01/02/20 03/02/20", {"date_format": "%d/%m/%y"}, "2020-02-04", [3]),
        ("P1D P3D", {}, "P4DT12H", [3.5]),
        ("false true", {}, "1 0", [2, 0]),
    ],
)
def test_a_column_is_read_as_it_was_fitted(api, fitted, options, asked, expected):
    job = api.upload("t,y\n{},0\n{},2\n".format(*fitted.split()), y="y", **options).json
    assert column(send(api, job, "\n".join(["t", *asked.split()])), "prediction") == approx(
        expected
    )


@pytest.mark.parametrize(
    "text",
    [
        "unit price\n1.5\n\n3\n\n",
        'Planned\n\n"Unit Price"\r\n1,5\r\n""\r\n3\r\n',
        ",unit price\n0,1.5\n1,\n2,3\n",
        "unit price\n1.5\nNA\n3",
    ],
)
def test_a_table_of_one_column(api, text):
    job = api.upload("unit price,y\n0,0\n1,2\n", y="y").json
    assert column(send(api, job, text), "prediction") == [3, None, 6]


def test_no_row_of_a_lone_column_is_taken_for_a_note(api):
    job = api.upload("x,y\n0,0\n1,2\n", y="y").json
    reply = send(api, job, "x\nsoon\n1\n#N/A\n2\n3\nlater\n")
    assert column(reply, "prediction") == [None, 2, None, 4, 6, None]
    assert column(send(api, job, *as_workbook([["x"], [1], [2]])), "prediction") == [2, 4]


def test_a_formula_keeps_its_marks_for_gaps(api):
    rows = "c,x,y\nNA,0,0\nNA,1,1\nEU,0,2\n"
    job = api.upload(rows, formula="y ~ x + C(c)", missing_values="-9").json
    asked = "c,x\nNA,2\nNA,-9\n-9,2\n?,2\n"
    errors = [None, "missing_value", "missing_value", "unknown_level"]
    assert column(send(api, job, asked), "error") == errors
    errors = [None, None, "unknown_level", "missing_value"]
    assert column(send(api, job, asked, missing_values="?"), "error") == errors
