"""`usn import`: convert recordings to the demonstration format."""

import json
from pathlib import Path

import click

from usn.errors import UsnError


@click.command("import")
@click.argument("source", type=click.Path(path_type=Path))
@click.argument("out", metavar="OUT.parquet", type=click.Path(path_type=Path, dir_okay=False))
@click.option("--env", "env_id", metavar="ID", help="The Gymnasium task that was recorded.")
@click.option("--n-actions", type=int, metavar="K", help="The action count, if there is no --env.")
@click.option(
    "--map",
    "assignments",
    metavar="ROLE=NAMES",
    multiple=True,
    help="The source's fields for a role, such as observation=x,y or action=4. Roles: "
    "observation, action, reward, episode, step, terminated, truncated, done, next_observation, "
    "final_observation, episode_start, episode_end, episode_length. Repeatable.",
)
@click.option(
    "--action-names",
    metavar="NAMES",
    help="The source's labels in the order of their action numbers, such as left,right.",
)
@click.option("--unordered", is_flag=True, help="The rows are samples, not consecutive steps.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
def import_command(
    source: Path,
    out: Path,
    env_id: str | None,
    n_actions: int | None,
    assignments: tuple[str, ...],
    action_names: str | None,
    unordered: bool,
    as_json: bool,
) -> None:
    """Convert recordings to a demonstration file.

    SOURCE is a table (CSV or other delimited text, Parquet, JSON lines), a .npz, .npy or HDF5
    file, or a folder saved by Minari, imitation or RLlib.
    """
    from usn.demonstrations import import_demonstrations, write_demonstrations

    _refuse_to_overwrite(source, out)
    imported = import_demonstrations(
        source,
        env_id=env_id,
        n_actions=n_actions,
        mapping=_parse_mapping(assignments),
        action_names=None if action_names is None else _split(action_names),
        sequential=not unordered,
    )
    demonstrations = imported.demonstrations
    try:
        write_demonstrations(demonstrations, out)
    except OSError as error:
        raise UsnError(f"cannot write {out}: {error.strerror}. Choose another path.") from error

    if as_json:
        summary = {
            "steps": len(demonstrations),
            "episodes": demonstrations.n_episodes,
            "n_actions": demonstrations.n_actions,
            "action_names": demonstrations.action_names,
            "observation_shape": demonstrations.observation_shape,
            "notes": imported.notes,
            "output": str(out),
        }
        click.echo(json.dumps(summary))
        return
    for note in imported.notes:
        click.echo(note)
    click.echo(
        f"Wrote {out}: {len(demonstrations):,} steps, {demonstrations.n_episodes:,} episodes, "
        f"{demonstrations.n_actions} actions."
    )


def _refuse_to_overwrite(source: Path, out: Path) -> None:
    if source.is_dir() and out.resolve().is_relative_to(source.resolve()):
        raise UsnError(f"{out} is inside the source folder. Write it somewhere else.")
    if source.exists() and out.exists() and out.samefile(source):
        raise UsnError(f"{out} is the source, which would be overwritten. Choose another name.")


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
