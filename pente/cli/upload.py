"""`pente upload`: store a file as a dataset, or add its rows to one."""

from pathlib import Path
from typing import Any

import click

from pente.cli.arguments import url_option
from pente.cli.flags import FILE_OPTIONS, flags
from pente.client import Client
from pente.text import counted


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--append", metavar="DATASET", help="Add the rows to this dataset.")
@click.option("--label", help="Your own text, by which to find the dataset.")
@click.option(
    "--ttl", type=int, metavar="SECONDS", help="How long to keep it; 0 is until it is deleted."
)
@url_option
@flags(FILE_OPTIONS)
def upload(file: Path, append: str | None, url: str | None, **options: Any) -> None:
    """Store a FILE as a dataset, and print its ID, which then serves for a FILE."""
    from pente.cli import display

    with Client(url) as client, display.upload_bar() as show:
        if append:
            dataset = client.append(append, file, show, **options)
        else:
            dataset = client.upload(file, show, **options)
    size = f"{counted(dataset['rows'], 'row')} and {counted(len(dataset['columns']), 'column')}"
    kept = f"until {dataset['expires_at'] or 'it is deleted'}"
    click.echo(f"The dataset has {size}, and is kept {kept}.", err=True)
    click.echo(dataset["id"])
