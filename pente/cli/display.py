"""What the commands show. Rich leaves out colour and motion when not on a terminal."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice

from rich.console import Console
from rich.progress import (
    BarColumn,
    DownloadColumn,
    Progress,
    ProgressColumn,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
    TransferSpeedColumn,
)
from rich.table import Table

from pente import text
from pente.cli.flags import with_flags
from pente.client import Client, Document
from pente.text import counted, number, printable

_ITEMS_SHOWN = 20
_COEFFICIENTS_SHOWN = 3
_NAMES_SHOWN = 8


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


def _bar(*more: ProgressColumn) -> Progress:
    console, words = _console(stderr=True), TextColumn("{task.description}")
    columns = (BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), *more, words)
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


@contextmanager
def progress_bar() -> Iterator[Callable[[Document], None]]:
    with _bar() as bar:
        task = bar.add_task("queued", total=1)

        def show(job: Document) -> None:
            progress, words = job["progress"], job["status"]
            if "total" in progress:
                words = f"{progress['succeeded'] + progress['failed']:,} of {progress['total']:,}"
            elif progress["iterations"]:
                words = (
                    f"{counted(progress['iterations'], 'step')}, loss {number(progress['loss'])}"
                )
            bar.update(task, completed=progress["fraction"], description=f"{words} ({job['id']})")

        yield show


@contextmanager
def upload_bar() -> Iterator[Callable[[int, int], None]]:
    with _bar(DownloadColumn(), TransferSpeedColumn()) as bar:
        task = bar.add_task("", total=None)

        def show(sent: int, total: int) -> None:
            bar.update(task, completed=sent, total=total, description="storing" * (sent == total))

        yield show


def show_fit(job: Document) -> None:
    console, result = _console(), job["result"]
    statistics = result["statistics"]
    console.print(text.verdict(result), style="green" if result["usable"] else "red", end="\n\n")
    terms = text.terms(result)
    is_tested = any(term["standard_error"] is not None for term in terms)
    table = _table("", "descent", "exact", *("std. error", "p") * is_tested)
    for term in terms:
        estimates = (number(term[name], 10) for name in ("descent", "exact"))
        tests = (number(term[name], 4) for name in ("standard_error", "p_value") * is_tested)
        table.add_row(term["name"], *estimates, *tests)
    console.print(table)
    errors = f"the {statistics['standard_errors']} standard errors above"
    console.print(
        f"\n{counted(result['rows'], 'row')}. The exact fit has "
        f"R² {number(statistics['r_squared'])}, residual SD {number(statistics['residual_sd'])} "
        f"and {errors if is_tested else 'no standard errors'}."
    )
    for sentence in _on_the_objective(result, job["options"]):
        console.print(printable(sentence))
    if held := result["holdout"]:
        console.print(
            f"On {counted(held['rows'], 'held-out row')} it has RMSE {number(held['rmse'])}, "
            f"MAE {number(held['mae'])} and R² {number(held['r_squared'])}, and its prediction "
            f"intervals cover {number(held['coverage'], 3)} of them."
        )
    if undetermined := result["exact"]["undetermined"]:
        console.print(f"The data does not determine {printable(', '.join(undetermined))}.")
    for name, level in (result.get("baselines") or {}).items():
        console.print(printable(f"The baseline of {name} is {level}."))
    for name, unit in result["units"].items():
        console.print(f"{printable(name)} counts {unit}.")
    for warning in result["warnings"]:
        console.print(f"Warning: {printable(with_flags(warning['message']))}", style="yellow")


def _on_the_objective(result: Document, options: Document) -> Iterator[str]:
    """What a penalty, bounds or Huber's objective did to the fit."""
    penalty, statistics = result["penalty"], result["statistics"]
    for name in ("l1", "l2"):
        if options[name]:
            units = " in units of each feature's SD" * (penalty["units"] == "sd")
            origin = f", chosen by {options['folds']}-fold cross-validation"
            origin *= options[name] == "auto"
            yield f"The penalty {name} is {number(penalty[name])}{units}{origin}."
    if options["bounds"]:
        yield f"At a bound: {', '.join(result['at_bounds']) or 'no coefficient'}."
    if options["objective"] == "huber":
        yield (
            f"Huber's scale is {number(statistics['scale'])}, with "
            f"{counted(statistics['outliers'], 'outlier')} beyond "
            f"{number(options['huber_threshold'])} times that."
        )


def show_batch(client: Client, job: Document, is_saved: bool) -> None:
    """The counts, then a few items: the troubled ones, and others unless all are in a file."""
    console, result = _console(), job["result"]
    console.print(
        f"{result['usable']:,} of {counted(result['total'], 'dataset')} usable, "
        f"{result['failed']:,} failed.",
        style="green" if result["usable"] == result["total"] else "red",
    )
    kinds = (False,) if is_saved else (False, True)
    found = chain.from_iterable(client.results(job, usable=k, limit=_ITEMS_SHOWN) for k in kinds)
    names = result["feature_names"]
    table = _items(islice(found, _ITEMS_SHOWN), names[:_COEFFICIENTS_SHOWN], job["options"])
    if table.row_count:
        console.print("\nThe exact fits:")
        console.print(table)
    hidden = names[_COEFFICIENTS_SHOWN:] if table.row_count else []
    if hidden:
        listing = printable(", ".join(hidden[:_NAMES_SHOWN])) + ", …" * (len(hidden) > _NAMES_SHOWN)
        console.print(f"Left out here: {counted(len(hidden), 'coefficient')} ({listing}).")
    others = result["total"] - (result["usable"] if is_saved else 0) - table.row_count
    if others:
        console.print(f"… and {others:,} more{' that are not usable' * is_saved}.")
    if not is_saved and (hidden or others):
        console.print("Save all with -o FILE.csv.")


def _items(items: Iterable[Document], names: list[str], options: Document) -> Table:
    # By title, the section and the name of each other figure that these options make of interest.
    others = {"R²": ("statistics", "r_squared")}
    others |= {name: ("penalty", name) for name in ("l1", "l2") if options[name] == "auto"}
    if options["objective"] == "huber":
        others |= {name: ("statistics", name) for name in ("scale", "outliers")}
    if options["holdout"]:
        others["held-out RMSE"] = ("holdout", "rmse")
    titles = ["intercept", *map(printable, names), *others]
    table = _table("key", *titles)
    table.add_column("notes")
    for item in items:
        figures, notes = [None] * len(titles), [with_flags(text.trouble(item))]
        if fitted := item["result"]:
            exact = fitted["exact"]
            slopes = dict(zip(fitted["feature_names"], exact["coefficients"], strict=True))
            figures = [exact["intercept"], *map(slopes.get, names)]
            figures += [fitted[section][name] for section, name in others.values()]
            listed = {"undetermined": exact["undetermined"], "at a bound": fitted["at_bounds"]}
            notes += [f"({how}: {', '.join(which)})" for how, which in listed.items() if which]
        table.add_row(
            printable(item["key"]), *map(number, figures), printable(" ".join(notes).strip())
        )
    return table


def show_rows(rows: list[list[str]]) -> None:
    """A header, then rows of text."""
    table = Table(box=None, pad_edge=False)
    for title in rows[0]:
        table.add_column(printable(title), overflow="fold")
    for row in rows[1:]:
        table.add_row(*map(printable, row))
    _console().print(table)
