"""The `meta/` of a LeRobot copy. Only what the edit moves, or what was wrong, is written afresh."""

import json
import re
from collections.abc import Mapping
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from usn.formats.arrow_columns import holds_numbers
from usn.formats.arrow_files import rewrite_table, with_rows
from usn.formats.copy import Copy
from usn.formats.edit import Edit
from usn.formats.lerobot.annotations import SUBTASK_TIMES, moved_subtasks
from usn.formats.lerobot.claims import Topic
from usn.formats.lerobot.data_files import DataFiles, rows_by_episode
from usn.formats.lerobot.metadata import (
    ACTION,
    EPISODE,
    EPISODE_STATS,
    EPISODES,
    INDEX,
    INFO,
    STATE,
    STATS,
    Metadata,
    Record,
    by_feature,
    read_lines,
    read_record,
)
from usn.formats.lerobot.moves import Moves
from usn.formats.lerobot.relative import Relative
from usn.formats.lerobot.statistics import (
    are_stale,
    pooled_quantiles,
    refreshed,
    same_channels,
    statistics_of,
)
from usn.formats.limits import SizeBudget
from usn.runtime.progress import progress_bar

# By column of the episodes table, some episodes and their new values.
NewCells = dict[str, tuple[list[int], pa.Array]]


class Feature(NamedTuple):
    """Its values in the source and in the copy."""

    key: str
    before: np.ndarray
    after: np.ndarray


class Description:
    """Made once the copy has its rows.

    Attributes:
        mended: the wrong claims that the user has not rejected.
        keys: the features whose statistics may change.
        rows: of the copy, by its own episode numbers.
    """

    def __init__(
        self,
        source: Metadata,
        files: DataFiles,
        claims: Mapping[str, Topic],
        moves: Moves,
        edit: Edit,
        copy: Copy,
    ) -> None:
        self.source, self.moves, self.edit, self.copy = source, moves, edit, copy
        self.mended = {topic for clause, topic in claims.items() if edit.mends(clause)}
        self._rejected = set(claims.values()) - self.mended
        self.keys = [
            field.name
            for field in files.schema
            if holds_numbers(field.type) and not source.is_picture(field.name)
            if edit.drops or self.mended or field.name in edit.changes
        ]
        self._files = files, DataFiles(copy.place(source.folder), SizeBudget())
        self.rows = rows_by_episode(self._files[1].read([EPISODE])[EPISODE].ravel())

    def write(self) -> None:
        folder = self.source.folder
        self._save(folder / INFO, self.source.info, self._info())
        # GR00T's forks keep a second stats.json, and a version 3 folder may have version 2's lists.
        wholes = {p: read_record(folder, f"meta/{p.name}") for p in folder.glob("meta/stats*.json")}
        lines = {name: self._lines(name) for name in (EPISODES, EPISODE_STATS)}
        tables = {path: self._listed_in(path) for path in self.source.episode_tables}
        records = [*chain(*map(dict.items, [*lines.values(), *tables.values()]))]
        new, columns = {path: dict(old) for path, old in wholes.items()}, NewCells()
        with progress_bar("Measuring features", len(self.keys)) as advance:
            for key in self.keys:  # One at a time, since each may take gigabytes.
                columns |= self._measure(self._read(key), list(new.values()), records)
                advance(1)
        for path, old in wholes.items():
            self._save(path, old, new[path])
        for name, own in lines.items():
            self._write_lines(name, own)
        for path, own in tables.items():
            self._write_table(path, own, columns)
        cameras = set(self.source.of_type("video", "image")) & self.source.statistics.keys()
        if self.edit.drops and cameras:
            self.edit.note("The cameras' statistics are the source's: no frame was measured anew.")

    def _is_due(self, topic: Topic) -> bool:
        """A wrong list of episodes puts every number in doubt."""
        return topic in self.mended or (EPISODES in self.mended and topic not in self._rejected)

    def _info(self) -> Record:
        info, n_episodes = self.source.info, len(self.rows)
        totals: Record = {
            "total_episodes": n_episodes,
            "total_frames": int(self.moves.is_kept.sum()),
        }
        totals = {key: own for key, own in totals.items() if self.edit.drops or self._is_due(key)}
        if "total_tasks" in self.mended:
            totals["total_tasks"] = self.source.n_tasks
        if totals.get("total_episodes") not in (None, info.get("total_episodes")):
            totals["total_videos"] = n_episodes * len(self.source.of_type("video"))
            totals["total_chunks"] = -(-n_episodes // (info.get("chunks_size") or 1000))
            if isinstance(splits := info.get("splits"), dict):
                totals["splits"] = {name: self._split(span) for name, span in splits.items()}
        return info | {key: totals[key] for key in totals.keys() & info.keys()}

    def _split(self, span: object) -> object:
        """Such as '0:80', in the copy's numbers."""
        if not (bounds := re.fullmatch(r"(\d+):(\d+)", str(span))):
            return span
        start, stop = (
            sum(n < int(bound) for n in self.moves.episodes) for bound in bounds.groups()
        )
        is_last = int(bounds[2]) == self.source.info.get("total_episodes")
        return f"{start}:{len(self.rows) if is_last else stop}"

    def _read(self, key: str) -> Feature:
        return Feature(key, *(files.read([key])[key] for files in self._files))

    def _measure(
        self, feature: Feature, wholes: list[Record], records: list[tuple[int, Record]]
    ) -> NewCells:
        """Refresh its statistics in these. Returns the episodes table's new cells, by column."""
        key, old = feature.key, self.source.episode_statistics(feature.key)
        new = {
            n: self._fresh(feature, n, own) for n, own in old.items() if n in self.moves.episodes
        }
        for whole in wholes:
            if key in by_feature(whole):
                whole[key] = self._whole(feature, whole[key], [*old.values()], [*new.values()])
        for episode, record in records:
            if episode in self.moves.episodes and (own := by_feature(record.get("stats")).get(key)):
                record["stats"] = record["stats"] | {key: self._fresh(feature, episode, own)}
        cells = {}
        for name in {name for own in new.values() for name in own if self.source.shares_files}:
            if changed := [n for n, own in new.items() if own.get(name) != old[n].get(name)]:
                cells[f"stats/{key}/{name}"] = changed, pa.array([new[n][name] for n in changed])
        return cells

    def _whole(
        self, feature: Feature, claimed: Record, old: list[Record], new: list[Record]
    ) -> Record:
        """Its statistics over all the episodes, whose own were `old` and are `new`."""
        key, before, after = feature
        is_same = same_channels(before, after, claimed)
        if key == ACTION and STATE in self._files[0].schema.names and are_stale(claimed, before):
            states = self._files[0].read([STATE])[STATE]
            if relative := Relative.behind(claimed, before, states, self.moves.rows):
                states = self._files[1].read([STATE])[STATE]
                found = relative.statistics(claimed, after, states, self.rows)
                return claimed if np.all(is_same) else refreshed(claimed, found, is_same)
        if self._is_due((STATS, key)):
            return refreshed(claimed, statistics_of(after, claimed))
        if np.all(is_same):
            return claimed
        found = statistics_of(after, claimed) | pooled_quantiles(claimed, before, old, new)
        return refreshed(claimed, found, is_same)

    def _fresh(self, feature: Feature, episode: int, claimed: Record) -> Record:
        """Its statistics in one episode."""
        before = feature.before[self.moves.rows[episode]]
        after = feature.after[self.rows[self.moves.episodes[episode].number]]
        is_due = self._is_due((EPISODE_STATS, feature.key))
        if np.all(is_same := not is_due and same_channels(before, after, claimed)):
            return claimed
        return refreshed(claimed, statistics_of(after, claimed), is_same)

    def _described(self, old: Record) -> Record:
        """An episode's line or row. In version 3 its videos stay, and their spans move."""
        if (kept := self.moves.episodes.get(episode := old[EPISODE])) is None:
            return old
        new = dict(old)
        if kept.is_trimmed:
            new = moved_subtasks(old, kept, self.source.required_fps)
        for found in filter(None, (re.fullmatch("videos/(.*)/from_timestamp", key) for key in old)):
            if (delay := self.edit.delay(episode, found[1])) or kept.is_trimmed:
                start, fps = old[found[0]], self.source.required_fps
                new[found[0]] = start + (kept.frames.start + delay) / fps
                new[f"videos/{found[1]}/to_timestamp"] = start + (kept.frames.stop + delay) / fps
        if self.edit.drops or EPISODES in self.mended:
            rows = self.rows[kept.number]
            first, last = rows[[0, -1]].tolist()
            if INDEX in self.moves.old and not self.edit.drops:  # Otherwise it counts afresh.
                first, last = self.moves.old[INDEX][self.moves.rows[episode][[0, -1]]].tolist()
            new |= {EPISODE: kept.number, "length": len(rows)}
            new |= {"dataset_from_index": first, "dataset_to_index": last + 1}
        return {key: new[key] for key in old}

    def _stays(self, episode: int) -> bool:
        """One that has no rows is listed as before, unless its number is now another's."""
        return episode in self.moves.episodes or not self.moves.renumbers

    def _lines(self, name: str) -> dict[int, Record]:
        """The copy's, by the source's episode numbers. Likewise `_listed_in`."""
        old = read_lines(self.source.folder, name)
        lines = {episode: line for episode, line in old.items() if self._stays(episode)}
        if name == EPISODES and EPISODES in self.mended and not self.source.shares_files:
            unlisted = self.moves.episodes.keys() - lines.keys()
            lines |= {episode: {EPISODE: episode, "tasks": [], "length": 0} for episode in unlisted}
        return {episode: self._described(lines[episode]) for episode in sorted(lines)}

    def _listed_in(self, path: Path) -> dict[int, Record]:
        listed = pq.ParquetFile(path).read([EPISODE])[EPISODE].to_pylist()
        return {n: self._described(self.source.episodes[n]) for n in listed if self._stays(n)}

    def _write_lines(self, name: str, new: dict[int, Record]) -> None:
        self.copy.keep(path := self.source.folder / name)
        if new != read_lines(self.source.folder, name):
            text = "".join(f"{json.dumps(line, ensure_ascii=False)}\n" for line in new.values())
            self.copy.target(path).write_text(text, encoding="utf-8")

    def _write_table(self, path: Path, new: dict[int, Record], cells: NewCells) -> None:
        old = {episode: self.source.episodes[episode] for episode in new}
        is_measured = any(not new.keys().isdisjoint(episodes) for episodes, _ in cells.values())
        self.copy.keep(path)
        if not new:
            self.copy.leave_out(path)
        elif self.edit.drops or new != old or is_measured:
            change = partial(_with_rows, old=old, new=new, cells=cells, trims=self.edit.trims)
            rewrite_table(path, self.copy.target(path), change)

    def _save(self, path: Path, old: Record, new: Record) -> None:
        self.copy.keep(path)
        if new != old:
            text = json.dumps(new, indent=4, ensure_ascii=False)
            self.copy.target(path).write_text(text, encoding="utf-8")


def _with_rows(
    table: pa.Table, old: dict[int, Record], new: dict[int, Record], cells: NewCells, trims: bool
) -> pa.Table:
    table = table.filter([episode in new for episode in table[EPISODE].to_pylist()])
    listed = table[EPISODE].to_pylist()
    for at, field in enumerate(table.schema):
        if field.name in cells:
            episodes, own = cells[field.name]
            places = pd.Index(episodes).get_indexer(pd.Index(listed))
            own = own.take(places[places >= 0]).cast(field.type, safe=False)
            table = table.set_column(
                at, field, with_rows(table[at], np.flatnonzero(places >= 0), own)
            )
        elif not field.name.startswith("stats/"):
            values = [new[episode][field.name] for episode in listed]
            if trims and SUBTASK_TIMES.fullmatch(field.name):  # They were whole seconds.
                table = table.set_column(at, field.name, pa.array(values, pa.list_(pa.float64())))
            elif values != [old[episode][field.name] for episode in listed]:
                table = table.set_column(at, field, pa.array(values).cast(field.type, safe=False))
    return table
