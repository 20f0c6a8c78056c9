"""`usn import`: convert recordings to the demonstration format."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from usn.cli.import_options import import_options
from usn.cli.options import notes_to_check
from usn.errors import UsnError


@click.command("import")
@click.argument("sources", metavar="SOURCE...", nargs=-1, type=click.Path(path_type=Path))
@click.argument("out", metavar="OUT.parquet", type=click.Path(path_type=Path))
@import_options
@click.option("--force", is_flag=True, help="Replace a file that this command did not write.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
def import_command(
    sources: tuple[Path, ...], out: Path, import_options: dict[str, Any], force: bool, as_json: bool
) -> None:
    """Convert recordings to a demonstration file.

    A SOURCE is a table (CSV or other delimited text, .xlsx, Parquet, JSON), a .npz, .npy or HDF5
    file, a Zarr store, or a folder: of such files, or saved by LeRobot, Minari, imitation or RLlib.
    """
    from usn.data.origin import ORIGIN_KEY
    from usn.data.parquet import is_demonstration_file
    from usn.demonstrations import import_demonstrations, write_demonstrations
    from usn.demonstrations.overwriting import check_output
    from usn.formats.source import count

    if not sources:
        raise click.UsageError(f"Name the output last, as in: usn import {out} demos.parquet")
    check_output(out, sources, force)
    imported = import_demonstrations(sources, **import_options)
    demonstrations = imported.demonstrations
    if not any(map(is_demonstration_file, sources)):
        origin = demonstrations.origins[-1].kept_in(out.parent, may_be_shared=True)
        record = {ORIGIN_KEY: origin.model_dump(mode="json", exclude_defaults=True)}
        demonstrations = replace(demonstrations, provenance={**demonstrations.provenance, **record})
    try:
        write_demonstrations(demonstrations, out)
    except OSError as error:
        raise UsnError(f"cannot write {out}: {error.strerror}. Choose another path.") from error

    if as_json:
        summary = {
            "steps": len(demonstrations),
            "episodes": demonstrations.n_episodes,
            "n_actions": demonstrations.n_actions,
            "continuous": demonstrations.is_continuous,
            "action_names": demonstrations.action_names or demonstrations.action_space.names,
            "observation_shape": demonstrations.observation_shape,
            "notes": imported.notes,
            "output": str(out),
        }
        click.echo(json.dumps(summary))
        return
    noun = "action channel" if demonstrations.is_continuous else "action"
    click.echo(
        f"Wrote {out}: {count(len(demonstrations), 'step')}, "
        f"{count(demonstrations.n_episodes, 'episode')}, {count(demonstrations.n_actions, noun)}."
    )
    for line in notes_to_check(imported.notes):
        click.echo(line)
