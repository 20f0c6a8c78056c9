"""The user's own data, in its own layout, with an audit's fixes."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from usn.api.audited_source import SOURCE, find_recordings
from usn.api.change_record import DROPPED, TRIMMED, is_change_record, list_changes
from usn.api.repaired_labels import NO_FAULT, Proposals
from usn.audit.folder import RELABELLED, RESULTS
from usn.errors import UsnError
from usn.formats.decisions import Decisions, read_decisions
from usn.formats.origin import digest_of_contents
from usn.formats.source import count, quote
from usn.formats.writing.copying import kind_of_name, names_in_copy, write_copy
from usn.formats.writing.edit import Unwritable
from usn.formats.writing.recordings import Recordings
from usn.formats.writing.videos import is_video
from usn.runtime.csv_tables import write_table
from usn.runtime.files import PathLike
from usn.runtime.outputs import check_replaceable

# The copy can carry no mark of ours, so the audit's folder keeps a digest of each one.
COPIES = ".copies"


@dataclass(frozen=True, eq=False)
class Applied:
    """`changes`, saved as `record`, has a row for each changed value and each thing left out."""

    sources: tuple[Path, ...]
    output: Path
    record: Path
    changes: pd.DataFrame
    steps: int
    notes: tuple[str, ...]

    def summary(self) -> dict[str, Any]:
        """The totals, ready for JSON."""
        by_step = self.changes.drop_duplicates(["episode", "step", "kind"])
        kinds = by_step["kind"].value_counts().to_dict()
        n_dropped, n_trimmed = kinds.pop(DROPPED, 0), kinds.pop(TRIMMED, 0)
        return {
            "steps": self.steps,
            "changed": len(by_step.drop_duplicates(["episode", "step"])) - n_dropped - n_trimmed,
            "changed_by_kind": kinds,
            "dropped_episodes": n_dropped,
            "trimmed_steps": n_trimmed,
            "notes": list(self.notes),
            "sources": list(map(str, self.sources)),
            "output": str(self.output),
            "record": str(self.record),
        }


def apply_audit(
    folder: PathLike,
    out: PathLike,
    *,
    decisions: PathLike | None = None,
    drop_episodes: Iterable[str | int] = (),
    trim_idle: bool = False,
    source: PathLike | Sequence[PathLike] = (),
    force: bool = False,
) -> Applied:
    """Write a repaired copy of what `usn audit` read, and beside it a record of the changes.

    Args:
        folder: the audit's results.
        out: a file for a source of one file, and otherwise a folder.
        decisions: a table of `id, decision` for faults, or of `episode, step, action`, or both.
        drop_episodes: the source's own ids, or "@3" for the audit's episode 3.
        trim_idle: leave out the steps of each `idle` fault that is not rejected.
        source: where the source is now, if it has moved.
        force: replace a file that this function did not write.
    """
    folder, out = Path(folder), Path(out)
    named = [Path(source)] if isinstance(source, str | os.PathLike) else list(map(Path, source))
    proposals = Proposals.read(folder)
    recordings, others = find_recordings(folder, named, out, proposals.actions)
    recorded, paths = recordings.demonstrations, list(recordings.paths)
    if not proposals.are_for(recorded):
        raise UsnError(f"{folder} is not an audit of {paths[0]} as it is now. Audit it again.")
    inputs = [*paths, *others, *(folder / name for name in (*RESULTS, SOURCE))]
    inputs += [Path(decisions)] if decisions else []
    record = Path(f"{out.resolve() if out.name in ('', '..') else out}.changes.csv")
    _check_output(out, paths, inputs, folder, force)
    check_replaceable(record, is_change_record, force, inputs)

    decided, notes = Decisions(), []
    if decisions is not None:
        decided = read_decisions(Path(decisions), proposals.faults.index.tolist(), recorded)
        notes += [f"{decisions} decides nothing."] * (not len(decided))
    repair = proposals.repair(recorded, decided)
    is_dropped = np.isin(recorded.episodes, _episodes_named(drop_episodes, recordings))
    if is_dropped.all():
        raise UsnError("--drop-episodes names every episode, so nothing would be left.")
    idle = (
        proposals.idle_faults(recorded, decided) if trim_idle else np.full(len(recorded), NO_FAULT)
    )
    if not (is_kept := ~is_dropped & (idle == NO_FAULT)).any():
        raise UsnError("every step is idle or dropped, so nothing would be left.")
    if trim_idle and (idle == NO_FAULT).all():
        notes.append("There are no idle steps to trim.")
    elif not trim_idle and any(decided.accepted.get(number) for number in proposals.idle.index):
        notes.append("Idle steps are trimmed only with --trim-idle, even if accepted.")
    try:
        if ((labels := recordings.storable(repair.labels)) != repair.labels).any():
            notes.append("Rounded the new actions to the types that the source keeps them in.")
        repair = replace(repair, labels=labels)
        changes = list_changes(recordings, repair, is_dropped, idle)
        notes += write_copy(recordings, repair.labels, is_kept, out.resolve())
        write_table(changes, record)
    except Unwritable as error:
        raise UsnError(
            f"{paths[0].name} cannot be given back in its own layout: {error} Nothing was written. "
            f"{folder / RELABELLED} has the steps with the audit's own fixes."
        ) from error
    except OSError as error:
        raise UsnError(f"cannot write {out}: {error.strerror}. Choose another path.") from error
    with suppress(OSError), (folder / COPIES).open("a") as copies:
        print(_digest(out), file=copies)

    if not recorded.is_continuous and (
        gone := np.setdiff1d(recorded.actions, labels[is_kept]).tolist()
    ):
        notes.append(
            f"The copy has no step with {quote([recordings.action_names[n] for n in gone])}. "
            "Import it with --env, --action-names or --n-actions to keep the same actions."
        )
    return Applied(tuple(paths), out, record, changes, int(is_kept.sum()), tuple(notes))


def _episodes_named(ids: Iterable[str | int], recordings: Recordings) -> list[int]:
    """An id names every part of the user's episode, if the import split it."""
    recorded, found = recordings.demonstrations, []
    numbers = np.arange(recorded.n_episodes)
    own = (numbers if recorded.source_episodes is None else recorded.source_episodes).astype(str)
    files = recordings.files[recorded.first_rows]
    for name in map(str, [ids] if isinstance(ids, str | int) else ids):
        named = numbers[own == name]
        if not named.size:
            named = numbers[np.char.add("@", numbers.astype(str)) == name]
        if not named.size:
            raise UsnError(
                f"there is no episode {quote([name])} to drop. The ids are "
                f"{quote(list(dict.fromkeys(own.tolist())), 6)}; or give @0 to @{numbers[-1]} for "
                "the audit's own episode numbers."
            )
        if len(set(files[named])) > 1 and files[named[0]].name != name:
            raise UsnError(
                f"{count(len(named), 'episode')} in different files have the id {quote([name])}. "
                f"Choose by the audit's own numbers: {quote([f'@{n}' for n in named], 6)}."
            )
        found += named.tolist()
    return found


def _check_output(
    out: Path, sources: list[Path], inputs: list[Path], folder: Path, force: bool
) -> None:
    target = out.resolve()
    for path in inputs:
        if path.resolve().is_relative_to(target) or (path.exists() and _is_same(path, out)):
            raise UsnError(f"{out} would overwrite {path}, an input. Choose another name.")
        if path.is_dir() and target.is_relative_to(path.resolve()):
            raise UsnError(f"{out} is inside the source folder. Write it somewhere else.")

    is_file, kind = len(sources) == 1 and sources[0].is_file(), kind_of_name(out)
    if kind and not is_file:
        raise UsnError(f"the copy of several files is a folder. Name one, such as {out.stem}.")
    if kind and kind_of_name(sources[0]) not in (kind, ""):
        raise UsnError(
            f"the copy has the layout of {sources[0].name}, so give it a name that ends the same "
            f"way. For a demonstration file, use {folder / RELABELLED}."
        )

    def is_own(path: Path) -> bool:
        return (folder / COPIES).is_file() and _digest(path) in (folder / COPIES).read_text()

    if is_file or not out.is_dir():
        check_replaceable(out, is_own, force)
        if not is_file and out.exists():
            raise UsnError(f"{out} is a file, and the copy is a folder. Choose another name.")
    elif (found := _files_in(out)) and not is_own(out):
        # Not even --force deletes a file that the copy has no counterpart for.
        if lost := sorted(map(str, set(found) - set(names_in_copy(sources).values()))):
            raise UsnError(f"{out} holds other files, such as {lost[0]}. Choose another name.")
        if not force:
            raise UsnError(
                f"{out} exists, and this command did not write it. Choose another name, or "
                "replace it with --force (in Python, force=True)."
            )


def _is_same(path: Path, out: Path) -> bool:
    return out.exists() and out.samefile(path)


def _files_in(folder: Path) -> list[Path]:
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())


def _digest(path: Path) -> str:
    """Of the place too: a copy with no fixes has the same bytes as a backup of the source."""
    files = [path / name for name in _files_in(path)] if path.is_dir() else [path]
    listed = [(str(file.resolve()), _mark(file)) for file in files]
    return sha256(ascii(listed).encode()).hexdigest()


def _mark(file: Path) -> str:
    """Reading a robot's videos would take longer than all the rest."""
    status = file.stat()
    return f"{status.st_size} {status.st_mtime_ns}" if is_video(file) else digest_of_contents(file)
