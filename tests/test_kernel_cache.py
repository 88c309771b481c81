"""Whatever state the cache of compiled kernels is in, it costs a compile at most."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
from worker.descent.jit import entry_point

@entry_point("int64(int64)")
def double(n):
    return 2 * n

print(double(21), "loaded" if double.stats.cache_hits else "compiled")
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)

    def run(cache=tmp_path / "cache", before=""):
        command = [sys.executable, "-c", f"{before}\nimport program"]
        env = os.environ | {"XDG_CACHE_HOME": str(cache)}
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True).strip()

    return run


def test_damaged_machine_code_is_compiled_again_and_replaced(start, tmp_path):
    assert start() == "42 compiled"
    [archive] = (tmp_path / "cache").rglob("*.zip")
    stored = archive.read_bytes()
    middle = len(stored) // 2
    archive.write_bytes(stored[:middle] + b"\xff" * 64 + stored[middle + 64 :])
    assert [start(), start()] == ["42 compiled", "42 loaded"]


def test_nowhere_to_write(start, tmp_path):
    not_a_folder = tmp_path / "program.py"
    assert start(cache=not_a_folder) == "42 compiled"
    no_temporary_files = f"import tempfile; tempfile.tempdir = {str(not_a_folder)!r}"
    assert start(before=no_temporary_files) == "42 compiled"
