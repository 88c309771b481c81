"""The API behind a proxy, inside another program, and on a disk that cannot be written."""

import contextlib
import http.client
import socket
import subprocess
from pathlib import Path

import pytest
import yaml

from pente.settings import Settings
from service.app import create_app
from tests.samples import POINTS
from tests.servers import lone_api

OWN_MOUNTS = ("unshare", "--map-root-user", "--mount", "sh", "-ec")


@pytest.fixture(scope="module")
def own_mounts():
    """A command that runs a script, and then its arguments, with mounts that nothing else sees."""
    try:
        subprocess.run([*OWN_MOUNTS, "mount -t tmpfs none /tmp"], check=True)
    except OSError, subprocess.CalledProcessError:
        pytest.skip("this user cannot make a mount namespace")
    return lambda script: (*OWN_MOUNTS, f'{script}; exec "$@"', "sh")


def assert_it_serves(api):
    job = api.run(**POINTS)
    assert job["result"]["usable"]
    for path in (f"/v1/jobs/{job['id']}/plot.svg", "/", "/metrics", "/readyz"):
        assert api.get(path).status == 200


def test_a_full_temporary_folder_harms_nothing(api, own_mounts, tmp_path):
    wrapper = own_mounts(f"mount -t tmpfs -o size=8k none {tmp_path}")
    with lone_api(
        wrapper=wrapper, variables={"TMPDIR": str(tmp_path)}, **api.shared_settings
    ) as lone:
        with pytest.raises(OSError, match="No space"):
            Path(f"/proc/{lone.process.pid}/root{tmp_path}/filler").write_bytes(bytes(2**16))
        for number in range(200):  # every kind of reply is counted in a place of its own
            assert lone.call("DELETE", f"/v1/jobs/{number}").status == 404
        assert_it_serves(lone)


def test_a_read_only_root_and_a_user_with_no_account(api, own_mounts):
    script = (
        "for place in / /tmp; do ! mountpoint -q $place || mount -o remount,bind,ro $place; done"
    )
    stranger = ("unshare", "--map-user=54321", "--map-group=54321", "env", "-u", "HOME")
    with lone_api(wrapper=(*own_mounts(script), *stranger), **api.shared_settings) as lone:
        assert_it_serves(lone)


def test_under_a_path_prefix(api):
    with lone_api(variables={"SCRIPT_NAME": "/ready"}, **api.shared_settings) as lone:
        for prefix in ("/ready", ""):
            assert [lone.get(prefix + path).status for path in ("/healthz", "/readyz")] == [200] * 2
            reply = lone.call("POST", f"{prefix}/v1/fits", POINTS)
            assert reply.headers["Location"] == f"/ready/v1/jobs/{reply.json['id']}"
        assert yaml.safe_load(lone.get("/ready/openapi.yaml").body)["servers"] == [
            {"url": "/ready"}
        ]


def test_replies_that_heed_prefer_say_so(api):
    accepted = api.call("POST", "/v1/fits", POINTS)
    assert accepted.headers["Vary"] == "Prefer"
    assert api.get(accepted.headers["Location"]).headers["Vary"] == "Prefer"


def test_flasks_test_client_can_submit(api):
    client = create_app(Settings(**api.shared_settings)).test_client()
    wait = {"Prefer": "wait=30"}
    for reply in (
        client.post("/v1/fits", json=POINTS, headers=wait),
        client.post("/v1/fits?y=y", data="x,y\n1,2\n2,5\n3,3\n", mimetype="text/csv", headers=wait),
    ):
        assert reply.json["result"]["exact"]["coefficients"] == [0.5]
    assert 'route="/v1/fits",status="201"} 2.0' in client.get("/metrics").text


@contextlib.contextmanager
def downloading(api, path, version):
    with socket.create_connection(("127.0.0.1", api.port), 60) as link:
        link.sendall(f"GET {path} HTTP/{version}\r\nHost: localhost\r\n\r\n".encode())
        with http.client.HTTPResponse(link) as reply:
            reply.begin()
            assert reply.status == 200
            yield reply


@pytest.mark.parametrize(("version", "form"), [("1.0", "csv"), ("1.0", "jsonl"), ("1.1", "csv")])
def test_a_download_is_whole_or_shows_that_it_is_not(api, version, form):
    rows = "".join(f"{key:0200},{x},{x * x}\n" for key in range(60_000) for x in (1, 2, 3))
    job = api.upload(f"key,x,y\n{rows}", y="y", x="x", group_by="key").json
    path = f"/v1/jobs/{job['id']}"
    if (version, form) == ("1.0", "csv"):
        with downloading(api, f"{path}/results?format=csv", version) as reply:
            assert reply.read() == api.get(f"{path}/results", format="csv").body
    with downloading(api, f"{path}/results?format={form}", version) as reply:
        assert api.call("DELETE", path).status == 204
        with pytest.raises(http.client.IncompleteRead):
            reply.read()
