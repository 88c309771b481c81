"""Stop a released `pente serve` with jobs running, and start this one on its folder.

Run `python -m benchmarks.upgrade [COMMIT]` in a clone that has the commit. Format 1's
libraries need a C compiler.
"""

import json
import subprocess
import sys
import tempfile

import click
import numpy as np

from tests.samples import ENDLESS, POINTS, dataset
from tests.servers import ROOT, Server, until

_FORMAT_1 = "2fc2e24"
_ROWS = {"x": ENDLESS["x"], "y": ENDLESS["y"]}
_SLOW = {"learning_rate": 1e-7, "max_iterations": 100_000_000}
_FINISHED = {
    "a finished fit": ("/v1/fits", dataset(2000, 3)),
    "a finished batch": ("/v1/batches", {"datasets": [POINTS, dataset(20)], "degree": 2}),
}
_RUNNING = {
    "a running descent": ("/v1/fits", _ROWS | _SLOW),
    "a running sequential descent": ("/v1/fits", _ROWS | _SLOW | {"method": "sequential"}),
    "a half-done batch": (
        "/v1/batches",
        _SLOW | {"datasets": [_ROWS] * 100, "max_iterations": 1_000_000},
    ),
}
_REQUESTS = _FINISHED | _RUNNING


def submit(server, name, key):
    return server.call("POST", *_REQUESTS[name], {"Idempotency-Key": key}).json.get("id")


def figures(server, job_id):
    """Every item's coefficients, loss and statistics, once the job has ended."""
    until(lambda: server.job(job_id, wait=10)["finished_at"], 300)
    results = [item["result"] for item in server.items({"id": job_id})]
    return [
        number
        for result in results
        for number in (
            *result["coefficients"],
            result["intercept"],
            result["loss"],
            *result["exact"]["coefficients"],
            result["statistics"]["r_squared"],
        )
    ]


@click.command()
@click.argument("commit", default=_FORMAT_1)
def main(commit):
    server = Server()
    with tempfile.TemporaryDirectory() as released:
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", released], input=archive, check=True)
        install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--target", released]
        pins = ["--python", sys.executable, "--requirement", f"{released}/requirements/run.txt"]
        subprocess.run([*install, *pins], check=True)
        # The `pente` command and its children then import the released code, and its libraries.
        current, server.environment = (
            server.environment,
            server.environment | {"PYTHONPATH": released},
        )
        with server:
            assert server.part("worker")[0].environ()["PYTHONPATH"] == released
            calm = {name: submit(server, name, f"calm {name}") for name in _REQUESTS}
            expected = {name: figures(server, job_id) for name, job_id in calm.items()}
            ids = {name: submit(server, name, name) for name in _REQUESTS}
            for name in _RUNNING:
                until(lambda name=name: server.job(ids[name])["progress"]["fraction"] > 0)
            print("At the stop:", json.dumps({n: server.job(i)["status"] for n, i in ids.items()}))
            server.stop()
            server.environment = current
            server.launch()
            faults = [
                f"{name} ended before the stop"
                for name in _RUNNING
                if server.job(ids[name])["finished_at"]
            ]
            for name, job_id in ids.items():
                if not np.allclose(figures(server, job_id), expected[name], rtol=1e-7, atol=1e-12):
                    faults.append(f"{name} has other figures")
                if submit(server, name, name) != job_id:
                    faults.append(f"the retry of {name} did not find it")
            faults += [line for line in server.log.splitlines() if "crashed" in line]
    print(
        "\n".join(faults)
        or f"All {len(ids)} jobs kept their figures, and each retry found its job."
    )
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
