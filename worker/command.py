"""`pente worker`. It imports what it runs late, so that `pente --help` is quick."""

import sys
from dataclasses import replace

import click

from pente import startup


@click.command()
@click.option(
    "--concurrency", type=click.IntRange(1), help="Pool processes.  [default: one a core]"
)
def worker(concurrency: int | None) -> None:
    """Run a worker alone, against PENTE_REDIS_URL."""
    settings = startup.prepare()
    settings.require_redis()
    from worker import app

    sys.exit(
        app.run(replace(settings, worker_concurrency=concurrency or settings.worker_concurrency))
    )
