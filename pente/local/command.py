"""`pente serve`. It imports what it runs late, so that `pente --help` is quick."""

from pathlib import Path

import click

from pente import paths, startup


@click.command()
@startup.host_option
@startup.port_option
@click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where jobs and datasets are kept.  [default: ~/.local/share/pente]",
)
def serve(host: str, port: int, data_dir: Path | None) -> None:
    """Run everything on this machine: Redis, the API and workers."""
    settings = startup.prepare()
    startup.require_keys_beyond_loopback(settings, host)
    from pente.local import supervisor

    with startup.listen(host, port) as listener:
        supervisor.serve(settings, listener, data_dir or paths.data_dir())
