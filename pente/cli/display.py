"""What `pente fit` shows. Rich leaves out colour and motion when the output is not a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from pente import text
from pente.cli.flags import with_flags
from pente.client import Client, Document
from pente.text import counted, number, printable

_ITEMS_SHOWN = 20
_COEFFICIENTS_SHOWN = 3


def _console(*, stderr: bool = False) -> Console:
    """Callers' text is never read as markup. In a pipe, no line is wrapped."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 10_000
    return console


def _table(first: str, *figures: str) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column(first, overflow="fold")
    for title in figures:
        table.add_column(title, justify="right", overflow="fold")
    return table


@contextmanager
def progress_bar() -> Iterator[Callable[[Document], None]]:
    console = _console(stderr=True)
    columns = (
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}"),
    )
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("queued", total=1)

        def show(job: Document) -> None:
            progress, words = job["progress"], job["status"]
            if "total" in progress:
                words = f"{progress['succeeded'] + progress['failed']:,} of {progress['total']:,}"
            elif progress["iterations"]:
                words = (
                    f"{counted(progress['iterations'], 'step')}, loss {number(progress['loss'])}"
                )
            bar.update(task, completed=progress["fraction"], description=words)

        yield show


def show_fit(result: Document) -> None:
    console, statistics = _console(), result["statistics"]
    console.print(text.verdict(result), style="green" if result["usable"] else "red", end="\n\n")
    table = _table("", "descent", "exact", "std. error", "p")
    for term in text.terms(result):
        estimates = (number(term[name], 10) for name in ("descent", "exact"))
        tests = (number(term[name], 4) for name in ("standard_error", "p_value"))
        table.add_row(term["name"], *estimates, *tests)
    console.print(table)
    console.print(
        f"\n{counted(result['rows'], 'row')}, R² {number(statistics['r_squared'])}, "
        f"residual SD {number(statistics['residual_sd'])}"
    )
    for name, unit in result["units"].items():
        console.print(f"{printable(name)} counts {unit}.")
    for warning in result["warnings"]:
        console.print(f"Warning: {with_flags(warning['message'])}", style="yellow")


def show_batch(client: Client, job: Document, saved: Path | None) -> None:
    """The counts, then a few items: the troubled ones, and others unless all are in a file."""
    console, result = _console(), job["result"]
    console.print(
        f"{result['usable']:,} of {counted(result['total'], 'dataset')} usable, "
        f"{result['failed']:,} failed.",
        style="green" if result["usable"] == result["total"] else "red",
    )
    kinds = (False,) if saved else (False, True)
    found = chain.from_iterable(client.results(job, usable=k, limit=_ITEMS_SHOWN) for k in kinds)
    names = [printable(name) for name in result["feature_names"][:_COEFFICIENTS_SHOWN]]
    table = _table("key", "intercept", *names, "R²")
    table.add_column("notes")
    for item in islice(found, _ITEMS_SHOWN):
        figures = [None] * (len(names) + 2)
        if fitted := item["result"]:
            slopes = (fitted["coefficients"] or figures)[: len(names)]
            figures = [fitted["intercept"], *slopes, fitted["statistics"]["r_squared"]]
        notes = with_flags(text.trouble(item))
        table.add_row(printable(item["key"]), *map(number, figures), notes)
    if table.row_count:
        console.print()
        console.print(table)
    if saved:
        console.print(f"Saved to {printable(str(saved))}.")
    elif result["total"] > table.row_count:
        console.print(
            f"… and {result['total'] - table.row_count:,} more. Save all with -o FILE.csv."
        )
