"""Settings, each read from the environment variable `PENTE_<NAME>`."""

import base64
import ipaddress
import os
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from functools import lru_cache
from typing import Annotated, Any, get_args

import msgspec
from msgspec import Meta

from pente import keys
from pente.cores import usable_cores
from pente.errors import PenteError
from pente.options import MAX_COLUMNS

# Each description completes "PENTE_<NAME> must be".
Count = Annotated[int, Meta(gt=0, lt=2**50, description="a positive whole number")]
Columns = Annotated[int, Meta(gt=0, le=MAX_COLUMNS, description=f"from 1 to {MAX_COLUMNS}")]
Seconds = Annotated[int, Meta(gt=0, le=2**32, description=f"whole seconds, from 1 to {2**32}")]
Duration = Annotated[float, Meta(gt=0, le=2**32, description="seconds, above 0")]
Switch = Annotated[bool, Meta(description="true or false")]
Names = tuple[str, ...]  # written with commas between
LogLevel = Annotated[
    str,
    Meta(pattern="(?i)^(debug|info|warning|error)$", description="debug, info, warning or error"),
]
Size = Annotated[int, Meta(ge=0, lt=2**60, description="a whole number of bytes")]
StorageUrl = Annotated[
    str,
    Meta(pattern="^(s3://|file:///|(?![a-zA-Z0-9]+://))", description="a folder or an s3:// URL"),
]
RedisUrl = Annotated[
    str, Meta(pattern="^(rediss?|unix)://", description="a redis://, rediss:// or unix:// URL")
]


@dataclass(frozen=True, slots=True)
class Settings:
    """docs/operations.md describes each of these. Those with `repr=False` are secret."""

    redis_url: RedisUrl = field(default="", repr=False)
    storage_url: StorageUrl = field(default="", repr=False)
    allow_volatile_redis: Switch = False
    api_keys: Names = field(default=(), repr=False)
    replaced_keys: Names = field(default=(), repr=False)
    allow_no_keys: Switch = False
    allowed_hosts: Names = ()
    webhook_hosts: Names = ()
    webhook_secret: str = field(default="", repr=False)
    result_ttl: Seconds = 7 * 24 * 3600
    log_level: LogLevel = "info"

    api_processes: Count = field(default_factory=lambda: min(usable_cores(), 4))
    worker_concurrency: Count = field(default_factory=usable_cores)
    worker_stay_seconds: Duration = 60
    lease_seconds: Seconds = 8
    stall_seconds: Seconds = 30
    memory_values: Count = 2**24

    max_body_bytes: Count = 512 * 2**20
    max_values: Count = 100_000_000
    max_json_values: Count = 30_000_000
    max_columns: Columns = MAX_COLUMNS
    max_file_columns: Count = 16_384
    max_datasets: Count = 1_000_000
    max_predictions: Count = 2_000_000
    max_queued_jobs: Count = 100_000
    max_uploads: Count = 4
    max_waiters: Count = 64
    max_redis_bytes: Count = 4 * 2**30
    max_dataset_bytes: Count = 256 * 2**30
    max_dataset_parts: Count = 20_000
    max_stored_datasets: Count = 10_000
    min_free_bytes: Size = 256 * 2**20

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Settings:
        """A variable that is empty counts as not set."""
        values = {}
        for setting in fields(cls):
            if text := environment.get(_variable(setting), "").strip():
                values[setting.name] = _convert(setting, text)
        return cls(**values)

    def __post_init__(self) -> None:
        keys.owners(self.api_keys, self.replaced_keys)  # for its refusals
        if self.webhook_hosts and not _is_base64(self.webhook_secret.removeprefix("whsec_")):
            raise PenteError(
                "PENTE_WEBHOOK_HOSTS needs a base64 PENTE_WEBHOOK_SECRET to sign with. "
                "Make one with: echo whsec_$(openssl rand -base64 32)"
            )

    @property
    def piece_values(self) -> int:
        """How many values of a longer table are read at a time."""
        return max(self.memory_values // 8, 1)

    @property
    def piece_bytes(self) -> int:
        """How much of a text table is read at a time, if it is over twice as long."""
        return 4 * self.piece_values

    @property
    def memory_body_bytes(self) -> int:
        """A longer file is spooled to disk."""
        return 4 * self.memory_values

    def require_redis(self) -> None:
        if not self.redis_url:
            raise PenteError("Set PENTE_REDIS_URL, or run `pente serve`, which starts a Redis.")

    def allows_webhook(self, url: str) -> bool:
        """Whether a listed host, or host:port, is where the library that sends would connect."""
        from urllib3.util import parse_url

        try:
            parts = parse_url(url)
        except ValueError:
            return False
        port = parts.port or (443 if parts.scheme == "https" else 80)
        listed = {host.lower() for host in self.webhook_hosts}
        is_listed = parts.host in listed or f"{parts.host}:{port}" in listed
        return parts.scheme in ("http", "https") and not parts.auth and is_listed


def _variable(setting: Field[Any]) -> str:
    return f"PENTE_{setting.name.upper()}"


def _convert(setting: Field[Any], text: str) -> Any:
    if setting.type is Names:
        return tuple(filter(None, map(str.strip, text.split(","))))
    try:
        return msgspec.convert(text, setting.type, strict=False)
    except msgspec.ValidationError:
        expected = get_args(setting.type)[1].description
        given = f", not {text!r}" if setting.repr else ""
        raise PenteError(f"{_variable(setting)} must be {expected}{given}.") from None


def _is_base64(text: str) -> bool:
    try:
        return bool(base64.b64decode(text, validate=True))
    except ValueError:
        return False


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
