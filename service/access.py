"""Who may call: API keys, the Host that was asked for, and writes from other sites' pages."""

from flask import Flask, Request, Response, g, request

from pente import keys
from pente.model.refusals import Refusal
from pente.settings import Settings, is_loopback

_OPEN_PATHS = ("/healthz", "/readyz")
# Inline styles are for plots and the API reference. No script runs that is not one of our files.
_CONTENT_POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'self'"
)


def register(app: Flask, settings: Settings) -> None:
    owners = keys.owners(settings.api_keys, settings.replaced_keys)
    hosts = {host.lower() for host in settings.allowed_hosts}

    @app.before_request
    def admit() -> None:
        call: Request = request._get_current_object()  # type: ignore[attr-defined]
        if not owners:
            _check_host(call, hosts)
            g.owner = keys.ANYONE
        elif call.path not in _OPEN_PATHS:
            g.owner = _authenticate(call, owners)
        if call.method not in ("GET", "HEAD", "OPTIONS") and _is_cross_site(call):
            raise Refusal(403, "A page on another site may not change jobs here.")

    @app.after_request
    def protect(response: Response) -> Response:
        if response.content_type != "application/json":
            response.headers.add("Content-Security-Policy", _CONTENT_POLICY)
        response.headers.add("X-Content-Type-Options", "nosniff")
        return response


def _authenticate(call: Request, owners: dict[str, str]) -> str:
    scheme, _, key = call.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        key = (call.authorization.password if call.authorization else "") or ""
    if (owner := owners.get(keys.digest(key.strip()))) is None:
        raise Refusal(
            401,
            "Send a valid API key as `Authorization: Bearer KEY`, or as a browser's password.",
        )
    return owner


def _check_host(call: Request, hosts: set[str]) -> None:
    """Without this, any web page could read jobs by pointing its own name at this machine."""
    host = call.headers.get("Host", "").lower()
    name = host if host.endswith("]") else host.rsplit(":", 1)[0]
    if not (is_loopback(name) or name in hosts or host in hosts):
        raise Refusal(
            400,
            "With no API keys, only loopback Host names are answered. Set PENTE_API_KEYS to a "
            "secret key, or add this name to PENTE_ALLOWED_HOSTS.",
        )


def _is_cross_site(call: Request) -> bool:
    if site := call.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    origin = call.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != call.headers.get("Host")
