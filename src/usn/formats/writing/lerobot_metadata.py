"""The `meta/` of a LeRobot copy: totals, episodes and statistics, from the rows that it has."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from usn.formats.arrow_tables import holds_numbers
from usn.formats.lerobot.metadata import (
    EPISODE,
    EPISODE_STATS,
    EPISODES,
    INDEX,
    INFO,
    STATS,
    Metadata,
    Record,
    read_lines,
    read_record,
)
from usn.formats.lerobot.reader import DataFiles, is_picture
from usn.formats.lerobot.statistics import rows_by_episode, statistics_of
from usn.formats.limits import SizeBudget
from usn.formats.writing.tables import rewrite_table


class Kept(NamedTuple):
    """An episode's number in the copy, the frames that it keeps, and how many followed them."""

    number: int
    frames: range
    n_cut_at_end: int

    @property
    def is_trimmed(self) -> bool:
        return bool(self.frames.start or self.n_cut_at_end)


def write_metadata(
    metadata: Metadata,
    kept: Mapping[int, Kept],
    refreshed: Sequence[str],
    renumbers: bool,
    copy_of: Callable[[Path], Path],
) -> None:
    """`kept` goes by the source's numbers, and `refreshed` are the keys to get new statistics."""
    files = DataFiles(copy_of(metadata.folder))
    keys = [
        field.name
        for field in files.schema
        if field.name in (*refreshed, EPISODE, INDEX) and holds_numbers(field.type)
        if not is_picture(metadata, field.name)
    ]
    columns = files.read(keys, SizeBudget())
    numbers = {key: values for key, values in columns.items() if key in refreshed}
    rows = rows_by_episode(columns[EPISODE].ravel())
    index = columns.get(INDEX, np.arange(len(columns[EPISODE]))).ravel()
    writer = _Writer(metadata, files.folder, kept, renumbers, numbers, rows, index)
    writer.write_info()
    if metadata.statistics:
        stored = read_record(metadata.folder, STATS)
        _save(files.folder / STATS, stored | writer.fresh(metadata.statistics, slice(None)))
    if metadata.shares_files:
        for path in metadata.episode_tables:
            writer.write_episode_table(path, copy_of(path))
    else:
        writer.write_episode_lines()


@dataclass(frozen=True)
class _Writer:
    """`numbers`, `rows` and `index` are of the copy's data, by the copy's episode numbers."""

    source: Metadata
    folder: Path
    kept: Mapping[int, Kept]
    renumbers: bool
    numbers: Mapping[str, np.ndarray]
    rows: Mapping[int, np.ndarray]
    index: np.ndarray

    def fresh(self, old: Mapping[str, Record], rows: np.ndarray | slice) -> dict[str, Record]:
        """The statistics that `old` has, of some rows. A camera's are left as they are."""
        return {
            key: old[key]
            | {n: v.tolist() for n, v in statistics_of(self.numbers[key][rows], old[key]).items()}
            for key in old.keys() & self.numbers.keys()
        }

    def write_info(self) -> None:
        info, n_episodes = self.source.info, len(self.kept)
        totals: Record = {"total_episodes": n_episodes, "total_frames": len(self.index)}
        if self.source.n_tasks is not None:
            totals["total_tasks"] = self.source.n_tasks
        if n_episodes != info.get("total_episodes"):
            totals["total_videos"] = n_episodes * len(self.source.of_type("video"))
            totals["total_chunks"] = -(-n_episodes // (info.get("chunks_size") or 1000))
            if isinstance(splits := info.get("splits"), dict):
                totals["splits"] = {name: self._split(span) for name, span in splits.items()}
        if (new := info | {key: totals[key] for key in totals.keys() & info.keys()}) != info:
            _save(self.folder / INFO, new)

    def write_episode_lines(self) -> None:
        episodes, statistics = self._staying(EPISODES), self._staying(EPISODE_STATS)
        for episode, kept in self.kept.items():
            rows = self.rows[kept.number]
            described = episodes.get(episode, {EPISODE: episode, "tasks": []})
            episodes[episode] = described | {EPISODE: kept.number, "length": len(rows)}
            if line := statistics.get(episode):
                old = self.source.episode_statistics[episode]
                line |= {EPISODE: kept.number, "stats": old | self.fresh(old, rows)}
        for name, lines in [(EPISODES, episodes), (EPISODE_STATS, statistics)]:
            if lines and lines != read_lines(self.source.folder, name):
                text = "".join(
                    f"{json.dumps(lines[n], ensure_ascii=False)}\n" for n in sorted(lines)
                )
                (self.folder / name).write_text(text, encoding="utf-8")

    def write_episode_table(self, path: Path, target: Path) -> None:
        listed = pq.ParquetFile(path).read([EPISODE])[EPISODE].to_pylist()
        if not any(stays := [self._stays(episode) for episode in listed]):
            target.unlink()
            return
        old = [self.source.episodes[episode] for episode in listed if self._stays(episode)]
        new = [row | self._described(row) for row in old]

        def change(table: pa.Table) -> pa.Table:
            table = table.filter(stays)
            for at, field in enumerate(table.schema):
                if (values := _column(new, field.name)) != _column(old, field.name):
                    table = table.set_column(at, field, pa.array(values).cast(field.type, False))
            return table

        rewrite_table(path, target, change)

    def _described(self, row: Record) -> Record:
        """What changes in an episode's row of the table. Its videos stay, and their spans move."""
        if (kept := self.kept.get(row[EPISODE])) is None:
            return {}
        rows = self.rows[kept.number]
        new: Record = {EPISODE: kept.number, "length": len(rows)}
        new["dataset_from_index"] = int(self.index[rows[0]])
        new["dataset_to_index"] = int(self.index[rows[-1]]) + 1
        for camera in self.source.clips(row[EPISODE]) if kept.is_trimmed else ():
            fps, start = self.source.required_fps, row[f"videos/{camera}/from_timestamp"]
            new[f"videos/{camera}/from_timestamp"] = start + kept.frames.start / fps
            new[f"videos/{camera}/to_timestamp"] = start + kept.frames.stop / fps
        for key, own in self.fresh(self.source.episode_statistics[row[EPISODE]], rows).items():
            new |= {f"stats/{key}/{name}": value for name, value in own.items()}
        return new

    def _stays(self, episode: int) -> bool:
        """One that has no rows is listed as before, unless its number is now another's."""
        return episode in self.kept or not self.renumbers

    def _staying(self, name: str) -> dict[int, Record]:
        lines = read_lines(self.source.folder, name)
        return {episode: line for episode, line in lines.items() if self._stays(episode)}

    def _split(self, span: object) -> object:
        """Such as '0:80', in the copy's numbers."""
        if not (bounds := re.fullmatch(r"(\d+):(\d+)", str(span))):
            return span
        start, stop = (
            sum(episode < int(bound) for episode in self.kept) for bound in bounds.groups()
        )
        is_last = int(bounds[2]) == self.source.info.get("total_episodes")
        return f"{start}:{len(self.kept) if is_last else stop}"


def _column(rows: Iterable[Record], name: str) -> list[object]:
    return [row[name] for row in rows]


def _save(path: Path, record: Record) -> None:
    path.write_text(json.dumps(record, indent=4, ensure_ascii=False), encoding="utf-8")
