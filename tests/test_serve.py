"""`pente serve` starts, refuses and stops cleanly, and each role loads only what it needs."""

import stat
import subprocess
import sys

import psutil
import pytest

from tests.samples import POINTS
from tests.servers import PENTE, Server, environment, is_alive, until


def test_it_greets_keeps_jobs_and_leaves_nothing_behind():
    with Server() as server:
        until(lambda: f"curl {server.url}/v1/fits" in server.log)
        job = server.run(**POINTS)
        [socket] = server.folder.glob("pente-*/redis.sock")
        for private in (socket, socket.parent, server.folder / "data"):
            assert stat.S_IMODE(private.stat().st_mode) & 0o077 == 0
        family = psutil.Process(server.process.pid).children(recursive=True)
        assert server.stop() == 0
        assert not any(map(is_alive, family))
        assert sorted(path.name for path in server.folder.iterdir()) == ["data", "log"]
        assert '"level":"error"' not in server.log and "Traceback" not in server.log
        server.launch()
        assert server.job(job["id"]) == job


def test_refusals_are_one_line(api, tmp_path):
    serve = ["serve", "--port", "0", "--data-dir", tmp_path]
    for arguments, settings, words in [
        ([*serve, "--port", str(api.port)], {}, "already in use"),
        ([*serve, "--data-dir", api.folder / "data"], {}, "in use by another Pente"),
        ([*serve, "--host", "0.0.0.0"], {}, "Set PENTE_API_KEYS"),
        (serve, {"result_ttl": "a week"}, "PENTE_RESULT_TTL"),
        (serve, {"webhook_hosts": "localhost"}, "PENTE_WEBHOOK_SECRET"),
        (["api", "--port", "0"], {}, "Set PENTE_REDIS_URL"),
        (
            ["api", "--port=0", "--host=0.0.0.0"],
            api.shared_settings,
            "PENTE_ALLOW_NO_KEYS",
        ),
        ([*serve, "--host", "0.0.0.0"], {"allow_no_keys": "true"}, "Set PENTE_API_KEYS"),
        (["worker"], {}, "Set PENTE_REDIS_URL"),
    ]:
        done = subprocess.run(
            [PENTE, *arguments],
            env=environment(**settings),
            capture_output=True,
            text=True,
            timeout=60,
        )
        [line] = done.stderr.splitlines()
        assert done.returncode == 1 and words in line


def test_help_lists_the_commands_of_the_server():
    shown = subprocess.run([PENTE, "--help"], capture_output=True, text=True, check=True).stdout
    assert all(f"\n  {name} " in shown for name in ("api", "fit", "serve", "worker"))


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        ("service.app", {"numba", "worker"}),
        ("worker.app", {"flask", "polars"}),
        ("pente.cli.main", {"numba", "flask", "numpy", "redis"}),
        ("pente.local.command, service.command, worker.command", {"celery", "numpy", "redis"}),
    ],
)
def test_imports(module, absent):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert absent.isdisjoint(loaded.stdout.split())
