"""Options that several commands share, and the printing of a result."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True
)
policy_argument = click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
member_option = click.option("--member", type=int, help="Which policy of a study's stack.")
encoder_option = click.option(
    "--encoder",
    metavar="PATH",
    help="The import path of the policy's network, if that is your own and the project's "
    "settings do not name it.",
)
force_option = click.option(
    "--force", is_flag=True, help="Replace a file that this command did not write."
)
MOST_ACTIONS_LISTED = 20


def _count_workers(ctx: click.Context, flag: click.Parameter, value: str | None) -> int | None:
    if value == "auto":
        from usn.runtime.cluster import workers_that_fit

        return workers_that_fit()
    return click.IntRange(min=1)(value, flag, ctx)


workers_option = click.option(
    "--workers",
    callback=_count_workers,
    metavar="N|auto",
    help="Start this many local Dask workers, or one for each core.",
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Join a running Dask scheduler."
)


def describe_accuracy(scores: dict[str, Any]) -> str:
    support = scores["support"]
    commonest = set(sorted(support, key=support.get, reverse=True)[:MOST_ACTIONS_LISTED])
    width = max(map(len, commonest))
    lines = [
        f"Accuracy on {scores['steps']:,} steps of {scores['episodes']:,} episode(s): "
        f"{scores['accuracy']:.3f}. Recall by action:",
        *(
            f"  {name:{width}}  {recall:.3f} of {support[name]:,}"
            for name, recall in scores["recall"].items()
            if name in commonest
        ),
    ]
    if rarer := len(support) - len(commonest):
        lines.append(f"  and {rarer} rarer ones, which --json lists")
    return "\n".join(lines)


def print_result(as_json: bool, result: dict[str, Any], text: str) -> None:
    click.echo(json.dumps(result) if as_json else text)


def notes_to_check(notes: Sequence[str]) -> list[str]:
    """An import's guesses and warnings, under a heading."""
    from usn.formats.source import Routine

    lines = [f"  {note}" for note in notes if not isinstance(note, Routine)]
    return ["Check how it was read:", *lines] if lines else []
