"""What the commands share: the server, a table to read, and a file to write."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import click

from pente.client import DEFAULT_URL
from pente.client.sources import dataset_id
from pente.errors import PenteError
from pente.media import RESULT_TYPES


class _FileOrDataset(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return dataset_id(value) or super().convert(value, param, ctx)


TABLE = _FileOrDataset(exists=True, dir_okay=False, path_type=Path)
url_option = click.option("--url", help=f"The server.  [default: PENTE_URL, or {DEFAULT_URL}]")
output_option = click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save the answer as .csv, .parquet, .jsonl or .json.",
)


def check_has_target(options: dict[str, Any]) -> None:
    if options["y"] is None and options["formula"] is None:
        raise click.UsageError("Give a formula with -f, or the column to predict with -y.")


def output_format(output: Path, table: Path | str, forms: Collection[str] = RESULT_TYPES) -> str:
    """Refuses now what would otherwise fail, or do harm, after the work is done."""
    if (form := output.suffix[1:].lower()) not in forms:
        raise PenteError(f"The output's name must end in .{', .'.join(forms)}.")
    if isinstance(table, Path) and output.exists() and output.samefile(table):
        raise PenteError("The output would overwrite the input. Choose another name.")
    if not os.access(output.parent, os.W_OK):
        raise PenteError(f"The folder {output.parent} does not exist or cannot be written.")
    return form


@contextmanager
def replacing(output: Path, job_id: str) -> Iterator[IO[bytes]]:
    """An earlier file of this name is replaced only by a whole new one, with its permissions."""
    partial = output.with_name(f".{output.name}.{os.getpid()}")
    try:
        earlier = output.stat().st_mode & 0o777 if output.exists() else None
        mode = 0o666 if earlier is None else earlier
        with open(partial, "wb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
            if earlier is not None:
                partial.chmod(earlier)  # of which the umask may have taken some away
            yield file
        partial.replace(output)
    except OSError as error:
        detail = f"Cannot write {output}: {error.strerror}. The job is {job_id}."
        raise PenteError(detail) from error
    finally:
        partial.unlink(missing_ok=True)
