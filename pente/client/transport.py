"""HTTP for the client, with the server's refusals and the network's failures as exceptions."""

import re
import ssl
from collections.abc import Mapping
from typing import IO, Any
from urllib.parse import urlencode

import orjson
import urllib3
from urllib3.exceptions import HTTPError, ProxyError

from pente.client.files import FileContent
from pente.client.proxies import pool_for
from pente.client.retries import TimedRetry, tls_fault
from pente.errors import ApiError, PenteError, Unreachable

# An upload is parsed before it is answered, so a file adds to the time that a reply may take.
_REPLY_SECONDS, _PARSED_BYTES_PER_SECOND = 300, 2**20
_PIECE_BYTES = 2**18
_HEADER_TEXT = re.compile(r"[\t -~\x80-\xff]*")


class Transport:
    def __init__(self, url: str, api_key: str | None, retry_seconds: float) -> None:
        self.url = url.rstrip("/")
        if not self.url.startswith(("http://", "https://")):
            raise PenteError("The server's URL must start with http:// or https://.")
        self._headers = _authorization(api_key)
        self._retry_seconds = retry_seconds
        self._has_answered = False
        try:
            self._pool = pool_for(self.url, maxsize=32, blocksize=_PIECE_BYTES)
        except ValueError:  # whose message could show a password
            raise Unreachable(
                "The server's URL, or the proxy's in HTTPS_PROXY or HTTP_PROXY, is not a valid "
                "http:// or https:// URL."
            ) from None

    def close(self) -> None:
        self._pool.clear()

    def send(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: bytes | FileContent | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> bytes:
        return self._request(method, path, query, body, headers, preload=True).data

    def save(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any],
        body: bytes | FileContent,
        headers: Mapping[str, str],
        file: IO[bytes],
    ) -> Mapping[str, str]:
        """Write the reply to a file as it comes, and return its headers."""
        with self._request(method, path, query, body, headers, preload=False) as reply:
            try:
                for piece in reply.stream(_PIECE_BYTES):
                    file.write(piece)
            except HTTPError as error:
                raise Unreachable(f"The answer from {self.url} was cut short.") from error
        return reply.headers

    def _request(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None,
        body: Any,
        headers: Mapping[str, str] | None,
        preload: bool,
    ) -> urllib3.BaseHTTPResponse:
        given = {name: value for name, value in (query or {}).items() if value is not None}
        url = self.url + path + (f"?{urlencode(given, doseq=True)}" if given else "")
        headers = {**self._headers, **(headers or {})}
        seconds = _REPLY_SECONDS
        if isinstance(body, FileContent):
            headers["Content-Length"] = str(body.length)
            seconds += body.length // _PARSED_BYTES_PER_SECOND
        retries = TimedRetry.lasting(self._retry_seconds, self._has_answered)
        try:
            reply = self._pool.request(
                method,
                url,
                body=body,
                headers=headers,
                redirect=False,
                retries=retries,
                timeout=urllib3.Timeout(connect=30, read=seconds),
                preload_content=preload,
            )
            self._has_answered = True
            if reply.status >= 300:
                raise _refusal(reply.status, reply.data)
        except HTTPError as error:
            raise Unreachable(self._explain(getattr(error, "reason", error))) from error
        return reply

    def _explain(self, error: BaseException | None) -> str:
        fault, proxy = tls_fault(error), self._pool.proxy
        route = f"{self.url} through the proxy {proxy.netloc}" if proxy else self.url
        if isinstance(fault, ssl.SSLCertVerificationError):
            return (
                f"The certificate of {route} is not accepted: {fault.verify_message.rstrip('.')}. "
                "To trust a private authority, set SSL_CERT_FILE to the path of its certificate."
            )
        if fault:
            return f"TLS with {route} failed ({fault.reason}). Check that it serves https://."
        if proxy:
            cause = error.original_error if isinstance(error, ProxyError) else error
            return (
                f"No answer from {route}: {getattr(cause, '__cause__', None) or cause}. Check "
                "HTTPS_PROXY or HTTP_PROXY, or list the server in NO_PROXY."
            )
        return (
            f"No answer from {route}. Start a server with `pente serve`, or give the URL of one "
            "that is running."
        )


def _authorization(api_key: str | None) -> dict[str, str]:
    """The key is checked here, because `http.client` would show it in its own refusal."""
    key = (api_key or "").strip()
    if not _HEADER_TEXT.fullmatch(key):
        raise PenteError(
            "The API key has a character that a header cannot hold, such as a line break. "
            "Check `api_key` or PENTE_API_KEY."
        )
    return {"Authorization": f"Bearer {key}"} if key else {}


def _refusal(status: int, body: bytes) -> ApiError:
    try:
        problem = orjson.loads(body)
        return ApiError(status, problem["detail"], problem.get("errors", []))
    except ValueError, KeyError, TypeError:
        return ApiError(status, f"The server answered {status}, and not as Pente does.", [])
