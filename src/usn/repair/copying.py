"""The repaired copy, in a folder of unfinished work: written, completed and read back."""

import os
import posixpath
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pyarrow as pa

from usn.data.origin import Options
from usn.formats.copy import Copy, common_folder
from usn.formats.edit import Unwritable
from usn.formats.files import files_under, is_data, is_video, suffix_of
from usn.formats.source import count, natural_key, quote
from usn.repair.checking import Contents, read_back
from usn.repair.conversions import ACTION
from usn.repair.outcome import Repair
from usn.repair.realigning import Delays
from usn.repair.recordings import Recordings
from usn.runtime.progress import progress_bar
from usn.spaces.comparing import differ

_OTHER_DATA = (".pkl", ".pickle", ".pt", ".zip", ".wav", ".mp3", ".bag", ".db3", ".mcap")
_LISTS_EPISODES = re.compile(rb'"(episodes|episode_index)"')


@dataclass(frozen=True)
class Wishes:
    """How to copy.

    Attributes:
        name: what the copy will be called.
        rejected: the messages of the metadata faults that are not to be mended.
        keep_stale: patterns for the files and fields that may be left as they are, though wrong.
    """

    name: str
    rejected: Sequence[str]
    keep_stale: Sequence[str]
    links_videos: bool

    def allow(self, stale: Sequence[str], problem: str) -> list[str]:
        """Stop, unless the user has named each. Returns a note."""
        patterns = [own for p in self.keep_stale for own in (p, f"{p.rstrip('/')}/*")]
        if barred := [n for n in stale if not any(fnmatchcase(n, own) for own in patterns)]:
            raise Unwritable(
                f"{_some(barred, str)} {problem}. To leave it stale, and make it anew yourself, "
                f"give --keep-stale {shlex.quote(posixpath.commonpath(barred) or barred[0])}."
            )
        return [f"Left {_some(stale)} stale, as asked."] * bool(stale)


def _some(names: Sequence[str], show: Callable[[str], str] = repr, most: int = 4) -> str:
    """In full, since paths differ at their ends."""
    shown = ", ".join(map(show, names[:most]))
    return shown + f" and {len(names) - most:,} more" * (len(names) > most)


@dataclass
class Plan:
    """All that the copy needs of the recordings, whose steps can then be let go.

    Attributes:
        write: gives a copy the changes, and returns notes.
        n_echoes: how many columns of the observation change with the action.
    """

    paths: list[Path]
    options: Options
    write: Callable[[Copy], list[str]]
    intended: Contents
    n_echoes: int
    changes: bool
    drops: bool
    notes: list[str]


def plan_copy(
    recordings: Recordings, repair: Repair, is_kept: np.ndarray, delays: Delays, wishes: Wishes
) -> Plan:
    labels, revised = repair.labels, repair.revised
    echoes = recordings.echoes(labels, is_kept)
    notes = wishes.allow(echoes.stale, "comes from the actions in a way that usn cannot follow")
    if repair.changes_states and (parts := recordings.parts_of_states()):
        if revised.observations is recordings.demonstrations.observations:  # Gaps were filled.
            notes.append(f"Did not fill in {quote(parts, 4)}.")
        else:
            notes += wishes.allow(parts, "may repeat states that change")
    if n_lacking := np.sum(is_kept & revised.has_gap):
        then = "usn's learners skip them; for others, drop them or their episodes"
        notes.append(f"The copy still lacks values in {count(n_lacking, 'row')}. {then}.")
    if recordings.options.split_at_missing:
        notes.append(
            "Any rows that --split-at-missing left out are copied as they are, with their gaps."
        )
    if echoes.changes:
        notes.append(f"Changed {quote(list(echoes.changes), 4)} with the actions.")
    if echoes.unrelated:
        notes.append(
            f"Did not change {quote(echoes.unrelated, 4)}, which is no copy of the action."
        )
    is_changed = bool(differ(labels, repair.old[ACTION])[is_kept].any())
    return Plan(
        paths=list(recordings.paths),
        options=recordings.options_of_copy(is_changed),
        write=recordings.writer(repair, is_kept, echoes, wishes.rejected, delays),
        intended=Contents.of(revised, labels, is_kept),
        n_echoes=echoes.n_observed,
        changes=repair.changes_states or is_changed,
        drops=not is_kept.all(),
        notes=notes,
    )


def write_copy(plan: Plan, stage: Path, wishes: Wishes) -> tuple[Path, list[str]]:
    """Returns the copy, which is a folder unless the source is one file; and notes."""
    # The files keep their names until they are checked, since a name may say what one holds.
    copy = Copy(plan.paths, stage, wishes.name, wishes.links_videos)
    try:
        notes = [*plan.notes, *plan.write(copy)]
    except (OverflowError, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise Unwritable(f"its types cannot hold the change ({error}).") from error
    if plan.drops or plan.changes:
        notes += _check_other_files(copy, plan.paths, plan.drops, wishes)
    with progress_bar("Copying files", len(copy.pending)) as advance:
        for file in list(copy.pending):
            copy.clone(file)
            advance(1)

    del plan.write  # It holds the source's fields, and the copy's need their room.
    made = copy.place(plan.paths[0]) if len(plan.paths) == 1 else stage
    copies = [own for own in map(copy.place, plan.paths) if own.exists()]
    wrong = read_back(copies, plan.options, plan.intended, plan.n_echoes)
    notes += [f"The copy's metadata is still wrong: {clause}." for clause in wrong]
    for file in files_under(made):
        if file.stat().st_nlink == 1:  # The others are the source's own videos.
            with file.open("r+b") as written:
                os.fsync(written.fileno())
    return made, notes


def _check_other_files(copy: Copy, paths: list[Path], drops: bool, wishes: Wishes) -> list[str]:
    """Those that the layout knows nothing of. Pictures, programs and prose follow no rows."""
    root = paths[0] if len(paths) == 1 and paths[0].is_dir() else common_folder(paths)

    def names(files: Sequence[Path]) -> list[str]:
        return sorted((file.relative_to(root).as_posix() for file in files), key=natural_key)

    others = [f for f in copy.unknown if is_data(f) or suffix_of(f) in _OTHER_DATA or is_video(f)]
    following = set(filter(_may_follow_rows, others)) if drops else set[Path]()
    problem = "may follow the rows, and usn cannot tell which part to take out"
    notes = wishes.allow(names(list(following)), problem)
    if unread := names([file for file in others if file not in following and not is_video(file)]):
        notes.append(f"Copied {_some(unread)} unread. Make anew whatever comes from the steps.")
    if copy.caches:
        notes.append(f"Left out {quote(names(copy.caches), 4)}: a cache of the unrepaired data.")
    return notes


def _may_follow_rows(file: Path) -> bool:
    """Settings and legends are text too, but list no episodes."""
    is_text = file.suffix.lower() in (".json", ".jsonl", ".txt")
    return not is_text or _LISTS_EPISODES.search(file.read_bytes()) is not None
