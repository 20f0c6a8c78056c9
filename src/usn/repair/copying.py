"""The repaired copy, in a folder of unfinished work: written, completed and read back."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pyarrow as pa

from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.formats.copy import Copy, common_folder
from usn.formats.edit import Unwritable
from usn.formats.files import files_under, is_data, is_video, suffix_of
from usn.formats.source import natural_key, quote
from usn.repair.recordings import Recordings
from usn.runtime.progress import progress_bar
from usn.spaces.states import word_key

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
                f"{', '.join(barred[:4])}{' and more' * (len(barred) > 4)} {problem}. To leave it "
                f"stale, and make it anew yourself, give --keep-stale {shlex.quote(barred[0])}."
            )
        return [f"Left {quote(stale, 4)} stale, as asked."] * bool(stale)


def write_copy(
    recordings: Recordings, labels: np.ndarray, is_kept: np.ndarray, stage: Path, wishes: Wishes
) -> tuple[Path, list[str]]:
    """Returns the copy, which is a folder unless the source is one file; and notes."""
    paths, recorded = list(recordings.paths), recordings.demonstrations
    echoes = recordings.echoes(labels, is_kept)
    notes = wishes.allow(echoes.stale, "comes from the actions in a way that usn cannot follow")
    if echoes.changes:
        notes.append(f"Changed {quote(list(echoes.changes), 4)} with the actions.")
    if echoes.unrelated:
        notes.append(
            f"Did not change {quote(echoes.unrelated, 4)}, which is no copy of the action."
        )
    # The files keep their names until they are checked, since a name may say what one holds.
    copy = Copy(paths, stage, wishes.name, wishes.links_videos)
    try:
        notes += recordings.write(labels, is_kept, echoes, wishes.rejected, copy)
    except (OverflowError, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise Unwritable(f"its types cannot hold the change ({error}).") from error
    if not (is_kept.all() and np.array_equal(labels, recorded.actions)):
        notes += _check_other_files(copy, paths, not is_kept.all(), wishes)
    with progress_bar("Copying files", len(copy.pending)) as advance:
        for file in list(copy.pending):
            copy.clone(file)
            advance(1)

    made = copy.place(paths[0]) if len(paths) == 1 else stage
    copies = [own for own in map(copy.place, paths) if own.exists()]
    _verify(
        copies, recordings, replace(recorded, actions=labels).trimmed(is_kept), echoes.n_observed
    )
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
        notes.append(f"Copied {quote(unread, 4)} unread. Make anew whatever comes from the steps.")
    if copy.caches:
        notes.append(f"Left out {quote(names(copy.caches), 4)}: a cache of the unrepaired data.")
    return notes


def _may_follow_rows(file: Path) -> bool:
    """Settings and legends are text too, but list no episodes."""
    is_text = file.suffix.lower() in (".json", ".jsonl", ".txt")
    return not is_text or _LISTS_EPISODES.search(file.read_bytes()) is not None


def _verify(
    copies: list[Path], recordings: Recordings, intended: Demonstrations, n_echoes: int
) -> None:
    """`n_echoes` columns of the observation repeat the action, and were to change with it."""
    try:
        found = Recordings.read(copies, recordings.options, like=intended).demonstrations
    except UsnError as error:
        cause = str(error).removeprefix(f"{copies[0]}: ")
        raise Unwritable(f"the copy could not be read back ({cause})") from error
    finals = list(intended.final_observations)
    is_same = {
        "actions": np.array_equal(found.action_values, intended.action_values),
        "episodes": np.array_equal(found.episodes, intended.episodes),
        "observations": _same_states(
            found, found.observations, intended, intended.observations, n_echoes
        ),
        "final observations": set(finals) <= set(found.final_observations)
        and _same_states(
            found,
            np.array([found.final_observations[episode] for episode in finals]),
            intended,
            np.array(list(intended.final_observations.values())),
            n_echoes,
        ),
        "end flags": np.array_equal(found.terminated, intended.terminated)
        and np.array_equal(found.truncated, intended.truncated),
        "rewards": np.array_equal(_rewards(found), _rewards(intended), equal_nan=True),
    }
    if wrong := [name for name, is_right in is_same.items() if not is_right]:
        raise Unwritable(f"the copy would be read with other {wrong[0]} than intended.")


def _same_states(
    found: Demonstrations,
    states: np.ndarray,
    intended: Demonstrations,
    wanted: np.ndarray,
    n_echoes: int,
) -> bool:
    """A word that occurred only in dropped episodes no longer has its one-hot column."""
    space = intended.observation_space
    if not space.categories or not len(wanted):
        return _differ_in_at_most(n_echoes, states, wanted)
    positions = {word_key(name): at for at, name in enumerate(space.feature_names)}
    columns = [positions.get(word_key(name), -1) for name in found.observation_space.feature_names]
    if -1 in columns or np.delete(wanted, columns, axis=1).any():
        return False
    return _differ_in_at_most(n_echoes, states, wanted[:, columns])


def _differ_in_at_most(n_columns: int, states: np.ndarray, wanted: np.ndarray) -> bool:
    return states.shape == wanted.shape and (states != wanted).any(axis=0).sum() <= n_columns


def _rewards(demonstrations: Demonstrations) -> np.ndarray:
    known = demonstrations.rewards
    return np.full(len(demonstrations), np.nan) if known is None else known
