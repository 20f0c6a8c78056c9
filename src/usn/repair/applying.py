"""The user's own data, in its own layout, with an audit's fixes."""

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from usn.config.registry import path_of
from usn.errors import UsnError
from usn.formats.base import Format
from usn.formats.edit import Unwritable
from usn.formats.source import count, quote
from usn.repair.audit_folder import RELABELLED, RESULTS
from usn.repair.audited_source import find_recordings
from usn.repair.change_record import DROPPED, TRIMMED, UNSEEN, is_change_record, list_changes
from usn.repair.conversions import ACTION, STATE
from usn.repair.copying import Wishes, plan_copy, write_copy
from usn.repair.decisions import Decisions, choose_files, read_decisions
from usn.repair.episodes import EpisodeIds
from usn.repair.kinds import IDLE
from usn.repair.outcome import NO_FAULT
from usn.repair.outputs import PARQUET, check_output, remember_copy
from usn.repair.proposals import Proposals
from usn.repair.realigning import realign
from usn.repair.recordings import Recordings
from usn.repair.trimming import short_of_rewards
from usn.runtime.csv_tables import write_table
from usn.runtime.files import PathLike
from usn.runtime.outputs import check_replaceable, real_places, staging

Paths = PathLike | Sequence[PathLike]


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
        streams = self.changes["stream"]
        by_step = self.changes[streams == ACTION].drop_duplicates(["episode", "step", "kind"])
        kinds = by_step["kind"].value_counts().to_dict()
        n_dropped, n_trimmed = kinds.pop(DROPPED, 0), kinds.pop(TRIMMED, 0) + kinds.pop(UNSEEN, 0)
        return {
            "steps": self.steps,
            "changed": len(by_step.drop_duplicates(["episode", "step"])) - n_dropped - n_trimmed,
            "changed_by_kind": kinds,
            "changed_states": len(
                self.changes[streams == STATE].drop_duplicates(["episode", "step"])
            ),
            "moved_videos": int((~streams.isin([ACTION, STATE])).sum()),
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
    decisions: Paths | None = None,
    drop_episodes: Iterable[str | int] = (),
    trim_idle: bool = False,
    source: Paths | pd.DataFrame = (),
    format: str | type[Format] | None = None,
    keep_stale: Iterable[str] = (),
    link_videos: bool = False,
    force: bool = False,
) -> Applied:
    """Write a repaired copy of what was audited, and beside it a record of the changes.

    Args:
        folder: what `usn audit` or `Audit.save` wrote.
        out: a file for a source of one file, and otherwise a folder.
        decisions: one or more tables of them. By default, those that lie in `folder`.
        drop_episodes: the source's own ids, or "@3" for the audit's episode 3.
        trim_idle: leave out the steps of each `idle` fault that is not rejected.
        source: where the source is now, if it has moved; or the DataFrame that was audited.
        format: the `Format` of your own that read the source, or its import path.
        keep_stale: files and fields that usn cannot keep right, to be left as they are.
        link_videos: share unchanged videos with the source, as hard links. A program that then
            changes one in place changes both.
        force: replace a file that this function did not write.
    """
    folder, out = Path(folder), Path(out)
    proposals = Proposals.read(folder)
    with ExitStack() as cleanup:
        is_frame = isinstance(source, pd.DataFrame)
        named = [_saved(source, out, cleanup)] if is_frame else list(map(Path, _listed(source)))
        recordings, others = find_recordings(proposals, named, out, path_of(format))
        paths = list(recordings.paths)
        if not proposals.are_for(recordings.demonstrations):
            raise UsnError(f"{folder} is not an audit of {paths[0]} as it is now. Audit it again.")
        tables, notes = choose_files(folder, list(map(Path, _listed(decisions))))
        inputs = [*paths, *others, *tables, *(folder / name for name in RESULTS)]
        record = Path(f"{out.resolve() if out.name in ('', '..') else out}.changes.csv")
        check_output(out, paths, inputs, folder, force)
        check_replaceable(record, is_change_record, force, real_places(inputs))

        decided = read_decisions(tables, folder, proposals.faults.index.tolist(), recordings)
        notes += [f"{path} decides nothing." for path in tables if not len(decided)]
        recorded = recordings.demonstrations
        dropped = [*decided.dropped, *proposals.duplicates(recorded, decided)]
        is_dropped = _dropped(_listed(drop_episodes), dropped, recordings)
        delays, is_unseen = realign(recordings, proposals.delays(recorded, decided), is_dropped)
        idle = _idle(proposals, decided, recordings, trim_idle, notes)
        if not (is_kept := ~is_dropped & ~is_unseen & (idle == NO_FAULT)).any():
            raise UsnError("every step is idle or dropped, so nothing would be left.")
        sets_states = recorded.missing_observations is None or recordings.sets_states
        dropped = np.flatnonzero(is_dropped[recorded.first_rows]).tolist()
        repair = proposals.repair(recorded, decided, dropped, sets_states)
        rejected, target = proposals.rejected_claims(decided), out.resolve()
        wishes = Wishes(target.name, rejected, _listed(keep_stale), link_videos)
        try:
            if recordings.make_storable(repair.labels):
                notes.append("Rounded the new actions to the types that the source keeps them in.")
            changes = list_changes(recordings, repair, is_dropped, idle, delays, is_unseen)
            plan = plan_copy(recordings, repair, is_kept, delays, wishes)
            lost = _lost_actions(recordings, repair.labels, is_kept)
            # The copy needs their room, to be written and read back.
            del recordings, recorded, repair, idle
            stage = cleanup.enter_context(staging(target.parent))
            made, about_copy = write_copy(plan, stage / "new", wishes)
            # All that needs room comes first, and then the names, which need none.
            listed = cleanup.enter_context(staging(record.parent)) / record.name
            write_table(changes, listed)
            remember_copy(folder, made, target)
            if target.is_dir():
                target.rename(stage / "old")
            listed.replace(record)
            made.replace(target)
        except Unwritable as error:
            raise UsnError(
                f"{paths[0].name} cannot be given back in its own layout: {error} Nothing was "
                f"written. {folder / RELABELLED} has the steps with the audit's own fixes."
            ) from error
        except OSError as error:
            raise UsnError(f"cannot write {out}: {error.strerror}. Choose another path.") from error
    notes += [*about_copy, *lost]
    sources = () if is_frame else tuple(paths)
    return Applied(sources, out, record, changes, int(is_kept.sum()), tuple(notes))


def _listed(given: Any) -> list[Any]:
    return (
        [given] if isinstance(given, str | int | os.PathLike) else [] if given is None else [*given]
    )


def _saved(frame: Any, out: Path, cleanup: ExitStack) -> Path:
    """A DataFrame as the file that pandas would save, which is then copied like any other."""
    path = Path(cleanup.enter_context(TemporaryDirectory()), out.name)
    savers = {PARQUET: frame.to_parquet, ".csv": frame.to_csv}
    if out.suffix not in savers:
        raise UsnError("a DataFrame comes back as a file that ends in .parquet or .csv.")
    savers[out.suffix](path, index=any(frame.index.names))
    return path


def _dropped(names: list[str | int], episodes: list[int], recordings: Recordings) -> np.ndarray:
    recorded = recordings.demonstrations
    ids, files = EpisodeIds(recorded), recordings.episode_files
    for name in map(str, names):
        try:
            episodes += ids.whole(name, "", files)
        except UsnError as error:
            raise UsnError(f"--drop-episodes names {quote([name])}, {error}") from None
    if (is_dropped := np.isin(recorded.episodes, episodes)).all():
        raise UsnError("every episode is to be dropped, so nothing would be left.")
    return is_dropped


def _idle(
    proposals: Proposals, decided: Decisions, recordings: Recordings, trims: bool, notes: list[str]
) -> np.ndarray:
    """(N,) the id of the fault by which each step is trimmed, or NO_FAULT."""
    recorded = recordings.demonstrations
    if not trims:
        if any(decided.accepted.get(number) for number in proposals.of_kind(IDLE).index):
            notes.append("Idle steps are trimmed only with --trim-idle, even if accepted.")
        return np.broadcast_to(NO_FAULT, len(recorded))
    faults = proposals.idle_faults(recorded, decided)
    if not (is_idle := faults != NO_FAULT).any():
        notes.append("There are no idle steps to trim.")
    goes = short_of_rewards(is_idle, recordings.is_rewarded, recorded)
    if n_stay := (is_idle & ~goes).sum():
        notes.append(f"Kept {count(n_stay, 'idle step')}, so that no reward or success is lost.")
    return np.where(goes, faults, NO_FAULT)


def _lost_actions(recordings: Recordings, labels: np.ndarray, is_kept: np.ndarray) -> list[str]:
    recorded = recordings.demonstrations
    if recorded.is_continuous or not (
        gone := np.setdiff1d(recorded.actions[recorded.is_labelled], labels[is_kept]).tolist()
    ):
        return []
    return [
        f"The copy has no step with {quote([recordings.action_names[n] for n in gone])}. "
        "Import it with --env, --action-names or --n-actions to keep the same actions."
    ]
