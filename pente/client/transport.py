"""HTTP for the client: encoding, safe retries, and the server's refusals as exceptions."""

import math
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import orjson
import urllib3

from pente.errors import ApiError, PenteError, Unreachable

_BUSY = (429, 502, 503, 504)
_REPLY_SECONDS = 300  # a large upload is parsed before it is answered


def encode(document: Any) -> bytes:
    """JSON from lists, arrays and data frames. NaN becomes null, which marks a missing value."""
    try:
        body = orjson.dumps(document, default=_plain, option=orjson.OPT_SERIALIZE_NUMPY)
    except TypeError as error:
        raise PenteError(f"This cannot be sent as JSON: {error}.") from error
    if b"null" in body and _has_infinity(document):
        raise PenteError("A value is infinite. Only finite numbers, or NaN for a gap, can be sent.")
    return body


def _plain(value: Any) -> Any:
    if hasattr(value, "to_numpy"):
        return value.to_numpy()
    if not hasattr(value, "tolist"):
        return list(value)
    is_strided = hasattr(value, "flags") and not value.flags.c_contiguous
    return value.copy("C") if is_strided else value.tolist()


def _has_infinity(value: Any) -> bool:
    if isinstance(value, float):
        return math.isinf(value)
    if isinstance(value, dict | list | tuple):
        return any(map(_has_infinity, value.values() if isinstance(value, dict) else value))
    if hasattr(value, "dtype") and getattr(value.dtype, "kind", "") == "f":
        return bool((abs(value) == math.inf).any())
    return (hasattr(value, "to_numpy") or hasattr(value, "tolist")) and _has_infinity(_plain(value))


class Transport:
    """Every call that the client makes is safe to repeat, so any of them may be retried."""

    def __init__(self, url: str, api_key: str | None, retry_seconds: float) -> None:
        self.url = url.rstrip("/")
        if not self.url.startswith(("http://", "https://")):
            raise PenteError("The server's URL must start with http:// or https://.")
        self._headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._retry_seconds = retry_seconds
        self._has_answered = False
        timeout = urllib3.Timeout(connect=30, read=_REPLY_SECONDS)
        self._pool = urllib3.PoolManager(maxsize=32, retries=False, timeout=timeout)

    def close(self) -> None:
        self._pool.clear()

    def send(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> bytes:
        given = {name: value for name, value in (query or {}).items() if value is not None}
        url = self.url + path + (f"?{urlencode(given, doseq=True)}" if given else "")
        headers = {**self._headers, **(headers or {})}
        deadline, pause = None, 0.1
        while True:
            failure: PenteError
            try:
                reply = self._pool.request(method, url, body=body, headers=headers, redirect=False)
            except urllib3.exceptions.HTTPError as error:
                failure = Unreachable(
                    f"No answer from {self.url}. Start a server with `pente serve`, or give the "
                    "URL of one that is running."
                )
                failure.__cause__, delay = error, pause
                # A server that has never answered is absent rather than restarting.
                is_absent = isinstance(error, urllib3.exceptions.ConnectTimeoutError | ValueError)
                if is_absent and not self._has_answered:
                    raise failure from error
            else:
                self._has_answered = True
                if reply.status < 300:
                    return reply.data
                failure = _refusal(reply.status, reply.data)
                if reply.status not in _BUSY:
                    raise failure
                asked = reply.headers.get("Retry-After", "")
                delay = max(int(asked), pause) if asked.isdecimal() else pause
            deadline = deadline or time.monotonic() + self._retry_seconds
            if time.monotonic() + delay > deadline:
                raise failure
            time.sleep(delay)
            pause = min(2 * pause, 5)


def _refusal(status: int, body: bytes) -> ApiError:
    try:
        problem = orjson.loads(body)
        return ApiError(status, problem["detail"], problem.get("errors", []))
    except (ValueError, KeyError, TypeError):
        return ApiError(status, f"The server answered {status}, and not as Pente does.", [])
