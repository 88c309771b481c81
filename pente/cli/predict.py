"""`pente predict`: a table in, and the same rows out with their predictions."""

import csv
import io
import sys
import tempfile
from itertools import islice
from pathlib import Path
from typing import IO, Any

import click

from pente.cli.arguments import TABLE, output_format, output_option, replacing, url_option
from pente.cli.flags import PREDICT_OPTIONS, flags
from pente.client import Client
from pente.text import counted, number, printable

_ROWS_SHOWN = 20


@click.command()
@click.argument("job")
@click.argument("file", type=TABLE)
@output_option
@url_option
@flags(PREDICT_OPTIONS)
def predict(
    job: str, file: Path | str, output: Path | None, url: str | None, **options: Any
) -> None:
    """Predict from a JOB for each row of a FILE, or of a stored dataset by its ID.

    Columns are matched by name. Without -o a terminal shows the first rows, and a pipe gets all
    as CSV.
    """
    with Client(url) as client:
        if output:
            form = output_format(output, file)
            with replacing(output, job) as saved:
                lacking = client.save_predictions(job, file, saved, form, **options)
            click.echo(f"Saved to {printable(str(output))}.")
        elif sys.stdout.isatty():
            with tempfile.TemporaryFile() as saved:
                lacking = client.save_predictions(job, file, saved, **options)
                _show_first(saved)
        else:
            lacking = client.save_predictions(job, file, sys.stdout.buffer, **options)
    if lacking:
        click.echo(
            f"No prediction for {counted(lacking, 'row')}: see the column `error`.", err=True
        )


def _show_first(saved: IO[bytes]) -> None:
    from pente.cli import display

    saved.seek(0)
    csv.field_size_limit(2**31 - 1)
    with io.TextIOWrapper(saved, "utf-8", newline="") as lines:
        names, *rows = islice(csv.reader(lines), _ROWS_SHOWN + 2)
    first, texts = names.index("prediction"), ("extrapolated", "error")
    for row in rows:
        for place in range(first, len(names)):
            if row[place] and names[place] not in texts:
                row[place] = number(float(row[place]))
    display.show_rows([names, *rows[:_ROWS_SHOWN]])
    if len(rows) > _ROWS_SHOWN:
        click.echo("… and more. Save all with -o FILE.csv.")
