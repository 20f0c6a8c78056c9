"""The files that other tools keep in a LeRobot folder: scores, caches and more for each episode."""

import json
import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from usn.formats.arrow_columns import to_numpy
from usn.formats.arrow_files import rewrite_table
from usn.formats.copy import Copy
from usn.formats.edit import Edit
from usn.formats.lerobot.metadata import EPISODE, FRAME, INDEX
from usn.formats.lerobot.moves import Moves
from usn.formats.source import reporting

_EPISODES_OWN = re.compile(r"(?<=episode[_-])\d+")
_SCORED_SET = b"lerobot.scores.dataset"
# These say what a task's number or a column means, whatever the rows are.
_LEGENDS = ("tasks.*", "subtasks.*", "modality.json")


def write_side_files(folder: Path, moves: Moves, edit: Edit, copy: Copy) -> None:
    meta = folder / "meta"
    copy.keep(*(file for pattern in _LEGENDS for file in meta.glob(pattern)))
    if not edit.is_empty:
        copy.leave_out_caches(meta / "relative_stats.json")  # GR00T's
    if edit.drops:
        copy.leave_out_caches(*meta.glob("steps_*.pkl"))  # A list of all steps, in GR00T's forks.
    for file in sorted(file for file in copy.unknown if file.is_relative_to(folder)):
        name = file.relative_to(folder).as_posix()
        if number := _EPISODES_OWN.search(name):
            _follow_episode(file, folder, number, moves, copy)
        elif file.suffix == ".parquet":
            with reporting(name):
                _follow_rows(file, moves, copy)


def _follow_episode(
    file: Path, folder: Path, number: re.Match[str], moves: Moves, copy: Copy
) -> None:
    """Such as a frame under images/. If its episode is trimmed, nothing says what it should be."""
    if (kept := moves.episodes.get(int(number[0]))) is None:
        (copy.leave_out if moves.renumbers else copy.keep)(file)
        return
    new = str(kept.number).zfill(len(number[0]) * number[0].startswith("0"))
    copy.rename(file, folder / _EPISODES_OWN.sub(new, number.string))
    if not kept.is_trimmed:
        copy.keep(file)


def _follow_rows(file: Path, moves: Moves, copy: Copy) -> None:
    """A table that names rows, such as SARM's progress, or whole episodes."""
    shared = moves.old.keys() & pq.read_schema(file).names
    for keys in ([EPISODE, FRAME], [INDEX], [EPISODE]):
        if not shared.issuperset(keys):
            continue
        if moves.is_kept.all():
            copy.keep(file)
            return
        is_by_row = shared != {EPISODE}
        rows = np.arange(len(moves.is_kept))
        if not is_by_row:
            rows = np.array([moves.kept_rows(episode)[0] for episode in moves.episodes])
        names = pd.MultiIndex.from_arrays([moves.old[key][rows] for key in keys])
        is_trimmed = any(kept.is_trimmed for kept in moves.episodes.values())
        if names.is_unique and (is_by_row or not is_trimmed):
            change = partial(_moved, keys=keys, names=names, rows=rows, moves=moves)
            rewrite_table(file, copy.target(file), change, grouped_by=EPISODE * is_by_row)
            return


def _moved(
    table: pa.Table, keys: list[str], names: pd.MultiIndex, rows: np.ndarray, moves: Moves
) -> pa.Table:
    """`names` has the keys of those `rows` of the source."""
    own = [to_numpy(table[key].combine_chunks()).ravel() for key in keys]
    found = names.get_indexer(pd.MultiIndex.from_arrays(own))
    stays = (found >= 0) & moves.is_kept[rows[found]]
    table, rows = table.filter(stays), rows[found[stays]]
    for at, field in enumerate(table.schema):
        if field.name in moves.new:
            table = table.set_column(
                at, field, pa.array(moves.new[field.name][rows]).cast(field.type)
            )
    metadata = table.schema.metadata or {}
    if _SCORED_SET in metadata:  # LeRobot refuses scores of a larger set than the one that it has.
        totals = {"total_episodes": len(moves.episodes), "total_frames": int(moves.is_kept.sum())}
        metadata[_SCORED_SET] = json.dumps(json.loads(metadata[_SCORED_SET]) | totals)
    return table.replace_schema_metadata(metadata)
