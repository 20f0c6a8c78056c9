"""The table of what a repaired copy changed."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from usn.formats.copy import common_folder
from usn.repair.conversions import ACTION, STATE
from usn.repair.episodes import source_episodes
from usn.repair.outcome import NO_FAULT, Repair
from usn.repair.realigning import Delays
from usn.repair.recordings import Recordings
from usn.runtime.csv_tables import has_columns
from usn.spaces.comparing import differ

_WHERE = ["file", "place", "source_row", "source_episode", "episode", "step"]
_WHAT = ["old", "new", "fault", "kind"]
COLUMNS, CONTINUOUS_COLUMNS = [*_WHERE, *_WHAT], [*_WHERE, "channel", *_WHAT]
DROPPED, TRIMMED, UNSEEN = "dropped_episode", "trimmed_idle", "trimmed_without_frame"


def list_changes(
    recordings: Recordings,
    repair: Repair,
    is_dropped: np.ndarray,
    idle: np.ndarray,
    delays: Delays,
    is_unseen: np.ndarray,
) -> pd.DataFrame:
    """A row for each changed label or value, each trimmed step and each dropped episode.

    `idle` has the id of the fault by which a step is trimmed, or NO_FAULT. A step `is_unseen` if
    a video that is moved has no frame for it. Rows for states and videos follow the others.
    """
    recorded = recordings.demonstrations
    old, new = (values.reshape(len(recorded), -1) for values in (repair.old[ACTION], repair.labels))
    is_trimmed = ~is_dropped & ((idle != NO_FAULT) | is_unseen)
    is_kept = ~is_dropped & ~is_trimmed
    is_listed = differ(new, old) & is_kept[:, None]
    is_listed[:, 0] |= is_trimmed
    is_listed[recorded.first_rows, 0] |= is_dropped[recorded.first_rows]
    steps, channels = cells = np.nonzero(is_listed)

    is_change, names = is_kept[steps], np.array([*recordings.action_names, ""], object)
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
    reasons = [is_change, is_trimmed[steps] & (faults != NO_FAULT), is_trimmed[steps]]
    table["kind"] = np.select(reasons, [kinds, TRIMMED, UNSEEN], DROPPED)
    tables = [table.assign(stream=ACTION)]
    if repair.changes_states:
        tables.append(_of_states(recordings, repair, is_kept))
    if delays:
        tables.append(_of_videos(recordings, delays))
    return pd.concat(tables, ignore_index=True)[list(tables[0])]


def _of_states(recordings: Recordings, repair: Repair, is_kept: np.ndarray) -> pd.DataFrame:
    old, new = repair.old[STATE], repair.revised.observations
    steps, columns = cells = np.nonzero((new != old) & is_kept[:, None])
    names = repair.revised.observation_space.feature_names
    faults = pd.Series(repair.by_row[STATE][steps], dtype="Int64")
    return _places(recordings, steps).assign(
        channel=np.array(names, object)[columns],
        old=old[cells],
        new=new[cells],
        fault=faults,
        kind=faults.map(repair.kinds),
        stream=STATE,
    )


def _of_videos(recordings: Recordings, delays: Delays) -> pd.DataFrame:
    """`old` is the frames by which each was late."""
    recorded = recordings.demonstrations
    firsts = dict(zip(source_episodes(recorded)[::-1], recorded.first_rows[::-1], strict=True))
    moved = [
        (firsts[episode], *own) for episode in sorted(delays) for own in delays[episode].items()
    ]
    steps, cameras, frames = zip(*moved, strict=True)
    return _places(recordings, np.array(steps)).assign(
        old=frames, new=0, kind="lag", stream=cameras
    )


def is_change_record(path: Path) -> bool:
    """An earlier release's has no stream."""
    layouts = product([COLUMNS, CONTINUOUS_COLUMNS], [["stream"], []])
    return any(has_columns(path, [*columns, *last]) for columns, last in layouts)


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
        recordings.rows_in_file(steps),
        episodes if ids is None else ids[episodes],
        episodes,
        recorded.steps_at(steps),
    ]
    return (
        pd.DataFrame(dict(zip(_WHERE, columns, strict=True))).take(repeats).reset_index(drop=True)
    )
