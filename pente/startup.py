"""What the commands `serve`, `api` and `worker` share. Each is an entry point in pyproject.toml."""

import os
import socket
import tempfile

import click

from pente import logs
from pente.errors import PenteError
from pente.paths import SHARED_MEMORY
from pente.settings import Settings, is_loopback

host_option = click.option("--host", default="127.0.0.1", help="The address to listen on.")
port_option = click.option(
    "--port", default=8000, type=click.IntRange(0, 65535), help="0 picks one."
)


def prepare() -> Settings:
    """Read the settings and set up the process. Call it before NumPy is imported."""
    settings = Settings.from_environment()
    logs.configure(settings.log_level)
    _find_temporary_folder()
    # Each process has its own core. More BLAS threads would also make sums depend on their number.
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
    # Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise each block
    # of rows would be mapped, faulted in and unmapped again, which costs more than fitting it.
    bytes(31 * 2**20)
    return settings


def _find_temporary_folder() -> None:
    """Celery and Matplotlib need one. A read-only container has only its shared memory."""
    try:
        tempfile.gettempdir()
    except FileNotFoundError:
        if not os.access(SHARED_MEMORY, os.W_OK):
            raise PenteError("No temporary folder can be written. Set TMPDIR to one.") from None
        tempfile.tempdir = SHARED_MEMORY


def require_keys_beyond_loopback(settings: Settings, host: str, alternative: str = "") -> None:
    if not (settings.api_keys or is_loopback(host)):
        raise PenteError(
            f"Anyone who can reach {host} could read every job. Set PENTE_API_KEYS to a secret "
            f"key first, such as PENTE_API_KEYS=$(openssl rand -hex 24). {alternative}".rstrip()
        )


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host.strip("[]"), port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise PenteError(
            f"Cannot listen on {host}:{port}: {cause.lower()}. Choose another --port or --host."
        ) from error
