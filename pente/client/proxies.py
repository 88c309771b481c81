"""Reach a URL directly, or through the proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY call for."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import Any
from urllib.parse import unquote
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.util import Url, parse_url

# A proxy would take these for its own machine.
_THIS_MACHINE = ("127.0.0.0/8", "::1", "0.0.0.0")


def pool_for(url: str, **options: Any) -> urllib3.PoolManager:
    """A pool with these options, for requests to the host of `url`."""
    proxy = proxy_for(url)
    if proxy is None:
        return urllib3.PoolManager(**options)
    login = urllib3.make_headers(proxy_basic_auth=proxy.auth and unquote(proxy.auth))
    # The password is kept out of the URL, which messages show.
    return urllib3.ProxyManager(proxy._replace(auth=None).url, proxy_headers=login, **options)


def proxy_for(url: str) -> Url | None:
    target, proxies = parse_url(url), getproxies()
    proxy, host = proxies.get(target.scheme or ""), (target.host or "").strip("[]")
    if not proxy or f".{host}".endswith(".localhost") or proxy_bypass(target.netloc or ""):
        return None
    if any(_holds(entry, host) for entry in (*_THIS_MACHINE, *proxies.get("no", "").split(","))):
        return None
    return parse_url(proxy if "://" in proxy else f"http://{proxy}")


def _holds(network: str, host: str) -> bool:
    """Whether the host is an address in a range such as 10.0.0.0/8. Either may be a name."""
    with suppress(ValueError):
        return ip_address(host) in ip_network(network.strip(), strict=False)
    return False
