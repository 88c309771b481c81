"""When urllib3 should try a call again. Every call that the client makes is safe to repeat."""

import ssl
import time
from typing import Any, Self

from urllib3 import BaseHTTPResponse, Retry
from urllib3.exceptions import ConnectTimeoutError, InvalidHeader, MaxRetryError, ProxyError

_BUSY = (429, 502, 503, 504)
_LONGEST_PAUSE_SECONDS = 5
_MOST_PAUSES = 400  # urllib3 goes one call deeper for each retry


class TimedRetry(Retry):
    """Retries for a time from the first failure, where urllib3 would count attempts."""

    seconds: float
    has_answered: bool  # a server that never has is absent, rather than restarting
    deadline: float | None = None

    @classmethod
    def lasting(cls, seconds: float, has_answered: bool) -> Self:
        retry = cls(
            total=None,
            allowed_methods=None,
            status_forcelist=_BUSY,
            raise_on_status=False,
            backoff_factor=0.1,
            backoff_max=max(_LONGEST_PAUSE_SECONDS, seconds / _MOST_PAUSES),
        )
        retry.seconds, retry.has_answered = seconds, has_answered
        return retry

    def increment(  # type: ignore[override]
        self, method: str, url: str, response: BaseHTTPResponse | None = None, **more: Any
    ) -> Self:
        following, error = super().increment(method, url, response, **more), more.get("error")
        now = time.monotonic()
        following.seconds = self.seconds
        following.has_answered = self.has_answered or response is not None
        following.deadline = self.deadline or now + self.seconds
        pause = (response and following.get_retry_after(response)) or following.get_backoff_time()
        is_absent = isinstance(error, ConnectTimeoutError | ProxyError) and not self.has_answered
        if is_absent or tls_fault(error) or now + pause >= following.deadline:
            raise MaxRetryError(more["_pool"], url, error)
        return following

    def get_retry_after(self, response: BaseHTTPResponse) -> float | None:
        """The server may put off the next attempt, but not bring it forward."""
        try:
            return max(super().get_retry_after(response) or 0, self.get_backoff_time())
        except InvalidHeader:
            return None


def tls_fault(error: BaseException | None) -> ssl.SSLError | None:
    """What TLS refused, if that is the cause. A connection that was merely cut is no such fault."""
    while error is not None and not isinstance(error, ssl.SSLError):
        error = next((part for part in error.args if isinstance(part, BaseException)), None)
    is_cut = isinstance(error, ssl.SSLEOFError | ssl.SSLZeroReturnError | ssl.SSLSyscallError)
    return None if is_cut else error
