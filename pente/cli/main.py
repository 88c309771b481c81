"""The command group, and how its errors are shown."""

from importlib import metadata
from typing import Any

import click

from pente.cli import compare, fit, keeping, predict, upload
from pente.cli.flags import with_flags
from pente.errors import ApiError, JobError, PenteError
from pente.text import printable

# `serve`, `api` and `worker` are found here, so that the client can be installed without them.
_SERVER_COMMANDS = "pente.commands"
# The limits that a stored dataset does not have.
_REQUEST_LIMITS = ("PENTE_MAX_BODY_BYTES", "PENTE_MAX_VALUES", "PENTE_MAX_PREDICTIONS")
_INTERRUPTED = 130


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *metadata.entry_points(group=_SERVER_COMMANDS).names})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.commands:
            for entry_point in metadata.entry_points(group=_SERVER_COMMANDS):
                self.add_command(entry_point.load(), entry_point.name)
        return self.commands.get(cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)
        except ApiError as refusal:
            message = printable(with_flags(refusal.detail))
            is_too_long = refusal.status == 413 and any(name in message for name in _REQUEST_LIMITS)
            if is_too_long and ctx.invoked_subcommand != "upload":
                message += " Store the file with `pente upload`, and give its ID instead."
            raise click.ClickException(message) from refusal
        except JobError as failure:
            raise click.ClickException(printable(with_flags(str(failure)))) from failure
        except PenteError as error:
            raise click.ClickException(printable(str(error))) from error


def _print_version(ctx: click.Context, _option: click.Parameter, is_asked: bool) -> None:
    if is_asked:
        installed = [*metadata.distributions(name="pente")] or [
            metadata.distribution("pente-client")
        ]
        click.echo(f"pente, version {installed[0].version}")
        ctx.exit()


@click.group(
    cls=_Group,
    commands=[
        fit.fit,
        compare.compare,
        predict.predict,
        upload.upload,
        keeping.jobs,
        keeping.datasets,
        keeping.delete,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_version,
    help="Show the version and exit.",
)
def main() -> None:
    """Fit linear least-squares models by gradient descent.

    Start with `pente serve`, which the full install has. Settings are PENTE_* environment
    variables.
    """
