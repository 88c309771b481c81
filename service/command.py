"""`pente api`. It imports what it runs late, so that `pente --help` is quick."""

from contextlib import suppress

import click

from pente import startup

_WITHOUT_KEYS = "If only trusted callers can reach it, set PENTE_ALLOW_NO_KEYS=true instead."


@click.command()
@startup.host_option
@startup.port_option
@click.option("--listener", type=int, hidden=True, help="A listening socket to use instead.")
def api(host: str, port: int, listener: int | None) -> None:
    """Run the API alone, against PENTE_REDIS_URL."""
    settings = startup.prepare()
    settings.require_redis()
    if not settings.allow_no_keys:
        startup.require_keys_beyond_loopback(settings, host, _WITHOUT_KEYS)
    from pente.store.connection import Connection, Unavailable
    from pente.store.durability import DurabilityCheck
    from pente.store.storage.files import Storage

    if not settings.allow_volatile_redis:
        DurabilityCheck(Connection(settings.redis_url)).require_if_reachable()
    with suppress(Unavailable):  # then it is checked before the first job
        Storage(Connection(settings.redis_url), settings).require_shared()
    from service import server

    server.run(settings, startup.listen(host, port).detach() if listener is None else listener)
