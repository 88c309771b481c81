"""openapi.yaml is current, and the service keeps to it."""

import subprocess
import sys
from pathlib import Path

import jsonschema_rs
import yaml

from tests.samples import ENDLESS, POINTS
from tests.servers import ROOT, Server


def test_the_file_is_what_the_schemas_make(api):
    served = api.get("/openapi.yaml").body
    assert served == (ROOT / "openapi.yaml").read_bytes(), "run `make openapi`"
    operations = [
        item for path in yaml.safe_load(served)["paths"].values() for item in path.values()
    ]
    names = [operation["operationId"] for operation in operations if isinstance(operation, dict)]
    assert len(names) == len(set(names)) >= 16


def test_replies_hold_exactly_the_documented_fields(api):
    components = yaml.safe_load((ROOT / "openapi.yaml").read_text())["components"]
    for schema in components["schemas"].values():
        if "properties" in schema:
            schema["additionalProperties"] = False
    fit, batch = api.run(**POINTS), api.run("/v1/batches", datasets=[POINTS, {"x": [], "y": []}])
    api.call("POST", f"/v1/jobs/{api.start(**ENDLESS)}/cancel")
    api.run(**POINTS, learning_rate=1e200)
    for name, document in {
        "JobPage": api.get("/v1/jobs", limit=4).json,
        "History": api.get(f"/v1/jobs/{fit['id']}/history").json,
        "ItemPage": api.get(f"/v1/jobs/{batch['id']}/results").json,
        "Predictions": api.call("POST", f"/v1/jobs/{fit['id']}/predict", {"x": [1]}).json,
        "BatchPredictions": api.call("POST", f"/v1/jobs/{batch['id']}/predict", {"x": [1]}).json,
    }.items():
        schema = {"$ref": f"#/components/schemas/{name}", "components": components}
        assert [str(error) for error in jsonschema_rs.iter_errors(schema, document)] == []


def test_schemathesis_finds_no_fault(tmp_path):
    """Rules across fields, such as equal lengths, rightly refuse data that a schema allows."""
    with Server() as server:
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{server.url}/openapi.yaml",
        ]
        command += ["--exclude-checks=positive_data_acceptance", "--max-examples=15", "--seed=1"]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=150)
        assert run.returncode == 0, run.stdout[-6000:]
        assert "crashed" not in server.log
