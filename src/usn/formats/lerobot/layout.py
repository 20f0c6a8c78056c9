"""A LeRobot folder as a whole: the roles of its keys, and what becomes of each file in a copy."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from usn.errors import UsnError
from usn.formats.arrow_columns import holds_numbers
from usn.formats.arrow_files import edited_table, rewrite_rows
from usn.formats.base import Format
from usn.formats.copy import Copy
from usn.formats.edit import Edit
from usn.formats.interpret.clock import is_time
from usn.formats.interpret.robot_states import describe_cameras
from usn.formats.lerobot.annotations import LANGUAGE_EVENTS, with_moved_language
from usn.formats.lerobot.claims import find_contradictions
from usn.formats.lerobot.data_files import DataFiles
from usn.formats.lerobot.describing import Description
from usn.formats.lerobot.metadata import EPISODE, FRAME, INDEX, TIMESTAMP, Metadata, is_lerobot
from usn.formats.lerobot.moves import Moves
from usn.formats.lerobot.side_files import write_side_files
from usn.formats.names import NoRoles, Roles, assign_roles, is_bookkeeping
from usn.formats.source import Loader, Source, count, quote
from usn.formats.videos import Cut, cut_videos
from usn.runtime.progress import progress_bar
from usn.video.footage import Footage

PROVENANCE_KEY = "lerobot"
_STATE = re.compile(r"(observations?|obs|states?)(\..+)?")
_ACTION = re.compile(r"actions?(\..+)?")


class LeRobot(Format):
    derived = f"{Format.derived}|{_ACTION.pattern}"

    @classmethod
    def matches(cls, path: Path) -> bool:
        return is_lerobot(path)

    @classmethod
    def footage(cls, path: Path) -> Footage | None:
        metadata = Metadata.read(path)
        return Footage(metadata.clips, metadata.of_type("video"), True)

    def read(self) -> Source:
        reading = self.reading
        self.metadata = metadata = Metadata.read(self.path)
        self.files = files = DataFiles(self.path, reading.budget)
        keys = files.schema.names
        if EPISODE not in keys:
            raise UsnError(f"its data has no '{EPISODE}', which every LeRobot row has.")
        hints = _hints(metadata, files.schema)
        if not hints["observation"] and "observation" not in reading.mapping:
            raise NoRoles(
                f"it has no state among {quote(keys, 40)}, and usn does not decode LeRobot's "
                "cameras. If one of those is the robot's state, give it as --map observation=NAME."
            )
        roles = assign_roles(keys, reading, hints)
        wanted = [key for own in roles.values() for key in own] + [EPISODE, FRAME, INDEX, TIMESTAMP]
        self._columns = columns = files.read([key for key in keys if key in wanted])
        if columns[EPISODE].dtype.kind not in "iu":
            raise UsnError(f"'{EPISODE}' must be a whole number in every row. Correct it.")

        def load(key: str) -> np.ndarray:
            return columns[key] if key in columns else files.read([key])[key]

        fields: dict[str, Loader] = {key: partial(load, key) for key in keys}
        used, cameras = roles["action"] + roles["observation"], metadata.of_type("video", "image")
        missing = missing_videos(metadata, np.unique(columns[EPISODE]).tolist())
        spoiled = sorted(metadata.with_lacking_statistics().intersection(keys).difference(cameras))
        checked = columns | {key: load(key) for key in spoiled}
        self.claims = find_contradictions(metadata, checked, used + spoiled, keys)
        return Source(
            f"a LeRobot {metadata.version} data set",
            fields,
            notes=describe_cameras(cameras) + missing,
            place=files.place,
            hints=hints,
            value_names={key: metadata.names(key) for key in used},
            has_whole_episodes=True,
            fps=metadata.fps,
            contradictions=list(self.claims),
            provenance={PROVENANCE_KEY: {"version": metadata.version, "cameras": cameras}},
        )

    def files_by_row(self, title: str, n_rows: int) -> np.ndarray:
        return np.repeat(np.array(self.files.paths, object), [*self.files.lengths.values()])

    def write(self, edit: Edit, copy: Copy) -> None:
        moves = Moves(self.source, edit.kept, self.metadata.fps)
        self._columns.clear()  # To make room: the statistics need them only one at a time.
        if missing := missing_videos(self.metadata, moves.rows):
            edit.note(f"{missing[0]} The copy lacks them too, and LeRobot's loader needs them.")
        self._write_data(moves, edit, copy)
        vars(moves).pop("new", None)  # Likewise. It is made again if a side file needs it.
        self._write_videos(moves, edit, copy)
        Description(self.metadata, self.files, self.claims, moves, edit, copy).write()
        write_side_files(self.path, moves, edit, copy)

    def _write_data(self, moves: Moves, edit: Edit, copy: Copy) -> None:
        if edit.drops:
            edit = replace(edit, changes={**edit.changes, **moves.counters()})
        if edit.trims and LANGUAGE_EVENTS in self.source.fields:
            edit.note(f"Any '{LANGUAGE_EVENTS}' of the trimmed steps went with them.")
        lengths = list(self.files.lengths.values())
        numbers = np.split(moves.old[EPISODE], np.cumsum(lengths)[:-1])
        with progress_bar("Writing data files", len(lengths)) as advance:
            for path, own, part in zip(self.files.paths, numbers, edit.parts(lengths), strict=True):
                self._write_file(path, own, moves, part, copy)
                advance(1)

    def _write_file(
        self, path: Path, own: np.ndarray, moves: Moves, edit: Edit, copy: Copy
    ) -> None:
        """`own` has the episode of each of its rows."""

        def change(table: pa.Table, rows: slice) -> pa.Table:
            return edited_table(with_moved_language(table, own[rows], moves), edit.part(rows))

        if not edit.kept.any():
            copy.leave_out(path)
            return
        # In version 2, a file is named after its episode.
        if not (self.metadata.shares_files or np.ptp(own)) and moves.is_renumbered(own[0]):
            copy.rename(path, self.metadata.path_of("data_path", moves.episodes[own[0]].number))
        if edit.is_empty:
            copy.clone(path)
        else:
            rewrite_rows(path, copy.target(path), change, grouped_by=EPISODE)

    def _write_videos(self, moves: Moves, edit: Edit, copy: Copy) -> None:
        metadata, cuts = self.metadata, []
        clips = {episode: metadata.clips(episode) for episode in moves.rows}
        used = {clip.path for episode in moves.episodes for clip in clips[episode].values()}
        copy.leave_out(*{clip.path for own in clips.values() for clip in own.values()} - used)
        copy.keep(*used)
        if metadata.shares_files:
            if edit.drops and any(map(Path.is_file, used)):
                edit.note(
                    "The videos keep the frames that were left out, and each episode's offsets "
                    "skip them. To stream the copy, use LeRobot 0.7.1 or later: 0.6.1 does not."
                )
            return
        for episode, kept in moves.episodes.items():
            for camera, (path, *_) in clips[episode].items():
                copy.rename(path, metadata.clips(kept.number)[camera].path)
                delay = edit.delay(episode, camera)
                if (kept.is_trimmed or delay) and path.is_file():
                    rate = moves.rate(episode) or metadata.required_fps
                    is_depth = metadata.is_depth(camera)
                    cuts.append(Cut(path, kept.frames, kept.n_frames, rate, is_depth, delay))
        cut_videos(cuts, edit, copy)


def missing_videos(metadata: Metadata, episodes: Iterable[int]) -> list[str]:
    paths = {clip.path for number in episodes for clip in metadata.clips(number).values()}
    if not (n_missing := sum(not path.is_file() for path in paths)):
        return []
    return [f"The folder lacks {n_missing:,} of its {count(len(paths), 'video')}."]


def _hints(metadata: Metadata, schema: pa.Schema) -> Roles:
    numbers = [
        field.name
        for field in schema
        if holds_numbers(field.type) and not metadata.is_picture(field.name)
        if not is_time(field.name) and not is_bookkeeping(field.name.rpartition(".")[2])
    ]
    hints = {
        "observation": _without_parts([key for key in numbers if _STATE.fullmatch(key)]),
        "episode": [EPISODE],
        # A missing frame is reported, and does not split its episode.
        "step": [],
    }
    optional = {
        "action": _without_parts([key for key in numbers if _ACTION.fullmatch(key)]),
        "reward": ["next.reward"] * ("next.reward" in numbers),
        "done": ["next.done"] * ("next.done" in numbers),
    }
    return hints | {role: keys for role, keys in optional.items() if keys}


def _without_parts(keys: list[str]) -> list[str]:
    """Beside 'action', 'action.gripper' says the same again."""
    return [key for key in keys if not any(key.startswith(f"{whole}.") for whole in keys)]
