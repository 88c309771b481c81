"""`pente jobs`: list the caller's jobs."""

from itertools import islice

import click

from pente.cli.arguments import url_option
from pente.client import Client, Document


@click.command()
@click.option("--status", help="Only queued, running, succeeded, failed or canceled jobs.")
@click.option("--label", help="Only jobs with this whole label.")
@click.option("--limit", type=click.IntRange(1), default=20, help="The most jobs to list.")
@click.option("-q", "--quiet", is_flag=True, help="Print only their IDs.")
@url_option
def jobs(status: str | None, label: str | None, limit: int, quiet: bool, url: str | None) -> None:
    """List your jobs, newest first."""
    from pente.cli import display

    with Client(url) as client:
        found = list(islice(client.jobs(status, label), limit + 1))
    if quiet:
        for job in found[:limit]:
            click.echo(job["id"])
        return
    titles = ["job", "kind", "status", "usable", "created", "label"]
    display.show_rows([titles, *map(_row, found[:limit])])
    if len(found) > limit:
        click.echo("… and older ones. Raise --limit to see them.", err=True)


def _row(job: Document) -> list[str]:
    result, usable = job["result"], ""
    if result and job["kind"] == "batch":
        usable = f"{result['usable']:,} of {result['total']:,}"
    elif result:
        usable = "yes" if result["usable"] else "no"
    created = f"{job['created_at'][:19]}Z"
    return [job["id"], job["kind"], job["status"], usable, created, job["label"] or ""]
