"""The table of what a repaired copy changed."""

from pathlib import Path

import numpy as np
import pandas as pd

from usn.formats.copy import common_folder
from usn.repair.proposals import NO_FAULT, Repair
from usn.repair.recordings import Recordings
from usn.runtime.csv_tables import has_columns

_WHERE = ["file", "place", "source_row", "source_episode", "episode", "step"]
_WHAT = ["old", "new", "fault", "kind"]
COLUMNS, CONTINUOUS_COLUMNS = [*_WHERE, *_WHAT], [*_WHERE, "channel", *_WHAT]
DROPPED, TRIMMED = "dropped_episode", "trimmed_idle"


def list_changes(
    recordings: Recordings, repair: Repair, is_dropped: np.ndarray, idle: np.ndarray
) -> pd.DataFrame:
    """A row for each changed label or value, each trimmed step and each dropped episode.

    `idle` has the id of the fault by which a step is trimmed, or NO_FAULT.
    """
    recorded = recordings.demonstrations
    old, new = (values.reshape(len(recorded), -1) for values in (recorded.actions, repair.labels))
    is_trimmed = ~is_dropped & (idle != NO_FAULT)
    is_kept = ~is_dropped & ~is_trimmed
    is_listed = (new != old) & is_kept[:, None]
    is_listed[:, 0] |= is_trimmed
    is_listed[recorded.first_rows, 0] |= is_dropped[recorded.first_rows]
    steps, channels = cells = np.nonzero(is_listed)

    is_change, names = is_kept[steps], np.array(recordings.action_names, object)
    setters = repair.faults_at(np.ravel_multi_index(cells, new.shape))
    faults = np.select([is_change, is_trimmed[steps]], [setters, idle[steps]], NO_FAULT)
    kinds = pd.Series(faults).map(repair.kinds).to_numpy(object)
    table = _places(recordings, steps)
    if recorded.is_continuous:
        table["channel"] = np.where(is_change, names[channels], "")
    for name, values in [("old", old[cells]), ("new", new[cells])]:
        shown, blank = (values, np.nan) if recorded.is_continuous else (names[values], "")
        table[name] = np.where(is_change, shown, blank)
    table["fault"] = pd.Series(faults, dtype="Int64").where(faults >= 0)
    table["kind"] = np.select([is_change, is_trimmed[steps]], [kinds, TRIMMED], DROPPED)
    return table


def is_change_record(path: Path) -> bool:
    return has_columns(path, COLUMNS) or has_columns(path, CONTINUOUS_COLUMNS)


def _places(recordings: Recordings, listed: np.ndarray) -> pd.DataFrame:
    """Each step is described once, however many of its channels changed."""
    recorded, paths = recordings.demonstrations, list(recordings.paths)
    steps, repeats = np.unique(listed, return_inverse=True)
    root = paths[0] if len(paths) == 1 and paths[0].is_dir() else common_folder(paths)
    files = pd.Series(recordings.files_of(steps), dtype=object)
    episodes, ids = recorded.episodes[steps], recorded.source_episodes
    columns = [
        files.map({file: file.relative_to(root).as_posix() for file in files.unique()}),
        [recordings.place(step) for step in steps.tolist()],
        recordings.rows[steps],
        episodes if ids is None else ids[episodes],
        episodes,
        recorded.steps_at(steps),
    ]
    return (
        pd.DataFrame(dict(zip(_WHERE, columns, strict=True))).take(repeats).reset_index(drop=True)
    )
