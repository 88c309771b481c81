"""Settings, each read from the environment variable `PENTE_<NAME>`."""

import base64
import ipaddress
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from pente.errors import PenteError
from pente.options import MAX_COLUMNS

_LOG_LEVELS = ("debug", "info", "warning", "error")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True, slots=True)
class Settings:
    """docs/operations.md describes each of these."""

    redis_url: str = field(default="", repr=False)
    api_keys: tuple[str, ...] = field(default=(), repr=False)
    allowed_hosts: tuple[str, ...] = ()
    webhook_hosts: tuple[str, ...] = ()
    webhook_secret: str = field(default="", repr=False)
    result_ttl: int = 7 * 24 * 3600
    log_level: str = "info"

    api_processes: int = field(default_factory=lambda: min(_cores(), 4))
    worker_concurrency: int = field(default_factory=_cores)
    lease_seconds: int = 8
    stall_seconds: int = 30

    max_body_bytes: int = 512 * 2**20
    max_values: int = 100_000_000
    max_json_values: int = 30_000_000
    max_columns: int = MAX_COLUMNS
    max_file_columns: int = 16_384
    max_datasets: int = 1_000_000
    max_predictions: int = 2_000_000
    max_queued_jobs: int = 100_000
    max_uploads: int = 4
    max_waiters: int = 64
    max_redis_bytes: int = 4 * 2**30

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> "Settings":
        values: dict[str, Any] = {}
        for setting in fields(cls):
            name = f"PENTE_{setting.name.upper()}"
            text = environment.get(name, "").strip()
            if not text:
                continue
            if setting.type is str:
                values[setting.name] = text
            elif setting.type is not int:
                values[setting.name] = tuple(filter(None, map(str.strip, text.split(","))))
            elif text.isdecimal() and 0 < int(text) < 2**50:
                values[setting.name] = int(text)
            else:
                raise PenteError(f"{name} must be a positive whole number, not {text!r}.")
        return cls(**values)

    def __post_init__(self) -> None:
        if self.max_columns > MAX_COLUMNS:
            raise PenteError(f"PENTE_MAX_COLUMNS cannot be more than {MAX_COLUMNS}.")
        if self.result_ttl > 2**32:
            raise PenteError(f"PENTE_RESULT_TTL cannot be more than {2**32} seconds.")
        if self.log_level.lower() not in _LOG_LEVELS:
            raise PenteError(f"PENTE_LOG_LEVEL must be one of {', '.join(_LOG_LEVELS)}.")
        if self.redis_url and not self.redis_url.startswith(("redis://", "rediss://", "unix://")):
            raise PenteError("PENTE_REDIS_URL must start with redis://, rediss:// or unix://.")
        if self.webhook_hosts and not _is_base64(self.webhook_secret.removeprefix("whsec_")):
            raise PenteError(
                "PENTE_WEBHOOK_HOSTS needs a base64 PENTE_WEBHOOK_SECRET to sign with. "
                "Make one with: echo whsec_$(openssl rand -base64 32)"
            )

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


def _is_base64(text: str) -> bool:
    try:
        return bool(base64.b64decode(text, validate=True))
    except ValueError:
        return False


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
