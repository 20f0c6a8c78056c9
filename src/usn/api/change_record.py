"""The table of what a repaired copy changed."""

from pathlib import Path

import numpy as np
import pandas as pd

from usn.api.repaired_labels import NO_FAULT, Repair
from usn.formats.writing.copying import common_folder
from usn.formats.writing.recordings import Recordings
from usn.runtime.csv_tables import has_columns

COLUMNS = ["file", "place", "source_row", "source_episode", "episode", "step", "old", "new"]
COLUMNS += ["fault", "kind"]
DROPPED = "dropped_episode"


def list_changes(recordings: Recordings, repair: Repair, is_kept: np.ndarray) -> pd.DataFrame:
    """A row for each changed action, and one for the first step of each dropped episode."""
    recorded, paths = recordings.demonstrations, list(recordings.paths)
    steps = np.flatnonzero(
        np.where(is_kept, repair.labels != recorded.actions, recorded.steps == 0)
    )
    is_change, episodes = is_kept[steps], recorded.episodes[steps]
    root = paths[0] if len(paths) == 1 and paths[0].is_dir() else common_folder(paths)
    files = pd.Series(recordings.files[steps], dtype=object)
    names, ids = np.array(recordings.action_names, object), recorded.source_episodes
    faults = pd.Series(repair.faults[steps], dtype="Int64")
    columns = [
        files.map({file: file.relative_to(root).as_posix() for file in files.unique()}),
        [recordings.place(step) for step in steps.tolist()],
        recordings.rows[steps],
        episodes if ids is None else ids[episodes],
        episodes,
        recorded.steps[steps],
        np.where(is_change, names[recorded.actions[steps]], ""),
        np.where(is_change, names[repair.labels[steps]], ""),
        faults.where(is_change & (faults != NO_FAULT)),
        np.where(is_change, repair.kinds[steps], DROPPED),
    ]
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))


def is_change_record(path: Path) -> bool:
    return has_columns(path, COLUMNS)
