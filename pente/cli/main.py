"""The command group, and how its errors are shown."""

from typing import Any

import click

from pente.cli import fit, roles
from pente.errors import PenteError
from pente.text import printable


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PenteError as error:
            raise click.ClickException(printable(str(error))) from error


@click.group(
    cls=_Group,
    commands=[roles.serve, roles.api, roles.worker, fit.fit],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="pente")
def main() -> None:
    """Fit linear least-squares models by gradient descent.

    Start with `pente serve`. Settings are PENTE_* environment variables.
    """
