"""The rows of a LeRobot folder, and the roles of its keys."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from usn.errors import UsnError
from usn.formats.arrow_tables import holds_numbers, to_numpy, unpacked_size
from usn.formats.clock import is_time
from usn.formats.lerobot.claims import find_contradictions
from usn.formats.lerobot.metadata import EPISODE, FRAME, INDEX, TIMESTAMP, Metadata
from usn.formats.limits import SizeBudget, check_rows
from usn.formats.names import NoRoles, Roles, assign_roles, is_bookkeeping
from usn.formats.robot_states import Header, describe_cameras
from usn.formats.source import (
    BadCell,
    Loader,
    Reading,
    Source,
    count,
    natural_key,
    quote,
    reporting,
)
from usn.formats.storage import LeRobot

PROVENANCE_KEY = "lerobot"
_STATE = re.compile(r"(observations?|obs|states?)(\..+)?")
_ACTION = re.compile(r"actions?(\..+)?")


class DataFiles:
    """The Parquet files under `data/` that have rows, as one table."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.footers, self._names = folder, dict[Path, pq.FileMetaData](), list[str]()
        for path in sorted((folder / "data").rglob("[!.]*.parquet"), key=natural_key):
            with reporting(name := path.relative_to(folder).as_posix()):
                if (footer := pq.read_metadata(path)).num_rows:
                    self.footers[path] = footer
                    self._names.append(name)
        if not self.footers:
            raise UsnError("it is a LeRobot folder with no rows under data/. Copy it again.")
        self.lengths = [footer.num_rows for footer in self.footers.values()]
        self._starts = [0, *accumulate(self.lengths)]
        check_rows(self._starts[-1])
        self.schema = pq.read_schema(next(iter(self.footers)))

    def place(self, row: int) -> str:
        at = bisect_right(self._starts, row) - 1
        return f"row {row - self._starts[at]} of {self._names[at]}"

    def read(self, keys: Sequence[str], budget: SizeBudget) -> dict[str, np.ndarray]:
        """All at once, since opening thousands of files takes longer than reading them."""
        for key in keys:
            budget.spend(key, sum(unpacked_size(footer, key) for footer in self.footers.values()))
        tables = []
        for name, (path, footer) in zip(self._names, self.footers.items(), strict=True):
            with (
                reporting(name),
                pq.ParquetFile(path, metadata=footer, page_checksum_verification=True) as file,
            ):
                tables.append(table := file.read(keys, use_threads=False))
                if absent := [key for key in keys if key not in table.column_names]:
                    raise UsnError(f"it lacks {quote(absent)}. Correct or remove that file.")
        return {key: self._joined(key, [table[key] for table in tables]) for key in keys}

    def _joined(self, key: str, pieces: list[pa.ChunkedArray]) -> np.ndarray:
        try:
            joined = pa.concat_tables(
                [pa.table({key: piece}) for piece in pieces], promote_options="permissive"
            )
            return to_numpy(joined[key].combine_chunks())
        except BadCell as error:
            raise UsnError(f"{quote([key])} at {self.place(error.row)} {error.problem}") from None
        except pa.ArrowTypeError as error:
            raise UsnError(f"the files disagree on what {quote([key])} holds ({error}).") from error


def read_lerobot(folder: Path, reading: Reading) -> Source:
    metadata, files = Metadata.read(folder), DataFiles(folder)
    keys = files.schema.names
    if EPISODE not in keys:
        raise UsnError(f"its data has no '{EPISODE}', which every LeRobot row has.")
    hints = _hints(metadata, files.schema)
    if not hints["observation"] and "observation" not in reading.mapping:
        raise NoRoles(
            f"it has no state among {quote(keys, 40)}, and usn does not decode LeRobot's cameras. "
            "If one of those is the robot's state, give it as --map observation=NAME."
        )
    roles = assign_roles(keys, reading, hints)
    wanted = [key for own in roles.values() for key in own] + [EPISODE, FRAME, INDEX, TIMESTAMP]
    columns = files.read([key for key in keys if key in wanted], reading.budget)
    if columns[EPISODE].dtype.kind not in "iu":
        raise UsnError(f"'{EPISODE}' must be a whole number in every row. Correct it.")

    def load(key: str) -> np.ndarray:
        return columns[key] if key in columns else files.read([key], reading.budget)[key]

    fields: dict[str, Loader] = {key: partial(load, key) for key in keys}
    used, cameras = [*roles["action"], *roles["observation"]], metadata.of_type("video", "image")
    return Source(
        f"a LeRobot {metadata.version} data set",
        fields,
        notes=describe_cameras(cameras) + missing_videos(metadata, columns[EPISODE]),
        place=files.place,
        hints=hints,
        value_names={key: metadata.names(key) for key in used},
        has_whole_episodes=True,
        fps=metadata.fps,
        contradictions=find_contradictions(metadata, columns, used, keys),
        provenance={PROVENANCE_KEY: {"version": metadata.version, "cameras": cameras}},
        storage=LeRobot(folder, dict(zip(files.footers, files.lengths, strict=True))),
    )


def missing_videos(metadata: Metadata, episodes: np.ndarray) -> list[str]:
    numbers = np.unique(episodes).tolist()
    paths = {clip.path for number in numbers for clip in metadata.clips(number).values()}
    if not (n_missing := sum(not path.is_file() for path in paths)):
        return []
    return [f"The folder lacks {n_missing:,} of its {count(len(paths), 'video')}."]


def is_picture(metadata: Metadata, key: str) -> bool:
    """Also a depth map or a point cloud that is stored as numbers."""
    is_bytes = metadata.features.get(key, {}).get("dtype") == "uint8"
    return Header((1, *metadata.shape(key)), np.dtype("u1" if is_bytes else "f4")).is_picture


def _hints(metadata: Metadata, schema: pa.Schema) -> Roles:
    numbers = [
        field.name
        for field in schema
        if holds_numbers(field.type) and not is_picture(metadata, field.name)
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
