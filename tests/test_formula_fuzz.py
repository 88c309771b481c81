"""Any text as a formula is fitted or refused, never run, and any text as a level stays text."""

import csv
import io
import random
from collections import Counter

import pytest

from pente.formulas import syntax
from pente.model.refusals import Refusal

DATA = {
    "y": [3, 1, 4, 1, 5, 9, 2, 7],
    "a": [2, 7, 0, -8, 2.5, None, 1, 8],
    "b c": [True, False] * 4,
    "g": ["p", "q", "r", "p", "q", "r", "", "p"],
    "t": [f"2021-0{month}-11" for month in range(1, 9)],
}
SCRAPS = [*"~+-*:^(),.`'\" =/\\%\0\n01ya", "1e999", "é", "log(", "C(", "season(", "I(", "**", "99"]


def sound(rng, depth=0):
    def number():
        return rng.choice(["a", "`b c`", "t", "log(a)", "sqrt(log1p(a))", "month(t)", "hour(t)"])

    if depth < 3 and rng.random() < 0.55:
        both = sound(rng, depth + 1) + rng.choice("+++*:-") + sound(rng, depth + 1)
        return rng.choice(["{}", "({})"]).format(both)
    forms = ["{}", "{}", "{}^3", "C({})", "season({}, 7, 2)", "C(g)", "C(g, 'q')", ".", "0", "1"]
    return rng.choice(forms).format(number())


def formulas(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        text = f"{rng.choice(['y', 'log(y)'])} ~ {sound(rng)}"
        for _ in range(rng.choice([0, 0, 1, 3])):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(["", *SCRAPS]) + text[at + rng.randrange(3) :]
        yield text


def test_every_mistake_gives_its_place():
    refused = 0
    for text in formulas(0, 4000):
        try:
            syntax.parse(text)
        except Refusal as refusal:
            refused += 1
            assert refusal.detail.startswith("In the formula at character ")
    assert 1000 < refused < 3000


def test_the_server_fits_or_refuses_each(api):
    statuses = Counter()
    for text in formulas(1, 400):
        reply = api.call("POST", "/v1/fits", {"data": DATA, "formula": text}, {"Prefer": "wait=60"})
        statuses[reply.status] += 1
        assert reply.status != 201 or reply.json["status"] == "succeeded", text
    assert statuses.keys() <= {201, 413, 422} and statuses[201] > 50


@pytest.mark.parametrize(
    "terms",
    [
        "(" * 9000 + "a" + ")" * 9000,
        "log(" * 3900 + "a" + ")" * 3900,
        "*".join(f"a^{n}*C(log(a), 0)*season(t, {n}, 9)" for n in range(1, 500)),
        "+".join(["*".join(f"season(t,{n})" for n in range(1, 9))] * 200),
        ":".join(f"season(t, {n}, 250)" for n in range(1, 900)),
        "a^" + "9" * 5000,
        "a+" * 20_000 + "a",
    ],
    ids=lambda terms: terms[:20],
)
def test_vast_formulas_are_refused(api, terms):
    reply = api.call("POST", "/v1/fits", {"data": DATA, "formula": f"y ~ {terms}"}, timeout=10)
    assert reply.status in (413, 422) and len(reply.detail) < 300


def test_nothing_is_evaluated(api, tmp_path):
    code = f"open('{tmp_path / 'made'}', 'w')"
    for terms in (code, f"I({code})", f"{{{code}}}", f"log({code})", f"C(g, {code})", f"`{code}`"):
        assert api.call("POST", "/v1/fits", {"data": DATA, "formula": f"y ~ {terms}"}).status == 422
    assert list(tmp_path.iterdir()) == []


def test_levels_stay_text(api):
    levels = ["=1+1", "<script>alert(1)</script>", "$\\alpha$", '"a,b"']
    data = {"y": list(range(16)), "g": levels * 4, "k": [1] * 8 + [2] * 8}
    asked = {"data": data, "formula": 'y ~ C(g, "=1+1")'}
    single, batch = api.run(**asked), api.run("/v1/batches", group_by="k", **asked)
    assert single["result"]["feature_names"] == [f"g[{level}]" for level in sorted(levels[1:])]
    for job in (single, batch):
        page = api.get(f"/jobs/{job['id']}").body
        assert b"&lt;script&gt;" in page and b"<script>alert" not in page
    table = api.get(f"/v1/jobs/{batch['id']}/results", format="csv").body.decode()
    row = next(csv.DictReader(io.StringIO(table)))
    assert 'coef_g["a,b"]' in row and not any(cell.startswith("=") for cell in row.values())
