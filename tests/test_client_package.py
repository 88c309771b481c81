"""client/pyproject.toml, which builds `pente-client`."""

import shutil
import subprocess
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

from tests.servers import ROOT, environment

CLIENT = tomllib.loads((ROOT / "client" / "pyproject.toml").read_text())
WHOLE = tomllib.loads((ROOT / "pyproject.toml").read_text())


def test_the_two_packages_agree():
    client, whole = CLIENT["project"], WHOLE["project"]
    for name in ("version", "requires-python", "scripts"):
        assert client[name] == whole[name]
    assert set(client["dependencies"]) <= set(whole["dependencies"])


def test_its_files_and_dependencies_are_enough(api, tmp_path):
    """Python runs without its site-packages, on copies of just what the package would install."""
    included = CLIENT["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    (tmp_path / "pente").mkdir()
    for source, target in included.items():
        path = ROOT / "client" / source
        (shutil.copytree if path.is_dir() else shutil.copy)(path, tmp_path / target)
    needed = [entry.partition(">")[0] for entry in CLIENT["project"]["dependencies"]]
    for name in [*needed, "pygments", "markdown_it", "mdurl"]:  # the last three are Rich's
        (tmp_path / name).symlink_to(Path(find_spec(name).origin).parent)
    table = ROOT / "examples" / "seedlings.csv"
    command = [sys.executable, "-S", "-m", "pente", "fit", table, "-x", "weeks", "-y", "height_cm"]
    done = subprocess.run(
        command, cwd=tmp_path, env=environment(url=api.url), capture_output=True, text=True
    )
    assert done.returncode == 0 and done.stdout.startswith("Usable."), done.stderr
    # An editable install of the whole comes later on the path, and its modules are still found.
    code = f"import sys; sys.path.append({str(ROOT)!r}); import pente.paths"
    subprocess.run([sys.executable, "-S", "-c", code], cwd=tmp_path, check=True)
