"""`pente fit`: submit a file, follow the job, and print or save what it found."""

import os
import sys
from pathlib import Path
from typing import Any

import click
import orjson

from pente.cli.flags import FIT_OPTIONS, flags, with_flags
from pente.client import DEFAULT_URL, Client, Document
from pente.errors import ApiError, PenteError
from pente.media import RESULT_TYPES

_NOT_USABLE, _INTERRUPTED = 3, 130


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save the results as .csv, .parquet, .jsonl or .json.",
)
@click.option("--url", help=f"The server.  [default: PENTE_URL, or {DEFAULT_URL}]")
@flags(FIT_OPTIONS, required=("y",))
def fit(file: Path, output: Path | None, url: str | None, **options: Any) -> None:
    """Fit a CSV, TSV, Parquet or xlsx FILE on a running server.

    Repeat -x and --group-by for several columns. An API key is read from PENTE_API_KEY.

    The exit code is 0 if every fit is usable, 3 if any is not, and 1 or 2 for an error.
    """
    from pente.cli import display

    if output:
        _check_output(output, file)
    with Client(url) as client:
        job = None
        try:
            job = client.fit_file(file, wait=False, **options)
            with display.progress_bar() as show:
                job = client.wait(job, on_progress=show)
        except ApiError as refusal:
            raise PenteError(with_flags(refusal.detail)) from refusal
        except KeyboardInterrupt:
            if job:
                click.echo(f"Job {job['id']}: {client.cancel(job)['status']}.", err=True)
            sys.exit(_INTERRUPTED)
        is_batch, result = job["kind"] == "batch", job["result"]
        if output:
            _save(client, job, output)
        if not is_batch:
            display.show_fit(result)
        elif output or sys.stdout.isatty():
            display.show_batch(client, job, output)
        else:
            sys.stdout.buffer.write(client.download(job, "csv"))
    if result["usable"] != (result["total"] if is_batch else True):
        sys.exit(_NOT_USABLE)


def _check_output(output: Path, file: Path) -> None:
    """Refuse now what would otherwise fail, or do harm, after the work is done."""
    if output.suffix[1:].lower() not in RESULT_TYPES:
        raise PenteError(f"The output's name must end in .{', .'.join(RESULT_TYPES)}.")
    if output.exists() and output.samefile(file):
        raise PenteError("The output would overwrite the input. Choose another name.")
    if not os.access(output.parent, os.W_OK):
        raise PenteError(f"The folder {output.parent} does not exist or cannot be written.")


def _save(client: Client, job: Document, output: Path) -> None:
    form = output.suffix[1:].lower()
    if form == "json":
        items = {"items": list(client.results(job))} if job["kind"] == "batch" else {}
        body = orjson.dumps(job | items, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    else:
        body = client.download(job, form)
    # An earlier file of this name is replaced only by a whole new one.
    partial = output.with_name(f".{output.name}.{os.getpid()}")
    try:
        partial.write_bytes(body)
        partial.replace(output)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise PenteError(
            f"Cannot write {output}: {error.strerror}. The job is {job['id']}."
        ) from error
