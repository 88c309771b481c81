"""Settings are read from the environment, and a wrong one is named."""

import os

import pytest

from pente.cores import usable_cores
from pente.errors import PenteError
from pente.settings import Settings


def read(**variables):
    return Settings.from_environment({f"PENTE_{name.upper()}": v for name, v in variables.items()})


def test_each_kind_of_value():
    found = read(
        api_keys=" a, b,", result_ttl=" 60", allow_no_keys="True", log_level="DEBUG", max_values=""
    )
    assert found == Settings(
        api_keys=("a", "b"), result_ttl=60, allow_no_keys=True, log_level="DEBUG"
    )
    assert not read(allow_volatile_redis="false").allow_volatile_redis


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("max_uploads", "0", "must be a positive whole number, not '0'"),
        ("max_uploads", "1.5", "must be a positive whole number"),
        ("max_values", "9" * 400, "must be a positive whole number"),
        ("max_columns", "501", "must be from 1 to 500"),
        ("result_ttl", str(2**32 + 1), "must be whole seconds"),
        ("allow_no_keys", "perhaps", "must be true or false"),
        ("log_level", "loud", "must be debug, info"),
        ("redis_url", "http://:secret@redis", "must be a redis://"),
        ("replaced_keys", "mistyped:secret", "must be NEW:OLD"),
        ("replaced_keys", "new:", "must be NEW:OLD"),
        ("replaced_keys", "new:secret,new:other", "only one"),
        ("replaced_keys", "new:secret,secret:new", "only one"),
    ],
)
def test_a_wrong_value_is_named_and_a_secret_is_not_shown(name, text, words):
    with pytest.raises(PenteError, match=words) as refusal:
        read(api_keys="new", **{name: text})
    assert f"PENTE_{name.upper()}" in str(refusal.value) and "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "9900000 100000"}, 64),
        ("0::/pod/app", {"pod/cpu.max": "50000 100000", "pod/app/cpu.max": "max 100000"}, 1),
        ("2:cpu,cpuacct:/x", {"cpu/cpu.cfs_quota_us": "3000", "cpu/cpu.cfs_period_us": "1000"}, 3),
        ("1:cpu:/\n0::/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "1000"}, 64),
    ],
)
def test_cores_follow_a_cpu_quota(tmp_path, monkeypatch, membership, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    tree = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (tree | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert usable_cores(tmp_path) == cores
