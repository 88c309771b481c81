"""`pente fit`: submit a file, follow the job, and print or save what it found."""

import os
import sys
from pathlib import Path
from typing import Any

import click
import orjson

from pente.client import DEFAULT_URL, Client, Document
from pente.errors import PenteError
from pente.media import RESULT_TYPES
from pente.options import METHODS

_NOT_USABLE, _INTERRUPTED = 3, 130


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("-x", multiple=True, metavar="COL", help="A feature; '*' is every other column.")
@click.option("-y", required=True, metavar="COL", help="The column to predict.")
@click.option("--group-by", multiple=True, metavar="COL", help="Fit each group on its own.")
@click.option("--weights", metavar="COL", help="A column of weights.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save the results as .csv, .parquet, .jsonl or .json.",
)
@click.option("--url", help=f"The server.  [default: PENTE_URL, or {DEFAULT_URL}]")
@click.option("--method", type=click.Choice(METHODS))
@click.option("--learning-rate", type=float)
@click.option("--momentum", type=float)
@click.option("--standardize/--no-standardize", default=None)
@click.option("--max-iterations", type=float, metavar="INTEGER")
@click.option("--tolerance", type=float)
@click.option("--time-limit", type=float, metavar="SECONDS")
@click.option("--initial-coefficients", type=float, multiple=True)
@click.option("--initial-intercept", type=float)
@click.option("--fit-intercept/--no-fit-intercept", default=None)
@click.option("--l2", type=float, help="The ridge penalty.")
@click.option("--degree", type=int, help="Fit powers 1 to this of each feature.")
@click.option("--missing", type=click.Choice(["drop", "reject"]))
@click.option("--confidence", type=float)
@click.option("--label", help="Your own text, shown with the job.")
@click.option("--delimiter")
@click.option("--decimal", help="The decimal mark.")
@click.option("--thousands", help="The mark between thousands.")
@click.option("--date-format", help="Such as %d/%m/%Y.")
@click.option("--skip-rows", type=int)
@click.option("--max-rows", type=int, help="How many rows of data the table has.")
@click.option("--sheet", help="A workbook's sheet, by name or number.")
@click.option("--missing-values", multiple=True, help="Another spelling of a missing value.")
@click.option("--header/--no-header", default=None, help="Without one, columns are 1, 2, ...")
@click.option("--charset", help="If not UTF-8.")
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
