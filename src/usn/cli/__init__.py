"""The `usn` command. Each subcommand imports what it needs only when it runs."""

import traceback
from importlib import import_module
from typing import Any

import click

from usn.errors import user_facing_cause

COMMANDS = (
    *("init", "sweep", "mlflow"),
    *("import", "audit", "apply", "train", "evaluate", "export", "benchmark"),
)


class PlainErrors(click.Command):
    """Shows bad input as one message, with no traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            cause = user_facing_cause(error)
            if cause is None and not _is_kedros_refusal(error):
                raise
            raise click.ClickException(str(cause or error)) from error


def _is_kedros_refusal(error: Exception) -> bool:
    """Kedro itself refused a flag or a catalog entry, such as an unknown pipeline or tag."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    raiser = frame.f_globals["__name__"]
    return raiser.startswith(("kedro.framework.session", "kedro.pipeline.pipeline", "kedro.io"))


class UsnCommands(PlainErrors, click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(import_module(f"usn.cli.{cmd_name}_command"), f"{cmd_name}_command")


@click.group(cls=UsnCommands)
@click.version_option(package_name="usn-imitation")
def main() -> None:
    """Imitation learning from demonstrations whose action labels are partly wrong."""


def __getattr__(name: str) -> click.Command:
    """Kedro looks for a project's own commands under these names, and nothing else needs Kedro."""
    if name not in ("cli", "run"):
        raise AttributeError(name)
    return getattr(import_module("usn.cli.kedro_run"), name)
