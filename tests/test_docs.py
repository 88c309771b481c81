"""The docs' examples run as they are written, but for the server's port."""

import json
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

from pente.settings import Settings
from tests.servers import ROOT, environment

PAGES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S))


@pytest.mark.parametrize(
    ("page", "language"),
    [(page, language) for page in PAGES for language in ("sh", "python") if blocks(page, language)],
    ids=lambda value: str(value).removeprefix(f"{ROOT}/"),
)
def test_examples(api, tmp_path, page, language):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    code, env = (
        blocks(page, language).replace("http://127.0.0.1:8000", api.url),
        environment(url=api.url),
    )
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    strict = 'curl() { command curl --fail-with-body --noproxy "*" "$@"; }\n'
    command = ["bash", "-ec", strict + code] if language == "sh" else [sys.executable, "-c", code]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout, done.stdout + done.stderr
    if language == "python":
        assert done.stdout.splitlines() == re.findall(r"print\(.*\)  # (.*)", code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or re.search(
            rf"(?mi)^#+ {anchor.replace('-', '[- ]')}$", target.read_text()
        ), anchor


def test_every_setting_is_described():
    text = (ROOT / "docs" / "operations.md").read_text()
    described = dict(re.findall(r"^\| `PENTE_(\w+)` \|(.*?)\|", text, re.M))
    assert set(described) == {setting.name.upper() for setting in fields(Settings)}
    for setting in fields(Settings):
        if isinstance(setting.default, int):
            assert json.loads(described[setting.name.upper()]) == setting.default
