"""Finding the source that was audited, and reading it again."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from usn.data.origin import Options, Origin, whole_path
from usn.data.parquet import read_demonstrations
from usn.errors import UsnError
from usn.formats.files import digest_of_contents
from usn.formats.source import natural_key
from usn.repair.audit_folder import RELABELLED, SOURCE, read_origins, with_every_row
from usn.repair.outputs import PARQUET, kind_of_name
from usn.repair.proposals import Proposals
from usn.repair.recordings import Recordings


def find_recordings(
    proposals: Proposals, named: list[Path], out: Path, format: str | None
) -> tuple[Recordings, list[Path]]:
    """What is to be copied to `out`, read as the audit read it; and the audit's other sources."""
    folder = proposals.folder
    for path in named:
        if not path.exists():
            raise UsnError(f"{path} does not exist.")
    named, origins = sorted(map(whole_path, named), key=natural_key), read_origins(folder)
    if not origins or not origins[-1].paths:
        options = origins[-1].options if origins else Options()
        return _by_its_steps(proposals, named, out, _with_format(options, format)), []
    origin, paths = _given(origins, named) if named else _found(origins, folder, out)
    recordings = Recordings.read(paths, _with_format(origin.options, format))
    if recordings.demonstrations.steps_digest() != origin.steps:
        raise UsnError(f"{paths[0]} is not read as it was in the audit. Audit it again.")
    return recordings, [path for o in origins for paths in o.candidates(folder) for path in paths]


def _with_format(options: Options, format: str | None) -> Options:
    if options.format and not format:
        raise UsnError(
            f"the source was read by {options.format}, and a file may not choose code. If you "
            f"trust that, give --format {options.format}."
        )
    return options.model_copy(update={"format": format})


def _is_at(origin: Origin, paths: Sequence[Path]) -> bool:
    if len(paths) != len(origin.paths) or not all(p.is_file() or p.is_dir() for p in paths):
        return False
    return sorted(map(digest_of_contents, paths)) == sorted(origin.digests)


def _given(origins: list[Origin], named: list[Path]) -> tuple[Origin, list[Path]]:
    """Several files may be named by their folder."""
    for origin in origins:
        inside = [named[0] / Path(path).name for path in origin.paths]
        for paths in (named, inside):
            if _is_at(origin, paths):
                return origin, paths
    raise UsnError(
        f"{named[0]} is not what was audited, or has changed since. Audit it again, or give the "
        f"audited {Path(origins[0].paths[0]).name} as --source."
    )


def _found(origins: list[Origin], folder: Path, out: Path) -> tuple[Origin, list[Path]]:
    """The user's original, unless only the imported file has the layout that `out` names."""
    origin, audited = origins[0], origins[-1]
    is_one_table = len(origin.paths) == 1 and kind_of_name(Path(origin.paths[0])) == PARQUET
    if kind_of_name(out) == PARQUET and not is_one_table:
        origin = audited
    candidates = origin.candidates(folder)
    if paths := next((own for own in candidates if _is_at(origin, own)), None):
        return origin, paths
    present = [paths for paths in candidates if all(path.exists() for path in paths)]
    if present:
        title = f"{present[0][0]}{' or a file audited with it' * (len(origin.paths) > 1)}"
        problem = (
            f"{title} has changed since it was read, so the fixes may not fit. Audit it again."
        )
    else:
        absent = next(path for path in candidates[0] if not path.exists())
        problem = f"{absent} is no longer there. Say where it is with --source."
    if origin is not audited:
        problem += (
            f" For a copy of the imported file instead, give --source "
            f"{audited.candidates(folder)[0][0]} and an --out that ends in .parquet."
        )
    raise UsnError(problem)


def _by_its_steps(
    proposals: Proposals, named: list[Path], out: Path, options: Options
) -> Recordings:
    """The audit names no file, so the steps themselves have to match."""
    audited = read_demonstrations(path := with_every_row(folder := proposals.folder))
    if not named and kind_of_name(out) == PARQUET:
        if path.name != RELABELLED:
            raise UsnError(
                "the recordings lack values, so the audit cannot stand in for them. "
                "Give the source."
            )
        paths = [whole_path(folder / RELABELLED)]
        recorded = replace(
            audited, actions=proposals.column("action").astype(audited.actions.dtype)
        )
        return Recordings(paths, Options(), recorded)
    if not named:
        raise UsnError(
            f"{folder} names no file in a {SOURCE}. Name your own with --source, or in Python give "
            "the DataFrame as `source`. An --out that ends in .parquet is a demonstration file."
        )
    cure = "If it was imported with options, give `usn audit` the source and those options."
    try:
        recordings = Recordings.read(named, options, like=audited)
    except UsnError as error:
        raise UsnError(f"{error} {cure}") from error
    if not np.array_equal(recordings.demonstrations.observations, audited.observations):
        raise UsnError(f"{named[0]} does not have the observations that were audited. {cure}")
    return recordings
