"""`pente jobs`, `pente datasets` and `pente delete`: what the server keeps for the caller."""

from collections.abc import Callable, Iterator
from itertools import islice

import click

from pente.cli.arguments import url_option
from pente.client import Client, Document

_label_option = click.option("--label", help="Only those with this whole label.")
_limit_option = click.option(
    "--limit", type=click.IntRange(1), default=20, help="The most to list."
)
_quiet_option = click.option("-q", "--quiet", is_flag=True, help="Print only their IDs.")


@click.command()
@click.option("--status", help="Only queued, running, succeeded, failed or canceled jobs.")
@_label_option
@_limit_option
@_quiet_option
@url_option
def jobs(status: str | None, label: str | None, limit: int, quiet: bool, url: str | None) -> None:
    """List your jobs, newest first."""
    titles = ["job", "kind", "status", "usable", "created", "label"]
    with Client(url) as client:
        _list(client.jobs(status, label), limit, quiet, titles, _job_row)


@click.command()
@_label_option
@_limit_option
@_quiet_option
@url_option
def datasets(label: str | None, limit: int, quiet: bool, url: str | None) -> None:
    """List your stored datasets, newest first."""
    titles = ["dataset", "rows", "columns", "created", "expires", "label"]
    with Client(url) as client:
        _list(client.datasets(label), limit, quiet, titles, _dataset_row)


@click.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@url_option
def delete(ids: tuple[str, ...], url: str | None) -> None:
    """Remove jobs or stored datasets."""
    with Client(url) as client:
        for name in ids:
            client.delete(name)


def _list(
    things: Iterator[Document],
    limit: int,
    quiet: bool,
    titles: list[str],
    row_of: Callable[[Document], list[str]],
) -> None:
    if quiet:
        for thing in islice(things, limit):
            click.echo(thing["id"])
        return
    from pente.cli import display

    display.show_rows([titles, *map(row_of, islice(things, limit))])
    if next(things, None):
        click.echo("… and older ones. Raise --limit to see them.", err=True)


def _job_row(job: Document) -> list[str]:
    result, usable = job["result"], ""
    if result and job["kind"] == "batch":
        usable = f"{result['usable']:,} of {result['total']:,}"
    elif result:
        usable = "yes" if result["usable"] else "no"
    created = _to_the_second(job["created_at"])
    return [job["id"], job["kind"], job["status"], usable, created, job["label"] or ""]


def _dataset_row(dataset: Document) -> list[str]:
    size = f"{dataset['rows']:,}", f"{len(dataset['columns']):,}"
    times = (_to_the_second(dataset[name]) for name in ("created_at", "expires_at"))
    return [dataset["id"], *size, *times, dataset["label"] or ""]


def _to_the_second(timestamp: str | None) -> str:
    return f"{timestamp[:19]}Z" if timestamp else "never"
