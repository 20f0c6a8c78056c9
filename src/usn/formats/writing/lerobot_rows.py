"""The data files and videos of a LeRobot folder. `lerobot_metadata` then describes them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from usn.formats.lerobot.metadata import EPISODE, FRAME, INDEX, TIMESTAMP, Metadata
from usn.formats.lerobot.reader import missing_videos
from usn.formats.lerobot.statistics import rows_by_episode
from usn.formats.source import Source, count
from usn.formats.storage import LeRobot
from usn.formats.writing.edit import Cells, Edit, Unwritable
from usn.formats.writing.lerobot_metadata import Kept, write_metadata
from usn.formats.writing.tables import edited_table, rewrite_table
from usn.formats.writing.videos import cut_video, link_video
from usn.runtime.progress import progress_bar

# LeRobot's own tolerance, within which a timestamp is its frame's number over the rate.
ON_TIME = 1e-4


def write_lerobot(source: Source, edit: Edit, copy_of: Callable[[Path], Path]) -> None:
    stored = source.storage
    assert isinstance(stored, LeRobot)
    metadata = Metadata.read(stored.folder)
    keys = [key for key in (EPISODE, FRAME, TIMESTAMP) if key in source.fields]
    columns = {key: np.asarray(source.fields[key]()).ravel() for key in keys}
    if missing := missing_videos(metadata, columns[EPISODE]):
        edit.note(f"{missing[0]} The copy lacks them too, and LeRobot's loader needs them.")
    if edit.is_empty and not source.contradictions:
        return
    rows = rows_by_episode(columns[EPISODE])
    kept = _kept_episodes(rows, columns.get(FRAME), edit.kept)
    refreshed = list(source.fields if edit.drops or source.contradictions else edit.changes)
    if edit.drops:
        counters = _counters(columns, rows, kept, edit.kept, metadata.fps)
        counted = {key: cells for key, cells in counters.items() if key in source.fields}
        edit = replace(edit, changes={**edit.changes, **counted})
    copy = _Copy(metadata, kept, copy_of)
    copy.write_data(stored.files, columns[EPISODE], edit)
    if edit.drops:
        copy.write_videos(list(rows), edit)
    write_metadata(metadata, kept, refreshed, len(kept) < len(rows), copy_of)


def _kept_episodes(
    rows: Mapping[int, np.ndarray], frames: np.ndarray | None, is_kept: np.ndarray
) -> dict[int, Kept]:
    places = {episode: np.flatnonzero(is_kept[own]) for episode, own in rows.items()}
    renumbers, kept = not all(map(len, places.values())), dict[int, Kept]()
    for episode, steps in places.items():
        if not len(steps):
            continue
        if steps[-1] - steps[0] >= len(steps):
            raise Unwritable(
                f"episode {episode} would lose rows from its middle, unlike its video."
            )
        own = np.arange(len(rows[episode])) if frames is None else frames[rows[episode]]
        first, last, end = (int(own[at] - own[0]) for at in (steps[0], steps[-1], -1))
        number = len(kept) if renumbers else episode
        kept[episode] = Kept(number, range(first, last + 1), end - last)
    return kept


def _counters(
    columns: Mapping[str, np.ndarray],
    rows: Mapping[int, np.ndarray],
    kept: Mapping[int, Kept],
    is_kept: np.ndarray,
    fps: float | None,
) -> dict[str, Cells]:
    """The columns that count rows, episodes and seconds, for the rows that stay."""
    new = {key: values.astype(np.float64) for key, values in columns.items()}
    new[INDEX] = np.cumsum(is_kept) - 1.0
    for episode, (number, frames, _) in kept.items():
        own = rows[episode]
        new[EPISODE][own] = number
        if frames.start and FRAME in new:
            new[FRAME][own] -= frames.start
        if frames.start and TIMESTAMP in new:
            times, n_cut = new[TIMESTAMP][own], int(is_kept[own].argmax())
            nominal = np.arange(len(own)) / (fps or np.nan)
            if np.allclose(times, nominal, rtol=0, atol=ON_TIME):
                new[TIMESTAMP][own[n_cut:]] = nominal[: len(own) - n_cut]
            else:
                new[TIMESTAMP][own] = times - (times[n_cut] - times[0])
    is_changed = {key: is_kept & (values != columns.get(key, -1)) for key, values in new.items()}
    return {key: Cells(np.flatnonzero(at), new[key][at, None]) for key, at in is_changed.items()}


@dataclass(frozen=True)
class _Copy:
    metadata: Metadata
    kept: Mapping[int, Kept]
    copy_of: Callable[[Path], Path]

    def write_data(self, files: Mapping[Path, int], episodes: np.ndarray, edit: Edit) -> None:
        lengths, written = list(files.values()), []
        numbers = np.split(episodes, np.cumsum(lengths)[:-1])
        for path, own, part in zip(files, numbers, edit.parts(lengths), strict=True):
            if part.is_empty:
                continue
            self.copy_of(path).unlink()
            if part.kept.any():
                written.append((path, self._name_in_copy(path, own), part))
        # Only now, since a file may take the name of another.
        for path, name, part in written:
            (target := self.copy_of(name)).parent.mkdir(parents=True, exist_ok=True)
            change: Callable[[pa.Table], pa.Table] = partial(edited_table, edit=part)
            rewrite_table(path, target, change)

    def write_videos(self, episodes: list[int], edit: Edit) -> None:
        metadata = self.metadata
        clips = {episode: metadata.clips(episode) for episode in episodes}
        paths = {clip.path for own in clips.values() for clip in own.values()}
        if metadata.shares_files:
            paths -= {clip.path for episode in self.kept for clip in clips[episode].values()}
        for path in paths:
            self.copy_of(path).unlink(missing_ok=True)
        if metadata.shares_files:
            return
        cuts = []
        for episode, kept in self.kept.items():
            for camera, (path, _) in clips[episode].items():
                target = self.copy_of(metadata.clips(kept.number)[camera].path)
                if path.is_file() and kept.is_trimmed:
                    cuts.append((path, target, kept.frames, metadata.features[camera]))
                elif path.is_file():
                    link_video(path, target)
        if not cuts:
            return
        with progress_bar("Cutting videos", len(cuts)) as advance:
            for path, target, frames, feature in cuts:
                about = feature.get("info") or feature.get("video_info") or {}
                is_depth = bool(about.get("video.is_depth_map") or about.get("is_depth_map"))
                codec = str(about.get("video.codec"))
                cut_video(path, target, frames, metadata.required_fps, codec, is_depth)
                advance(1)
        edit.note(f"Cut {count(len(cuts), 'video')} to the trimmed episodes, by encoding anew.")

    def _name_in_copy(self, path: Path, episodes: np.ndarray) -> Path:
        """In version 2, a file is named after its episode."""
        old = int(episodes[0])
        if self.metadata.shares_files or np.ptp(episodes) or self.kept[old].number == old:
            return path
        return self.metadata.path_of("data_path", self.kept[old].number)
