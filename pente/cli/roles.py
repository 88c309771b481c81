"""The commands that run the service."""

import os
import socket
import sys
from dataclasses import replace
from pathlib import Path

import click

from pente import logs, paths
from pente.errors import PenteError
from pente.settings import Settings, is_loopback

_host = click.option("--host", default="127.0.0.1", help="The address to listen on.")
_port = click.option("--port", default=8000, type=click.IntRange(0, 65535), help="0 picks one.")


def _start() -> Settings:
    settings = Settings.from_environment()
    logs.configure(settings.log_level)
    # Each process has its own core. More BLAS threads would also make sums depend on their number.
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
    # Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise each block
    # of rows would be mapped, faulted in and unmapped again, which costs more than fitting it.
    bytes(31 * 2**20)
    return settings


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host.strip("[]"), port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise PenteError(
            f"Cannot listen on {host}:{port}: {cause.lower()}. Choose another --port or --host."
        ) from error


@click.command()
@_host
@_port
@click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the private Redis keeps jobs.  [default: ~/.local/share/pente]",
)
def serve(host: str, port: int, data_dir: Path | None) -> None:
    """Run everything on this machine: Redis, the API and workers."""
    from pente.local import supervisor

    settings = _start()
    if not (settings.api_keys or is_loopback(host)):
        raise PenteError(
            f"Anyone who can reach {host} could read every job. Set PENTE_API_KEYS to a secret "
            "key first, such as PENTE_API_KEYS=$(openssl rand -hex 24)."
        )
    with _listen(host, port) as listener:
        supervisor.serve(settings, listener, data_dir or paths.data_dir())


@click.command()
@_host
@_port
@click.option("--listener", type=int, hidden=True, help="A listening socket to use instead.")
def api(host: str, port: int, listener: int | None) -> None:
    """Run the API alone, against PENTE_REDIS_URL."""
    settings = _start()
    settings.require_redis()
    from service import server  # after `_start`, as BLAS counts its threads on import

    server.run(settings, _listen(host, port).detach() if listener is None else listener)


@click.command()
@click.option(
    "--concurrency", type=click.IntRange(1), help="Pool processes.  [default: one a core]"
)
def worker(concurrency: int | None) -> None:
    """Run a worker alone, against PENTE_REDIS_URL."""
    settings = _start()
    settings.require_redis()
    from worker import app  # after `_start`, as BLAS counts its threads on import

    sys.exit(
        app.run(replace(settings, worker_concurrency=concurrency or settings.worker_concurrency))
    )
