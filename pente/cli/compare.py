"""`pente compare`: fit one table with several learning rates or methods, side by side."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from pente.cli.arguments import TABLE, check_has_target, output_format, replacing, url_option
from pente.cli.flags import FIT_OPTIONS, flags, with_flags
from pente.client import Client, Document, comparisons
from pente.errors import PenteError
from pente.text import printable


@click.command()
@click.argument("file", type=TABLE)
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Save the plot as .svg."
)
@url_option
@flags((entry for entry in FIT_OPTIONS if entry.name != "group_by"), repeatable=comparisons.VARIED)
def compare(file: Path | str, output: Path | None, url: str | None, **options: Any) -> None:
    """Compare descents on one FILE, or on a stored dataset by its ID.

    Repeat --learning-rate and --method. Each rate is tried with each method that takes one, or
    else with gradient_descent. A method that chooses its own steps runs once.

    The exit code is 0 even if a run diverges, and 1 or 2 for an error.
    """
    from pente.cli import display

    check_has_target(options)
    runs = comparisons.runs(options)
    if not 1 < len(runs) <= comparisons.MAX_RUNS:
        raise click.UsageError(
            f"Repeat --learning-rate or --method for 2 to {comparisons.MAX_RUNS} runs, "
            f"and not {len(runs)}."
        )
    if output:
        output_format(output, file, ("svg",))
    with Client(url) as client:
        jobs = _fit_all(client, file, runs)
        ids = [job["id"] for job in jobs]
        rows = [[str(place), *comparisons.cells(job)] for place, job in enumerate(jobs, 1)]
        display.show_rows([["Run", *comparisons.TITLES], *rows])
        click.echo(f"\n{comparisons.STANDARDISING}")
        for place, job in enumerate(jobs, 1):
            for warning in job["result"]["warnings"]:
                click.echo(f"Run {place}: {printable(with_flags(warning['message']))}")
        if output:
            with replacing(output, ids[0]) as saved:
                saved.write(client.plot(ids[0], compare=ids[1:], view="descents"))
            click.echo(f"Saved to {printable(str(output))}.")
        click.echo(f"{client.url}/compare?job={'&job='.join(ids)}")


@contextmanager
def _rereadable(table: Path | str) -> Iterator[Path | str]:
    """A pipe can be read only once, so every run is sent a copy of it."""
    if isinstance(table, str) or table.is_file():
        yield table
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, table.name)  # whose ending gives its kind
        with table.open("rb") as pipe, copy.open("wb") as file:
            shutil.copyfileobj(pipe, file)
        yield copy


def _fit_all(client: Client, table: Path | str, runs: list[Document]) -> list[Document]:
    """If one run is refused or fails, or the user interrupts, the others are canceled."""
    from pente.cli import display

    jobs: list[Document] = []
    try:
        with _rereadable(table) as source:
            for options in runs:
                jobs.append(client.fit_table(source, wait=False, **options))
        with display.progress_bar() as show:
            return [client.wait(job, on_progress=show) for job in jobs]
    except KeyboardInterrupt, PenteError:
        for job in jobs:
            client.cancel(job)
        raise
