"""Why Redis did not do what was asked: an outage, a setting to change, or a fault."""

import logging
from dataclasses import dataclass
from typing import Any

from redis import exceptions

from pente.logs import log


@dataclass(frozen=True, slots=True)
class Cause:
    event: str  # for the log
    advice: str  # for a caller


OUTAGE = Cause(
    "redis unavailable", "Redis is not available. Accepted jobs are safe; try again shortly."
)
FULL = Cause("redis full", "Redis is over its maxmemory. Delete jobs that you have read.")
PASSWORD = Cause(
    "redis refused the password", "Redis refused the user or the password in PENTE_REDIS_URL."
)
PERMISSION = Cause(
    "redis denied a command", "Redis's ACL denies a command that Pente needs. The log names it."
)
CERTIFICATE = Cause(
    "redis certificate not trusted",
    "The certificate of the server at PENTE_REDIS_URL is not trusted.",
)
FAULT = Cause("redis command failed", "Redis could not run a command. The server's log says why.")

_OUTAGES = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ReadOnlyError,
    exceptions.MasterDownError,
)
# Redis cannot write to its disk, is held by a script, or has too few replicas.
_OUTAGE_CODES = ("MISCONF", "BUSY", "NOREPLICAS")


def explain(error: BaseException) -> Cause:
    message = str(error)
    if isinstance(error, exceptions.AuthenticationError):
        return PASSWORD
    if isinstance(error, exceptions.NoPermissionError) or "ACL failure" in message:
        return PERMISSION
    if "CERTIFICATE_VERIFY_FAILED" in message:
        return CERTIFICATE
    if isinstance(error, exceptions.OutOfMemoryError):
        return FULL
    if isinstance(error, _OUTAGES) or any(code in message for code in _OUTAGE_CODES):
        return OUTAGE
    return FAULT


def report(error: BaseException, **details: Any) -> Cause:
    """Log the failure under its cause, with Redis's own words."""
    cause = explain(error)
    level = logging.WARNING if cause in (OUTAGE, FULL) else logging.ERROR
    message = str(error).partition(", with args")[0]  # which would be a caller's data
    log(cause.event, level, cause=type(error).__name__, message=message, **details)
    return cause
