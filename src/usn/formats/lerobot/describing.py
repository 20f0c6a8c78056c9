"""The `meta/` of a LeRobot copy. Only what the edit moves, or what was wrong, is written afresh."""

import json
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from usn.formats.arrow_columns import holds_numbers
from usn.formats.arrow_files import rewrite_table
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
    statistics_in_row,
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


class Description:
    """Made once the copy has its rows.

    Attributes:
        mended: the wrong claims that the user has not rejected.
        before, after: by key, the source's and the copy's values, if its statistics may change.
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
        changed = {*edit.changes, STATE} if edit.changes else ()
        keys = [
            field.name
            for field in files.schema
            if holds_numbers(field.type) and not source.is_picture(field.name)
            if edit.drops or self.mended or field.name in changed
        ]
        self.before = files.read(keys, SizeBudget())
        after = DataFiles(copy.place(source.folder)).read([*{*keys, EPISODE}], SizeBudget())
        self.after = {key: after[key] for key in keys}
        self.rows = rows_by_episode(after[EPISODE].ravel())

    def write(self) -> None:
        folder = self.source.folder
        self._save(folder / INFO, self.source.info, self._info())
        for path in folder.glob("meta/stats*.json"):  # GR00T's forks keep a second one.
            old = read_record(folder, f"meta/{path.name}")
            own = by_feature(old).items()
            self._save(path, old, old | {key: self._whole(key, claimed) for key, claimed in own})
        # A version 3 folder may have kept version 2's lists.
        for name in (EPISODES, EPISODE_STATS):
            self._write_lines(name)
        for path in self.source.episode_tables:
            self._write_table(path)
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

    def _whole(self, key: str, claimed: Record) -> Record:
        """One feature's statistics over all the episodes."""
        if key not in self.after:
            return claimed
        before, after = self.before[key], self.after[key]
        is_same = same_channels(before, after, claimed)
        if key == ACTION and are_stale(claimed, before):
            states = self.before.get(STATE)
            if relative := Relative.behind(claimed, before, states, self.moves.rows):
                found = relative.statistics(claimed, after, self.after[STATE], self.rows)
                return claimed if np.all(is_same) else refreshed(claimed, found, is_same)
        if self._is_due((STATS, key)):
            return refreshed(claimed, statistics_of(after, claimed))
        if np.all(is_same):
            return claimed
        listed = self.source.episode_statistics
        old = [own.get(key, {}) for own in listed.values()]
        staying = [n for n in self.moves.episodes if key in listed.get(n, ())]
        new = [self._fresh(n, {key: listed[n][key]})[key] for n in staying]
        found = statistics_of(after, claimed) | pooled_quantiles(claimed, before, old, new)
        return refreshed(claimed, found, is_same)

    def _fresh(self, episode: int, statistics: Mapping[str, Record]) -> dict[str, Record]:
        """One episode's statistics. A camera's are left as they are."""
        new = dict(statistics)
        for key in statistics.keys() & self.after.keys():
            before = self.before[key][self.moves.rows[episode]]
            after, claimed = (
                self.after[key][self.rows[self.moves.episodes[episode].number]],
                new[key],
            )
            is_same = not self._is_due((EPISODE_STATS, key)) and same_channels(
                before, after, claimed
            )
            if not np.all(is_same):
                new[key] = refreshed(claimed, statistics_of(after, claimed), is_same)
        return new

    def _described(self, old: Record) -> Record:
        """An episode's line or row. In version 3 its videos stay, and their spans move."""
        if (kept := self.moves.episodes.get(episode := old[EPISODE])) is None:
            return old
        new = dict(old)
        if kept.is_trimmed:
            fps = self.source.required_fps
            new = moved_subtasks(old, kept, fps)
            for key in [key for key in old if re.fullmatch("videos/.*/from_timestamp", key)]:
                new[key] = old[key] + kept.frames.start / fps
                new[key.replace("/from_t", "/to_t")] = old[key] + kept.frames.stop / fps
        if self.edit.drops or EPISODES in self.mended:
            rows = self.rows[kept.number]
            first, last = np.ravel(
                self.after[INDEX][rows[[0, -1]]] if INDEX in self.after else rows[[0, -1]]
            ).tolist()
            new |= {EPISODE: kept.number, "length": len(rows)}
            new |= {"dataset_from_index": first, "dataset_to_index": last + 1}
        if isinstance(old.get("stats"), dict):
            new["stats"] = old["stats"] | self._fresh(episode, by_feature(old["stats"]))
        for key, own in self._fresh(episode, statistics_in_row(old)).items():
            new |= {f"stats/{key}/{name}": value for name, value in own.items()}
        return {key: new[key] for key in old}

    def _stays(self, episode: int) -> bool:
        """One that has no rows is listed as before, unless its number is now another's."""
        return episode in self.moves.episodes or not self.moves.renumbers

    def _write_lines(self, name: str) -> None:
        path, old = self.source.folder / name, read_lines(self.source.folder, name)
        lines = {episode: line for episode, line in old.items() if self._stays(episode)}
        if name == EPISODES and EPISODES in self.mended and not self.source.shares_files:
            unlisted = self.moves.episodes.keys() - lines.keys()
            lines |= {episode: {EPISODE: episode, "tasks": [], "length": 0} for episode in unlisted}
        new = {episode: self._described(lines[episode]) for episode in sorted(lines)}
        self.copy.keep(path)
        if new != old:
            text = "".join(f"{json.dumps(line, ensure_ascii=False)}\n" for line in new.values())
            self.copy.target(path).write_text(text, encoding="utf-8")

    def _write_table(self, path: Path) -> None:
        listed = pq.ParquetFile(path).read([EPISODE])[EPISODE].to_pylist()
        stays = list(map(self._stays, listed))
        old = [self.source.episodes[episode] for episode in listed if self._stays(episode)]
        new = list(map(self._described, old))
        self.copy.keep(path)
        if not old:
            self.copy.leave_out(path)
        elif self.edit.drops or new != old:
            change = partial(_with_rows, stays=stays, old=old, new=new, trims=self.edit.trims)
            rewrite_table(path, self.copy.target(path), change)

    def _save(self, path: Path, old: Record, new: Record) -> None:
        self.copy.keep(path)
        if new != old:
            text = json.dumps(new, indent=4, ensure_ascii=False)
            self.copy.target(path).write_text(text, encoding="utf-8")


def _with_rows(
    table: pa.Table, stays: list[bool], old: list[Record], new: list[Record], trims: bool
) -> pa.Table:
    table = table.filter(stays)
    for at, field in enumerate(table.schema):
        values = [row[field.name] for row in new]
        if trims and SUBTASK_TIMES.fullmatch(field.name):  # They were whole seconds.
            table = table.set_column(at, field.name, pa.array(values, pa.list_(pa.float64())))
        elif values != [row[field.name] for row in old]:
            table = table.set_column(at, field, pa.array(values).cast(field.type, safe=False))
    return table
