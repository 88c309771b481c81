"""What only a workbook can hold: merged cells, formulas, hidden sheets and styles."""

import re
from datetime import datetime, timedelta

import pytest
from pytest import approx

from pente.media import XLSX
from tests.tables import sheet_of, slope, with_sheet_xml

ROWS = [("x", "y"), (1, 2), (3, 6), (4, 8)]


def send(api, book, **query):
    return api.upload(book.filename.getvalue(), XLSX, **{"x": "x", "y": "y"} | query)


def test_merged_cells_fill_their_rows(api):
    rows = [[], ("g", "x", "y"), ("", "", 1), ("", "", 3), ("", 2, 4), ("", 1, 0), ("", 2, 5)]
    with sheet_of(rows) as (book, sheet):
        sheet.merge_range("A1:C1", "y")
        sheet.merge_range("A3:A5", "R&D <north>")
        sheet.merge_range("A6:A900", "south")
        sheet.merge_range("B3:B4", 1)
    items = api.items(send(api, book, group_by="g").json)
    found = [(i["key"], i["result"]["rows"], *i["result"]["exact"]["coefficients"]) for i in items]
    assert found == [("R&D <north>", 3, approx(2)), ("south", 2, approx(5))]


@pytest.mark.parametrize("stored", [0, ""])
def test_formulas_that_were_never_calculated(api, stored):
    with sheet_of([("x", "y", "z"), *ROWS[1:]]) as (book, sheet):
        for row in range(1, 4):
            sheet.write_formula(row, 2, "=1+1", None, stored)
    assert re.match('Row 2, column "z".*Open and save', send(api, book, y="z").detail)
    assert slope(send(api, book)) == (2, 3)


def test_calculated_formulas_may_give_zero_or_an_error(api):
    with sheet_of(ROWS) as (book, sheet):
        for row, (x, y) in enumerate([(0, 0), (5, 10), (6, "#DIV/0!")], 4):
            sheet.write(row, 0, x)
            sheet.write_formula(row, 1, "=1", None, y)
    assert slope(send(api, book)) == (2, 5)


def test_a_hidden_sheet_is_read_only_by_name(api):
    with sheet_of(ROWS) as (book, _):
        old = book.add_worksheet("old")
        for number, row in enumerate([("x", "y", "z"), (0, 0, 0), (1, 5, 1)]):
            old.write_row(number, 0, row)
        old.hide()
    assert slope(send(api, book)) == (2, 3)
    assert slope(send(api, book, sheet="old")) == (5, 2)
    assert '`sheet` names it: "old"' in send(api, book, y="z").detail


def test_a_far_formatted_cell_is_nothing(api):
    with sheet_of(ROWS) as (book, sheet):
        sheet.write_blank("XFD2000", None, book.add_format({"bold": True}))
    assert slope(send(api, book)) == (2, 3)


@pytest.mark.parametrize("from_1904", [False, True])
def test_styles_tell_dates_and_durations_from_numbers(api, from_1904):
    with sheet_of([("x", "t", "y")], date_1904=from_1904) as (book, sheet):
        styles = ("d mmm yy", "[h]:mm", '[Red]0.0 "days"')
        day, elapsed, amount = (book.add_format({"num_format": code}) for code in styles)
        for row, n in enumerate([10.25, 12, 13.5], 1):
            sheet.write(row, 0, datetime(1970, 1, 1) + timedelta(n), day)
            sheet.write(row, 1, n, elapsed)
            sheet.write(row, 2, n, amount)
    for name, unit in (("x", "days since 1970-01-01"), ("t", "days")):
        result = send(api, book, x=name).json["result"]
        assert result["units"] == {name: unit}
        assert (*result["exact"]["coefficients"], result["exact"]["intercept"]) == approx((1, 0))


def test_a_stored_number_keeps_its_point_among_text(api):
    with sheet_of([("x", "y"), (1.234, 2.468), ("2,5", 5)]) as (book, _):
        pass
    assert slope(send(api, book, decimal=",")) == (approx(2), 2)
    assert send(api, book).status == 422


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: xml,
        lambda xml: re.sub(r' r="\w+"', "", xml),
        lambda xml: re.sub(r'<c (r="\w+")([^>]*)>', r"<c\2\n \1>", xml).replace('"', "'"),
        lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
        lambda xml: xml.replace(
            "<t>y</t>", "<r><t><![CDATA[y]]></t></r><rPh sb='0'><t>z</t></rPh>"
        ),
    ],
)
def test_xml_as_other_programs_write_it(api, change):
    with sheet_of(ROWS, constant_memory=True) as (book, _):
        pass
    assert slope(api.upload(with_sheet_xml(book.filename.getvalue(), change), XLSX, y="y")) == (
        2,
        3,
    )
