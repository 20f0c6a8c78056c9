"""The repaired copy: made in a hidden folder, read back, and only then given its name."""

import os
import re
import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from usn.demonstrations.value import Demonstrations
from usn.errors import UsnError
from usn.formats.origin import files_under
from usn.formats.writing.edit import Unwritable
from usn.formats.writing.recordings import Recordings
from usn.formats.writing.trimming import shortened
from usn.formats.writing.videos import is_video, link_video
from usn.spaces.states import word_key

PARQUET = ".parquet"
_KINDS = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".dat"], "text"),
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "JSON"),
    **dict.fromkeys([".h5", ".hdf5"], "HDF5"),
    **dict.fromkeys([".arrow", ".feather"], "Arrow"),
    **{suffix: suffix for suffix in (PARQUET, ".npz", ".npy", ".xlsx")},
}


def kind_of_name(path: Path) -> str:
    """What a file's name promises of its layout and compression; empty if nothing."""
    found = re.search(r"(\.\w+?)(\.gz|\.bz2|\.zst|)$", path.name.lower())
    return _KINDS[found[1]] + found[2] if found and found[1] in _KINDS else ""


def common_folder(paths: list[Path]) -> Path:
    return Path(os.path.commonpath([path.parent for path in paths]))


def names_in_copy(paths: list[Path]) -> dict[Path, Path]:
    """Each file of a folder, or of several sources, and its name in the folder that copies them."""
    root = paths[0] if len(paths) == 1 else common_folder(paths)
    files = [file for path in paths for file in (files_under(path) if path.is_dir() else [path])]
    return {file: file.relative_to(root) for file in files}


def write_copy(
    recordings: Recordings, labels: np.ndarray, is_kept: np.ndarray, out: Path
) -> list[str]:
    """One file is copied to a file, and anything else to a folder. Returns notes."""
    paths = list(recordings.paths)
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".usn.", suffix=".partial", dir=out.parent) as stage:
        # The files keep their names until they are checked, since a name may say what one holds.
        mirror, root = Path(stage).absolute() / "new", common_folder(paths)

        def copy_of(path: Path) -> Path:
            return mirror / path.relative_to(root)

        for file in names_in_copy(paths):
            copy_of(file).parent.mkdir(parents=True, exist_ok=True)
            (link_video if is_video(file) else shutil.copyfile)(file, copy_of(file))
        try:
            notes = recordings.write(labels, is_kept, copy_of)
        except (OverflowError, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise Unwritable(f"its types cannot hold the change ({error}).") from error
        intended = replace(recordings.demonstrations, actions=labels)
        copies = [copy for copy in map(copy_of, paths) if copy.exists()]
        _verify(copies, recordings, shortened(intended, is_kept))

        for file in files_under(mirror):
            if file.stat().st_nlink == 1:  # The others are the source's own videos.
                with file.open("r+b") as written:
                    os.fsync(written.fileno())
        if out.is_dir():
            out.rename(Path(stage) / "old")
        (copy_of(paths[0]) if len(paths) == 1 else mirror).replace(out)
    return notes


def _verify(copies: list[Path], recordings: Recordings, intended: Demonstrations) -> None:
    try:
        found = Recordings.read(copies, recordings.options, like=intended).demonstrations
    except UsnError as error:
        cause = str(error).removeprefix(f"{copies[0]}: ")
        raise Unwritable(f"the copy could not be read back ({cause})") from error
    finals = list(intended.final_observations)
    is_same = {
        "actions": np.array_equal(found.action_values, intended.action_values),
        "episodes": np.array_equal(found.episodes, intended.episodes),
        "observations": _same_states(found, found.observations, intended, intended.observations),
        "final observations": set(finals) <= set(found.final_observations)
        and _same_states(
            found,
            np.array([found.final_observations[episode] for episode in finals]),
            intended,
            np.array(list(intended.final_observations.values())),
        ),
        "end flags": np.array_equal(found.terminated, intended.terminated)
        and np.array_equal(found.truncated, intended.truncated),
        "rewards": np.array_equal(_rewards(found), _rewards(intended), equal_nan=True),
    }
    if wrong := [name for name, is_right in is_same.items() if not is_right]:
        raise Unwritable(f"the copy would be read with other {wrong[0]} than intended.")


def _same_states(
    found: Demonstrations, states: np.ndarray, intended: Demonstrations, wanted: np.ndarray
) -> bool:
    """A word that occurred only in dropped episodes no longer has its one-hot column."""
    space = intended.observation_space
    if not space.categories or not len(wanted):
        return np.array_equal(states, wanted)
    positions = {word_key(name): at for at, name in enumerate(space.feature_names)}
    columns = [positions.get(word_key(name), -1) for name in found.observation_space.feature_names]
    if -1 in columns or np.delete(wanted, columns, axis=1).any():
        return False
    return np.array_equal(states, wanted[:, columns])


def _rewards(demonstrations: Demonstrations) -> np.ndarray:
    known = demonstrations.rewards
    return np.full(len(demonstrations), np.nan) if known is None else known
