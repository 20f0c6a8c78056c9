"""Options that several commands share, and the printing of a result."""

import json
from pathlib import Path
from typing import Any

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True
)
policy_argument = click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
member_option = click.option("--member", type=int, help="Which policy of a study's stack.")


def print_result(as_json: bool, result: dict[str, Any], text: str) -> None:
    click.echo(json.dumps(result) if as_json else text)
