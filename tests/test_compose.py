"""The Compose file's own commands and settings, run as plain processes on loopback."""

import json
import re
import subprocess
from contextlib import ExitStack

import yaml

from pente.local import redis_server
from tests.samples import POINTS
from tests.servers import PENTE, ROOT, Api, environment, free_port, until

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_only_the_api_is_published_and_redis_is_durable():
    published = {name: service["ports"] for name, service in SERVICES.items() if "ports" in service}
    assert list(published) == ["api"] and published["api"][0].startswith("127.0.0.1:")
    assert SERVICES["redis"]["command"][1:-2] == list(redis_server.DURABILITY)
    assert all(service["restart"] and service["healthcheck"] for service in SERVICES.values())
    assert SERVICES["api"]["read_only"] and SERVICES["worker"]["read_only"]
    assert (
        SERVICES["api"]["volumes"] == SERVICES["worker"]["volumes"] == ["rows:/var/lib/pente/rows"]
    )
    assert re.search(r"^USER (?!root)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)


def test_its_commands_make_a_working_service(tmp_path):
    redis_port, api = free_port(), Api(free_port())
    local = {"redis:6379": f"127.0.0.1:{redis_port}", "0.0.0.0": "127.0.0.1", "8000": str(api.port)}
    local["/var/lib/pente/rows"] = str(tmp_path / "rows")

    def here(value):
        text = re.sub(r"\$\{\w+:-(.*?)\}", r"\1", json.dumps(value))
        return json.loads(
            re.sub("|".join(map(re.escape, local)), lambda match: local[match[0]], text)
        )

    with ExitStack() as stack:

        def start(command, **options):
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, **options))
            stack.callback(process.terminate)

        def start_role(name):
            service = here(SERVICES[name])
            env = environment() | service["environment"] | {"TMPDIR": str(tmp_path)}
            env["PATH"] = f"{PENTE.removesuffix('pente')}:{env['PATH']}"
            start(service["command"], env=env)
            check = service["healthcheck"]["test"][1:]
            until(
                lambda: subprocess.run(check, env=env, capture_output=True).returncode == 0,
                120,
                0.2,
            )

        start(
            [
                redis_server.executable(),
                *SERVICES["redis"]["command"][1:],
                "--port",
                str(redis_port),
                "--bind",
                "127.0.0.1",
            ]
        )
        start_role("api")
        assert api.get("/readyz").status == 503
        job_id = until(lambda: api.call("POST", "/v1/fits", POINTS).json.get("id"))
        start_role("worker")
        assert api.job(job_id, wait=30)["result"]["usable"]
        dataset = api.store({"data": POINTS}).json["id"]
        assert api.fit_stored(dataset, y="y").json["result"]["usable"]
        assert len(list((tmp_path / "rows").iterdir())) == 2  # its part, and the storage's marker
        assert api.call("GET", "/readyz", headers={"Host": "api:8000"}).status == 200
