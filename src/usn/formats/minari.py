"""Minari datasets, in HDF5, Arrow or Parquet storage, with the spaces that they declare."""

import json
import re
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from usn.errors import UsnError
from usn.formats.arrow_columns import ColumnLoader, arrow_columns, to_numpy
from usn.formats.arrow_files import edited_table, rewrite_table
from usn.formats.base import Format
from usn.formats.copy import Copy
from usn.formats.edit import RENUMBERED, Edit, Unwritable
from usn.formats.hdf5.editing import reward_totals
from usn.formats.hdf5.layout import Hdf5
from usn.formats.parquet_files import ParquetFiles
from usn.formats.source import Loader, Reading, Source, quote, read_text
from usn.spaces import structure

HDF5_FILE = "main_data.hdf5"
METADATA_FILE = "metadata.json"
SMALLEST_JPEG = 32

_JPEG_CURE = "usn reads only lossless frames. Save the dataset with jpeg_encoding=False."


class Minari(Format):
    """The dataset's folder, its data folder or its HDF5 file."""

    @classmethod
    def matches(cls, path: Path) -> bool:
        return _data_folder(path) is not None

    def read(self) -> Source:
        self.folder = folder = _data_folder(self.path) or self.path
        reading = self.reading
        metadata = _read_metadata(folder)
        actions, observations, spec = (
            _embedded(metadata, key) for key in ("action_space", "observation_space", "env_spec")
        )
        if actions.get("type", "Box") not in ("Box", "Discrete", "MultiBinary", "MultiDiscrete"):
            raise UsnError(
                f"its action space is {actions['type']}, and usn takes Box, Discrete, "
                "MultiBinary or MultiDiscrete. Choose a dataset with one of those."
            )
        is_hdf5 = (folder / HDF5_FILE).is_file()
        self.file = Hdf5(folder / HDF5_FILE, reading, is_minari=True) if is_hdf5 else None
        source = self.file.source if self.file else _read_folders(folder, reading)
        source.layout = "a Minari dataset"
        if actions and "action" not in reading.mapping:
            source.action_space = _space(actions)
        if observations:
            space, names = _space(observations), []
            for path, leaf in structure.leaves(space):
                keys = [
                    f"_index_{key}" if is_hdf5 and isinstance(key, int) else key for key in path
                ]
                names.append(
                    name := ("/" if is_hdf5 else ".").join(map(str, ["observations", *keys]))
                )
                if name in source.fields:
                    is_jpeg = bool(metadata.get("jpeg_encoding")) and _is_packed_as_jpeg(leaf)
                    source.fields[name] = partial(_shaped, name, source.fields[name], leaf, is_jpeg)
            if "observation" not in reading.mapping:
                source.observation_space = space
                source.hints["observation"] = names
        if "id" in spec:
            # Making an environment can import any module, so a file's word is not enough.
            source.notes.append(
                f"It names the environment {quote([spec['id']])}; --env attaches one."
            )
        return source

    def files_by_row(self, title: str, n_rows: int) -> np.ndarray:
        if self.file or self.source.episode_lengths is None:
            return np.full(n_rows, self.folder / HDF5_FILE, object)
        return np.repeat(np.array(_episodes(self.folder), object), self.source.episode_lengths)

    def write(self, edit: Edit, copy: Copy) -> None:
        assert edit.lengths is not None
        parts = list(edit.parts(edit.lengths))
        if self.file:
            self.file.save(edit, copy)
        else:
            self._write_folders(parts, edit, copy)
        if self.path.is_file():
            return
        changes: dict[str, Any] = {"dataset_id": _own_id(self.folder, copy.name)}
        if edit.drops:
            changes["total_episodes"] = sum(bool(part.kept.any()) for part in parts)
            changes["total_steps"] = int(edit.kept.sum())
        _write_metadata(self.folder, changes, copy)

    def _write_folders(self, parts: list[Edit], edit: Edit, copy: Copy) -> None:
        n_kept = 0
        for folder, part in zip(_episodes(self.folder), parts, strict=True):
            if not part.kept.any():
                copy.leave_out(folder)
                continue
            copy.keep(folder)
            changes: dict[str, Any] = {}
            if edit.drops and folder.name != str(n_kept):
                edit.note(RENUMBERED)
                copy.rename(folder, folder.with_name(str(n_kept)))
                changes["id"] = n_kept
            if not part.is_empty:
                file, *more = folder.glob("part-*")
                if more:
                    raise Unwritable(f"episode {folder.name} is stored in several files.")
                rewrite_table(file, copy.target(file), partial(edited_table, edit=part))
                if part.drops:
                    changes["total_steps"] = int(part.kept.sum())
                if part.drops and (load := _columns([file], Reading()).get("rewards")):
                    totals = reward_totals(to_numpy(load())[:-1][part.kept])
                    changes |= {f"rewards_{key}": total for key, total in totals.items()}
            _write_metadata(folder, changes, copy)
            n_kept += 1


def _data_folder(path: Path) -> Path | None:
    for folder in [path.parent] if path.name == HDF5_FILE else [path, path / "data"]:
        has_episodes = (folder / HDF5_FILE).is_file() or any(folder.glob("0/part-*"))
        if has_episodes and (folder / METADATA_FILE).is_file():
            return folder
    return None


def _episodes(folder: Path) -> list[Path]:
    return sorted((p for p in folder.iterdir() if p.name.isdigit()), key=lambda p: int(p.name))


def _columns(files: list[Path], reading: Reading) -> dict[str, ColumnLoader]:
    if files[0].suffix == ".parquet":
        return ParquetFiles(files, reading.budget).columns()
    return arrow_columns(files, reading.budget)


def _own_id(folder: Path, name: str) -> str:
    """Minari finds a dataset by its id, which is its folder's name and ends in a version."""
    namespace, slash, old = str(_read_metadata(folder).get("dataset_id")).rpartition("/")
    stem, version = re.fullmatch(r"(.*?)(-v\d+)?", name).groups("-v0")  # type: ignore[union-attr]
    stem = re.sub(r"[^-\w]", "_", stem)
    return f"{namespace}{slash}{stem}{'-repaired' * (stem + version == old)}{version}"


def _write_metadata(folder: Path, changes: dict[str, Any], copy: Copy) -> None:
    old, path = _read_metadata(folder), folder / METADATA_FILE
    copy.keep(path)
    if (new := old | {key: changes[key] for key in changes.keys() & old.keys()}) != old:
        copy.target(path).write_text(json.dumps(new), encoding="utf-8")


def _read_metadata(folder: Path) -> dict[str, Any]:
    return json.loads(read_text(folder / METADATA_FILE, Reading()))


def _embedded(metadata: dict[str, Any], key: str) -> dict[str, Any]:
    value = metadata.get(key) or {}
    return json.loads(value) if isinstance(value, str) else value


def _space(stored: dict[str, Any]) -> Space:
    match stored["type"]:
        case "Dict":
            return spaces.Dict([(key, _space(part)) for key, part in stored["subspaces"].items()])
        case "Tuple":
            return spaces.Tuple(map(_space, stored["subspaces"]))
        case "MultiBinary":
            return structure.from_json(stored | {"shape": np.atleast_1d(stored["n"]).tolist()})
        case "MultiDiscrete":
            return structure.from_json({"start": None} | stored)
        case "Discrete":
            return structure.from_json({"start": 0} | stored)
        case "Box":
            low, high = (0, 255) if stored["dtype"] == "uint8" else (-np.inf, np.inf)
            return structure.from_json({"low": low, "high": high} | stored)
    return spaces.Text(1)  # The only other kind that Minari stores.


def _is_packed_as_jpeg(leaf: Space) -> bool:
    """Minari's own rule. It leaves stacks of frames and small grids as they are."""
    if not isinstance(leaf, spaces.Box) or leaf.dtype != np.uint8 or len(leaf.shape) not in (2, 3):
        return False
    return min(leaf.shape[:2]) >= SMALLEST_JPEG and not leaf.low.any() and leaf.high.min() == 255


def _shaped(name: str, load: Loader, leaf: Space, is_jpeg: bool) -> np.ndarray:
    """Arrow storage keeps every array flat."""
    if is_jpeg:
        raise UsnError(f"'{name}' holds JPEG images, and {_JPEG_CURE}")
    if leaf.shape is None:
        raise UsnError(f"'{name}' is Text, which usn cannot observe. Leave it out with --map.")
    values = np.asarray(load())
    if values.size != len(values) * prod(leaf.shape):
        raise UsnError(
            f"'{name}' has rows of shape {values.shape[1:]}, but the file declares {leaf.shape}. "
            f"If they are JPEG images, {_JPEG_CURE}"
        )
    return values.reshape(len(values), *leaf.shape)


def _read_folders(folder: Path, reading: Reading) -> Source:
    episodes = _episodes(folder)
    files = [file for episode in episodes for file in sorted(episode.glob("part-*"))]
    lengths = np.array([_read_metadata(episode)["total_steps"] for episode in episodes])

    def load(name: str, column: ColumnLoader) -> np.ndarray:
        """Each episode has a row for its final observation, where other columns hold a zero."""
        values = to_numpy(column())
        if len(values) != lengths.sum() + len(lengths):
            raise UsnError("its episodes are not as long as their metadata says. Copy it again.")
        is_padded = not name.startswith("observations")
        return np.delete(values, np.cumsum(lengths + 1) - 1, axis=0) if is_padded else values

    return Source(
        "Arrow episodes",
        {name: partial(load, name, c) for name, c in _columns(files, reading).items()},
        episode_lengths=lengths,
        episode_names=np.array([int(episode.name) for episode in episodes]),
    )
