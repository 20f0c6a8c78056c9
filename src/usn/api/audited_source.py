"""The record, in an audit's folder, of the source that was audited."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from usn.audit.folder import RELABELLED
from usn.demonstrations.parquet import is_demonstration_file, read_demonstrations
from usn.demonstrations.value import Demonstrations
from usn.errors import UsnError
from usn.formats.importer import Imported, import_demonstrations
from usn.formats.origin import Options, Origin, digest_of_steps, whole_path
from usn.formats.source import natural_key
from usn.formats.writing.copying import PARQUET, kind_of_name
from usn.formats.writing.recordings import Recordings
from usn.runtime.files import atomic_write
from usn.runtime.outputs import check_replaceable

SOURCE = "source.json"


class SourceRecord(BaseModel):
    """`origins` ends with what was audited. Before it comes what `usn import` made that from."""

    format_version: Literal[1]
    origins: list[Origin] = Field(min_length=1)

    def write(self, folder: Path) -> None:
        with atomic_write(folder / SOURCE) as file:
            file.write(self.model_dump_json(indent=2, exclude_defaults=True).encode())


def check_source_record(folder: Path, force: bool, sources: Sequence[Path]) -> None:
    for source in sources:
        if source.is_dir() and folder.resolve().is_relative_to(source.resolve()):
            raise UsnError(f"{folder} is inside the source folder. Write it somewhere else.")
    check_replaceable(
        folder / SOURCE, lambda _: read_source_record(folder) is not None, force, sources
    )


def read_for_audit(
    sources: Sequence[Path], options: Mapping[str, Any], folder: Path
) -> tuple[Imported, SourceRecord]:
    """The demonstrations, and the record by which `apply_audit` finds them from `folder`."""
    is_ours = len(sources) == 1 and is_demonstration_file(sources[0])
    if is_ours and Options(**options) == Options() and _keeps_task_and_order(options):
        # An import has limits on size that a recording of our own need not meet.
        imported = Imported(read_demonstrations(sources[0]), ())
    else:
        imported = import_demonstrations(sources, **options)
    read: Demonstrations = imported.demonstrations
    origins = [Origin.of(sources, options, read, folder).seen_from(folder, folder)]
    if is_ours and (original := Origin.behind(read)):
        origins.insert(0, original.seen_from(sources[0].resolve().parent, folder))
    return imported, SourceRecord(format_version=1, origins=origins)


def read_source_record(folder: Path) -> SourceRecord | None:
    if not (path := folder / SOURCE).is_file():
        return None
    try:
        return SourceRecord.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise UsnError(
            f"{path} is damaged, or a newer usn wrote it. Audit the source again, with --force."
        ) from error


def _keeps_task_and_order(options: Mapping[str, Any]) -> bool:
    return options.get("env_id") is None and options.get("sequential", True)


def find_recordings(
    folder: Path, named: list[Path], out: Path, labels: np.ndarray
) -> tuple[Recordings, list[Path]]:
    """What is to be copied to `out`, read as the audit read it; and the audit's other sources."""
    for path in named:
        if not path.exists():
            raise UsnError(f"{path} does not exist.")
    named = sorted((whole_path(path) for path in named), key=natural_key)
    if (record := read_source_record(folder)) is None:
        return _without_record(folder, named, out, labels), []
    origin, paths = _given(record, named) if named else _found(record, folder, out)
    recordings = Recordings.read(paths, origin.options)
    if digest_of_steps(recordings.demonstrations) != origin.steps:
        raise UsnError(f"{paths[0]} is not read as it was in the audit. Audit it again.")
    known = [path for o in record.origins for paths in o.candidates(folder) for path in paths]
    return recordings, known


def _given(record: SourceRecord, named: list[Path]) -> tuple[Origin, list[Path]]:
    """Several files may be named by their folder."""
    for origin in record.origins:
        inside = [named[0] / Path(path).name for path in origin.paths]
        for paths in (named, inside):
            if origin.is_at(paths):
                return origin, paths
    raise UsnError(
        f"{named[0]} is not what was audited, or has changed since. Audit it again, or give the "
        f"audited {Path(record.origins[0].paths[0]).name} as --source."
    )


def _found(record: SourceRecord, folder: Path, out: Path) -> tuple[Origin, list[Path]]:
    """The user's original, unless only the imported file has the layout that `out` names."""
    origin, audited = record.origins[0], record.origins[-1]
    is_one_table = len(origin.paths) == 1 and kind_of_name(Path(origin.paths[0])) == PARQUET
    if kind_of_name(out) == PARQUET and not is_one_table:
        origin = audited
    candidates = origin.candidates(folder)
    if paths := next(filter(origin.is_at, candidates), None):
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


def _without_record(folder: Path, named: list[Path], out: Path, labels: np.ndarray) -> Recordings:
    """Python and older releases write no record, so the steps themselves have to match."""
    audited = read_demonstrations(folder / RELABELLED)
    if not named and kind_of_name(out) == PARQUET:
        paths = [whole_path(folder / RELABELLED)]
        return Recordings(
            paths, Options(), replace(audited, actions=labels.astype(audited.actions.dtype)), None
        )
    if not named:
        raise UsnError(
            f"{folder} has no {SOURCE} to say what was audited. Name your own file with --source, "
            "or for a demonstration file, give an --out that ends in .parquet."
        )
    cure = "If it was imported with options, give `usn audit` the source and those options."
    try:
        recordings = Recordings.read(named, Options(), like=audited)
    except UsnError as error:
        raise UsnError(f"{error} {cure}") from error
    if not np.array_equal(recordings.demonstrations.observations, audited.observations):
        raise UsnError(f"{named[0]} does not have the observations that were audited. {cure}")
    return recordings
