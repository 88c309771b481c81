"""Descents side by side: the page, and `pente compare`."""

import os

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from pente.cli.main import main
from pente.client import comparisons
from tests.browsers import plotted, press, rows, texts_of
from tests.samples import ENDLESS, POINTS


def test_fits_are_ticked_in_the_list_and_compared(api, page):
    api.run(**POINTS, label="default")
    api.run(**POINTS, learning_rate=1, label="bold")
    slow = api.run(**POINTS, learning_rate=1e-5, label="timid")["result"]
    page.goto("/")
    for label in ("timid", "bold", "default"):
        press(page, page.get_by_label(f"Compare {label}"), "Space")
    press(page, page.get_by_role("button", name="Compare"))
    timid, bold, default = rows(page, "#runs")
    assert timid[1:6] == ["gradient descent", "1e-05", "no", "ran out of iterations", "100,000"]
    assert float(timid[7]) == pytest.approx(slow["loss"] - 25 / 18, rel=0.01)
    assert (bold[4], default[3:5]) == ("diverged", ["yes", "converged"])
    words = {"above the exact loss", "3. conjugate gradient, standardised", "coefficient of x"}
    assert words <= set(plotted(page))


def test_unlike_runs_have_no_contours_and_an_unfinished_one_is_followed(api, page):
    ids = [api.start(**ENDLESS), api.run(**POINTS)["id"], api.run(**POINTS, l2=1)["id"]]
    page.goto(f"/compare?job={'&job='.join(ids)}")
    expect(page.locator("main")).to_contain_text("no contours, because the runs differ")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#runs tr").last).to_contain_text("canceled")


@pytest.mark.parametrize(
    ("rates", "methods", "expected"),
    [
        ([], [], [(None, None)]),
        ([1, 2, 1], [], [(None, 1), (None, 2)]),
        ([1], ["line_search"], [(None, 1), ("line_search", None)]),
        ([1, 2], ["momentum"], [("momentum", 1), ("momentum", 2)]),
        ([], ["momentum", "line_search"], [("momentum", None), ("line_search", None)]),
    ],
)
def test_which_runs_are_made(rates, methods, expected):
    runs = comparisons.runs({"learning_rate": rates, "method": methods})
    assert [(run.get("method"), run.get("learning_rate")) for run in runs] == expected


@pytest.fixture
def pente(api, tmp_path):
    (file := tmp_path / "points.csv").write_text("x,y\n1,2\n2,5\n3,3\n")

    def run(command, words):
        arguments = [command, str(file), "-y", "y", "--url", api.url, *words.split()]
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    return run


def test_the_command_prints_a_table_and_saves_the_plot(api, pente, tmp_path):
    settings = "--learning-rate 0.05 --learning-rate 1 --method conjugate_gradient"
    ran = pente("compare", f"{settings} -o {tmp_path}/runs.svg")
    lines = [" ".join(line.split()) for line in ran.output.splitlines()]
    assert ran.exit_code == 0
    assert lines[1].startswith("1 gradient descent 0.05 no converged")
    assert lines[2].startswith("2 gradient descent 1 no diverged")
    assert lines[3].startswith("3 conjugate gradient – yes converged")
    assert any(line.startswith("Run 2:") and "--learning-rate" in line for line in lines)
    assert "Paths over the contours" in texts_of((tmp_path / "runs.svg").read_bytes())
    assert b"3 runs compared" in api.get(lines[-1].removeprefix(api.url)).body


def test_every_run_gets_the_rows_of_a_pipe(api):
    reader, writer = os.pipe()
    os.write(writer, b"x,y\n1,2\n2,5\n3,3\n")
    os.close(writer)
    words = f"compare /dev/fd/{reader} -y y --learning-rate 0.05 --learning-rate 0.1"
    ran = CliRunner().invoke(main, [*words.split(), "--url", api.url])
    os.close(reader)
    assert (ran.exit_code, ran.output.count("converged")) == (0, 2), ran.output


@pytest.mark.parametrize(
    ("command", "words", "complaint"),
    [
        ("fit", "--learning-rate 0.1 --learning-rate 0.2", "pente compare"),
        ("fit", "--method momentum --method line_search", "pente compare"),
        ("compare", "--learning-rate 0.1", "2 to 9 runs"),
        ("compare", "--learning-rate 0.1 --learning-rate 0.2 -o runs.png", "end in .svg"),
        ("compare", "--learning-rate 0.1 --learning-rate -1", "greater than 0"),
    ],
)
def test_mistakes_on_the_command_line(pente, command, words, complaint):
    ran = pente(command, words)
    assert ran.exit_code in (1, 2) and complaint in ran.output
