"""Options are declared once, and the schemas, the flags and the messages follow."""

import shutil
import subprocess
import sys
from dataclasses import dataclass

import click
import pytest
from click.testing import CliRunner
from marshmallow import ValidationError
from werkzeug.datastructures import MultiDict

from pente.cli.flags import flags, with_flags
from pente.options import declared, option
from service.schemas.base import Query, Strict
from service.schemas.options import fields_of
from tests.servers import ROOT

ENTRY = '    patience: int = option(3, "Steps to wait; {default} by default.", at_least=1)\n'
USE = """
from werkzeug.datastructures import MultiDict
from pente.cli.fit import fit
from pente.cli.flags import with_flags
from service.schemas import option_rules, requests

def patience(schema, values):
    return option_rules.options_from(schema().check(values)).patience

typed = fit.make_context("fit", [__file__, "-y", "y", "--patience", "7"]).params["patience"]
assert patience(requests.FitRequest, {"x": [], "y": []}) == 3
assert patience(requests.FitRequest, {"x": [], "y": [], "patience": 5}) == 5
assert patience(requests.BatchRequest, {"datasets": [], "patience": 6}) == 6
assert patience(requests.FitFileQuery, MultiDict({"patience": str(typed)})) == 7
assert patience(requests.BatchFileQuery, MultiDict({"patience": "8"})) == 8
assert requests.OptionFields().validate({"patience": 0})
assert with_flags("Try `patience=9`.") == "Try `--patience 9`."
"""


def test_a_new_option_takes_one_entry(tmp_path):
    for package in ("pente", "service"):
        shutil.copytree(ROOT / package, tmp_path / package)
    table = tmp_path / "pente" / "options.py"
    table.write_text(table.read_text().replace("    confidence: ", ENTRY + "    confidence: "))
    (tmp_path / "use.py").write_text(USE)
    done = subprocess.run([sys.executable, tmp_path / "use.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@dataclass(frozen=True)
class Kinds:
    penalty: float | str = option(0.0, "A number or a word.", at_least=0, choices=("auto",))
    part: float | str | None = option(None, "A number or a column.", below=1, is_column=True)
    rules: list[str] | None = option(None, "Texts.")
    loss: str = option("squared", "A choice.", choices=("squared", "huber"))


JSON, QUERY = Strict.from_dict(fields_of(Kinds))(), Query.from_dict(fields_of(Kinds))()


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        (["--penalty", "auto", "--part", "0.25"], {"penalty": "auto", "part": 0.25}),
        (["--penalty", "2", "--part", "is test"], {"penalty": 2.0, "part": "is test"}),
        (["--rules", "a <= 0", "--rules", "7"], {"rules": ["a <= 0", "7"]}),
        (["--loss", "huber"], {"loss": "huber"}),
    ],
)
def test_each_kind_means_the_same_as_a_flag_and_in_json(typed, values):
    command = click.command()(flags(declared(Kinds))(lambda **given: given))
    given = CliRunner().invoke(command, typed, standalone_mode=False).return_value
    query = MultiDict({name: value for name, value in given.items() if value})
    assert QUERY.check(query) == JSON.check(values) == values


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"penalty": "best"}, "number or auto"),
        ({"penalty": -1}, "greater than or equal to 0"),
        ({"penalty": None}, "null"),
        ({"part": 1}, "less than 1"),
        ({"part": True}, "number"),
        ({"rules": [1]}, "string"),
        ({"loss": "cubed"}, "squared, huber"),
    ],
)
def test_each_kind_refuses_what_it_should(values, words):
    with pytest.raises(ValidationError, match=words):
        JSON.check(values)


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("Set `header=false`, or `max_rows=6`.", "Set `--no-header`, or `--max-rows 6`."),
        ("Take all with `x=*`, or `thousands=`.", "Take all with `-x '*'`, or `--thousands ''`."),
        ("Give `charset=latin-1` in the Content-Type.", "Give `--charset latin-1`."),
        ("Raise max_iterations, or set l2.", "Raise --max-iterations, or set --l2."),
        ("Set standardize to true.", "Use --standardize."),
        ("degree: Must be a whole number.", "--degree: Must be a whole number."),
        ('Try `sheet="a`b"`.', 'Try `--sheet "a`b"`.'),
        (
            r'"a\" l2 `header=false`" needs skip_rows.',
            r'"a\" l2 `header=false`" needs --skip-rows.',
        ),
        ("The header is missing. Use `exact`, or conjugate_gradient (PENTE_MAX_ROWS).", None),
    ],
)
def test_messages_name_flags_and_leave_quoted_text(said, shown):
    assert with_flags(said) == (shown or said)
