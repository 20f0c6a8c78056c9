"""Labels that name a moment of an episode, and so have to move when it is trimmed."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from usn.formats.lerobot.data_files import rows_by_episode
from usn.formats.lerobot.metadata import TIMESTAMP, Record
from usn.formats.lerobot.moves import Kept, Moves

LANGUAGE, LANGUAGE_EVENTS = "language_persistent", "language_events"
SUBTASK_TIMES = re.compile(r".*subtask_(start|end)_times")


def with_moved_language(table: pa.Table, episodes: np.ndarray, moves: Moves) -> pa.Table:
    """Every row lists its episode's entries. Each holds from its own time until the next alike."""
    if LANGUAGE not in table.column_names or moves.is_kept.all():
        return table
    column = table[LANGUAGE].combine_chunks()
    if pa.types.is_null(column.type) or not len(entries := column.flatten()):
        return table
    owners = pc.list_parent_indices(column).to_numpy()
    times = entries.field(TIMESTAMP).to_numpy(zero_copy_only=False).astype(float)
    first, last, moved = np.full(len(times), -np.inf), np.full(len(times), np.inf), times.copy()
    for episode, own in rows_by_episode(episodes[owners]).items():
        if episode in moves.episodes and moves.episodes[episode].is_trimmed:
            old, new = (
                clock[TIMESTAMP][moves.kept_rows(episode)] for clock in (moves.old, moves.new)
            )
            # Through the rows' own times, since a rounded difference could miss its frame.
            first[own], last[own], moved[own] = old[0], old[-1], np.interp(times[own], old, new)
    alike = [key for key in ("style", "role", "camera") if entries.type.get_field_index(key) >= 0]
    began = pa.table({key: entries.field(key) for key in alike} | {"row": owners}).to_pandas()
    began[TIMESTAMP] = np.where(times <= first, times, np.nan)
    latest = began.groupby(["row", *alike], dropna=False)[TIMESTAMP].transform("max").to_numpy()
    stays = (times <= last) & ~(times < latest)

    members, at = entries.flatten(), entries.type.get_field_index(TIMESTAMP)
    members[at] = pa.array(moved).cast(members[at].type)
    entries = pa.StructArray.from_arrays(members, fields=list(entries.type)).filter(stays)
    offsets = np.append(0, np.cumsum(np.bincount(owners[stays], minlength=len(column))))
    lists = type(column).from_arrays(offsets, entries, column.type, mask=column.is_null())
    return table.set_column(table.column_names.index(LANGUAGE), table.field(LANGUAGE), lists)


def moved_subtasks(record: Record, kept: Kept, fps: float) -> Record:
    """An episode's record with SARM's lists of subtasks, and any other spans of frames, moved."""
    new, frames = _moved_spans(record, kept), kept.frames
    for key in [key for key in record if key.endswith("subtask_names") and record[key]]:
        prefix = key.removesuffix("names")
        starts, ends = (record.get(f"{prefix}{edge}_frames") for edge in ("start", "end"))
        if not (starts and ends):
            continue
        inside = [
            at for at, end in enumerate(ends) if end >= frames.start and starts[at] < frames.stop
        ]
        # An end names its own frame, or where the last is the episode's length, the one after.
        last = len(frames) - (max(ends) < kept.n_frames)
        for name in [name for name in record if name.startswith(prefix) and record[name]]:
            values = np.array(record[name], object)[inside]
            if name.endswith("_frames"):
                values = (values - frames.start).clip(0, last)
            elif SUBTASK_TIMES.fullmatch(name):
                values = (values - frames.start / fps).clip(0.0, last / fps)
            new[name] = values.tolist() or None
    return new


def _moved_spans(value: Any, kept: Kept, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _moved_spans(own, kept, name) for name, own in value.items()}
    if isinstance(value, list):
        return [_moved_spans(own, kept, key) for own in value]
    if key in ("start_frame", "end_frame") and isinstance(value, int):
        return min(max(value - kept.frames.start, 0), len(kept.frames))
    return value
