"""What a LeRobot folder's `meta/` says: features, episodes, statistics and where videos are."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Self

import numpy as np
import pyarrow.parquet as pq

from usn.errors import UsnError
from usn.formats.interpret.clock import as_rate
from usn.formats.interpret.robot_states import Header
from usn.formats.source import Reading, natural_key, read_text, reporting
from usn.video.footage import Clip

ACTION, STATE = "action", "observation.state"
INFO, STATS = "meta/info.json", "meta/stats.json"
EPISODES, EPISODE_STATS = "meta/episodes.jsonl", "meta/episodes_stats.jsonl"
EPISODE_TABLES = "meta/episodes"
EPISODE, FRAME, INDEX, TIMESTAMP = "episode_index", "frame_index", "index", "timestamp"

Record = dict[str, Any]


def is_lerobot(path: Path) -> bool:
    return (path / INFO).is_file() and b'"codebase_version"' in (path / INFO).read_bytes()


@dataclass(frozen=True)
class Metadata:
    folder: Path
    info: Record

    @classmethod
    def read(cls, folder: Path) -> Self:
        metadata = cls(folder, read_record(folder, INFO))
        if not metadata.version.startswith(("v2.", "v3.")):
            raise UsnError(
                f"it is a LeRobot data set of version {metadata.version}, and usn reads v2 and v3. "
                "Convert it with LeRobot."
            )
        features = metadata.info.get("features")
        if not isinstance(features, dict) or not all(type(f) is dict for f in features.values()):
            raise UsnError(f"{INFO} does not describe the 'features'. Copy it again.")
        return metadata

    @property
    def version(self) -> str:
        return str(self.info.get("codebase_version"))

    @property
    def shares_files(self) -> bool:
        """From v3 on, a data file or a video holds many episodes."""
        return self.version.startswith("v3")

    @property
    def fps(self) -> float | None:
        return as_rate(self.info.get("fps"))

    @property
    def required_fps(self) -> float:
        if self.fps is None:
            raise UsnError(f"{INFO} gives no 'fps', by which to cut the videos. Correct it.")
        return self.fps

    @property
    def features(self) -> dict[str, Record]:
        return self.info["features"]

    def of_type(self, *kinds: str) -> list[str]:
        return [key for key, feature in self.features.items() if _kind(feature) in kinds]

    def shape(self, key: str) -> list[int]:
        """Of a feature's row; empty if none is given."""
        shape = self.features.get(key, {}).get("shape")
        return shape if isinstance(shape, list) and all(type(n) is int for n in shape) else []

    def is_picture(self, key: str) -> bool:
        """Also a depth map or a point cloud that is stored as numbers."""
        is_bytes = self.features.get(key, {}).get("dtype") == "uint8"
        return Header((1, *self.shape(key)), np.dtype("u1" if is_bytes else "f4")).is_picture

    def is_depth(self, camera: str) -> bool:
        about = _video_info(self.features[camera])
        return bool(about.get("video.is_depth_map") or about.get("is_depth_map"))

    def names(self, key: str) -> tuple[str, ...]:
        """Of a feature's values. They may be listed, nested, grouped or numbered."""
        return tuple(_flattened(self.features.get(key, {}).get("names")))

    @cached_property
    def episode_tables(self) -> list[Path]:
        return sorted((self.folder / EPISODE_TABLES).rglob("*.parquet"), key=natural_key)

    @cached_property
    def episodes(self) -> dict[int, Record]:
        """Without version 3's statistics, which as Python's numbers could take gigabytes."""
        if not self.shares_files:
            return read_lines(self.folder, EPISODES)
        return self._rows(re.compile("(?!stats/)(.*)"))

    def episode_statistics(self, key: str) -> dict[int, Record]:
        """Of one feature, by episode and statistic."""
        if not self.shares_files:
            return {n: own[key] for n, own in self._listed_statistics.items() if key in own}
        return self._rows(re.compile(f"stats/{re.escape(key)}/([^/]+)"))

    @cached_property
    def _listed_statistics(self) -> dict[int, dict[str, Record]]:
        lines = read_lines(self.folder, EPISODE_STATS)
        return {number: by_feature(line.get("stats")) for number, line in lines.items()}

    def _rows(self, pattern: re.Pattern[str]) -> dict[int, Record]:
        """The columns of the episodes table that match, each named by the pattern's group."""
        rows = dict[int, Record]()
        with reporting(EPISODE_TABLES):
            for file in map(pq.ParquetFile, self.episode_tables):
                stored = file.schema_arrow.names
                if names := {m[0]: m[1] for m in map(pattern.fullmatch, stored) if m}:
                    own = file.read(list(names)).rename_columns(names).to_pylist()
                    rows |= zip(file.read([EPISODE])[EPISODE].to_pylist(), own, strict=True)
        return rows

    @cached_property
    def statistics(self) -> dict[str, Record]:
        """Of all the episodes together."""
        is_there = (self.folder / STATS).is_file()
        return by_feature(read_record(self.folder, STATS)) if is_there else {}

    def with_lacking_statistics(self) -> set[str]:
        """The features whose mean is NaN or infinite."""
        records = [
            self.statistics,
            *([] if self.shares_files else self._listed_statistics.values()),
        ]
        means = {(key, str(own.get("mean"))) for record in records for key, own in record.items()}
        return {key for key, mean in means if re.search("nan|inf", mean)}

    @cached_property
    def n_tasks(self) -> int | None:
        if (table := self.folder / "meta/tasks.parquet").is_file():
            return pq.read_metadata(table).num_rows
        if (lines := self.folder / "meta/tasks.jsonl").is_file():
            return sum(bool(line.strip()) for line in lines.read_bytes().splitlines())
        return None

    def clips(self, episode: int) -> dict[str, Clip]:
        """By camera, for the source's own `episode_index`. Step n is n / fps seconds in."""
        cameras = self.of_type("video") if self.info.get("video_path") else []
        if not self.shares_files:
            return {c: Clip(self.path_of("video_path", episode, video_key=c)) for c in cameras}
        row, clips = self.episodes.get(episode, {}), {}
        for camera in cameras:
            keys = ("chunk_index", "file_index", "from_timestamp")
            chunk, file, start = (row.get(f"videos/{camera}/{key}") for key in keys)
            if chunk is not None and file is not None and start is not None:
                place = {"video_key": camera, "chunk_index": chunk, "file_index": file}
                stop = row.get(f"videos/{camera}/to_timestamp") or np.inf
                clips[camera] = Clip(self.path_of("video_path", episode, **place), start, stop)
        return clips

    def path_of(self, template: str, episode: int, **place: str | int) -> Path:
        try:
            chunk = episode // (self.info.get("chunks_size") or 1000)
            place = {"chunk_index": chunk} | place
            name = self.info[template].format(episode_index=episode, episode_chunk=chunk, **place)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise UsnError(f"'{template}' in {INFO} names no file. Correct it.") from error
        if Path(name).anchor or ".." in (*Path(name).parts, *PurePosixPath(name).parts):
            raise UsnError(f"'{template}' in {INFO} leads out of the folder. Correct it.")
        return self.folder / name


def read_record(folder: Path, name: str) -> Record:
    with reporting(name):
        if not isinstance(record := json.loads(read_text(folder / name, Reading())), dict):
            raise ValueError("it is not a JSON object")
    return record


def read_lines(folder: Path, name: str) -> dict[int, Record]:
    """By episode. A file that is missing has none."""
    if not (folder / name).is_file():
        return {}
    with reporting(name):
        lines = read_text(folder / name, Reading()).split("\n")
        records = [json.loads(line) for line in lines if line.strip()]
        if not all(isinstance(r, dict) and isinstance(r.get(EPISODE), int) for r in records):
            raise ValueError(f"a line has no '{EPISODE}'")
    return {record[EPISODE]: record for record in records}


def by_feature(statistics: Any) -> dict[str, Record]:
    listed = statistics.items() if isinstance(statistics, dict) else ()
    return {key: own for key, own in listed if isinstance(own, dict)}


def _video_info(feature: Record) -> Record:
    about = feature.get("info") or feature.get("video_info")
    return about if isinstance(about, dict) else {}


def _kind(feature: Record) -> Any:
    """GR00T's own sets give a video the type of its pixels."""
    is_encoded = feature.get("dtype") == "uint8" and "video.codec" in _video_info(feature)
    return "video" if is_encoded else feature.get("dtype")


def _flattened(names: Any) -> Iterator[str]:
    if isinstance(names, dict) and all(isinstance(place, int) for place in names.values()):
        yield from sorted(names, key=names.__getitem__)
    elif isinstance(names, dict | list):
        for part in names.values() if isinstance(names, dict) else names:
            yield from _flattened(part)
    elif names is not None:
        yield str(names)
