"""`pente fit`: submit a table, follow the job, and print or save what it found."""

import sys
from pathlib import Path
from typing import Any

import click
import orjson

from pente.cli.arguments import (
    TABLE,
    check_has_target,
    output_format,
    output_option,
    replacing,
    url_option,
)
from pente.cli.flags import FIT_OPTIONS, flags, with_flags
from pente.client import Client, Document
from pente.client.comparisons import VARIED
from pente.text import printable

_NOT_USABLE = 3


@click.command()
@click.argument("file", type=TABLE)
@output_option
@url_option
@flags(FIT_OPTIONS, repeatable=VARIED)
def fit(file: Path | str, output: Path | None, url: str | None, **options: Any) -> None:
    """Fit a CSV, TSV, Parquet or xlsx FILE, or a stored dataset by its ID.

    Give a formula with -f, or columns with -y and -x. Repeat -x and --group-by for several
    columns. An API key is read from PENTE_API_KEY.

    The exit code is 0 if every fit is usable, 3 if any is not, and 1 or 2 for an error.
    """
    from pente.cli import display

    check_has_target(options)
    for name in VARIED:
        if len(options[name]) > 1:
            raise click.UsageError(with_flags(f"A fit has one `{name}`. Use `pente compare`."))
        options[name] = next(iter(options[name]), None)
    form = output and output_format(output, file)
    with Client(url) as client:
        job = _run(client, file, options)
        is_batch, result = job["kind"] == "batch", job["result"]
        is_piped = is_batch and not output and not sys.stdout.isatty()
        if output and form:
            with replacing(output, job["id"]) as saved:
                saved.write(_results(client, job, form))
        if is_piped:
            sys.stdout.buffer.write(client.download(job, "csv"))
        elif is_batch:
            display.show_batch(client, job, is_saved=output is not None)
        else:
            display.show_fit(job)
    if output:
        click.echo(f"Saved to {printable(str(output))}.")
    click.echo(f"Job {job['id']}", err=is_piped)
    if result["usable"] != (result["total"] if is_batch else True):
        sys.exit(_NOT_USABLE)


def _run(client: Client, table: Path | str, options: Document) -> Document:
    from pente.cli import display

    job = None
    try:
        job = client.fit_table(table, wait=False, **options)
        with display.progress_bar() as show:
            return client.wait(job, on_progress=show)
    except KeyboardInterrupt:
        if job:
            click.echo(f"Job {job['id']}: {client.cancel(job)['status']}.", err=True)
        raise


def _results(client: Client, job: Document, form: str) -> bytes:
    if form != "json":
        return client.download(job, form)
    items = {"items": list(client.results(job))} if job["kind"] == "batch" else {}
    return orjson.dumps(job | items, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
