"""The options that say how recordings are read, for every command that reads them."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from usn.errors import UsnError


def _find_own_code(_: click.Context, __: click.Parameter, path: str | None) -> str | None:
    if path:
        from usn.api.environments import use_nearby_code

        use_nearby_code()
    return path


format_option = click.option(
    "--format",
    metavar="PATH",
    callback=_find_own_code,
    help="The import path of a format of your own, such as my_module.MyFormat.",
)
_OPTIONS = [
    click.option("--env", "env_id", metavar="ID", help="The Gymnasium task that was recorded."),
    click.option(
        "--n-actions", type=int, metavar="K", help="The action count, if there is no --env."
    ),
    click.option(
        "--map",
        "mapping",
        metavar="ROLE=NAMES",
        multiple=True,
        help="The fields for a role, such as action=4, observation=x,y or "
        '"observation=*" for every other column. Roles: observation, action, reward, episode, '
        "step, terminated, truncated, done, next_observation, final_observation, episode_start, "
        "episode_end, episode_length, timestamp, demonstrator, annotator (whose label a row has), "
        "ignore. Repeatable.",
    ),
    click.option("--annotators", metavar="NAMES", help="A column of labels for each annotator."),
    click.option(
        "--action-names",
        metavar="NAMES",
        help="The source's labels in the order of their action numbers, such as left,right; "
        "or a name for each continuous channel.",
    ),
    click.option(
        "--actions",
        "--action-type",
        "actions",
        type=click.Choice(["discrete", "continuous"]),
        help="Whether whole numbers are choices or amounts, where they could be either.",
    ),
    click.option(
        "--encoding", default="utf-8", metavar="NAME", help="Of text files, such as cp1252."
    ),
    click.option(
        "--split-at-missing",
        is_flag=True,
        help="Leave out each row that lacks a value, and end the episode there.",
    ),
    format_option,
    click.option("--unordered", is_flag=True, help="The rows are samples, not consecutive steps."),
]


def import_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command gets them as `import_options`, the keywords of `import_demonstrations`."""

    @wraps(command)
    def with_options(**given: Any) -> None:
        same = ("env_id", "n_actions", "actions", "encoding", "split_at_missing", "format")
        names, annotators = given.pop("action_names"), given.pop("annotators")
        options = {key: given.pop(key) for key in same} | {
            "mapping": _parse_mapping(given.pop("mapping")),
            "action_names": None if names is None else _split(names),
            "annotators": annotators and _split(annotators),
            "sequential": not given.pop("unordered"),
        }
        command(**given, import_options=options)

    for option in reversed(_OPTIONS):
        option(with_options)
    return with_options


def _parse_mapping(assignments: tuple[str, ...]) -> dict[str, list[str]]:
    mapping: dict[str, list[str]] = {}
    for assignment in assignments:
        role, equals, names = assignment.partition("=")
        if not equals:
            raise UsnError(f"--map takes ROLE=NAMES, such as action=key; got '{assignment}'.")
        mapping.setdefault(role.strip().lower(), []).extend(filter(None, _split(names)))
    return mapping


def _split(names: str) -> list[str]:
    return [name.strip() for name in names.split(",")]
