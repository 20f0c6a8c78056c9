"""Minari datasets, in HDF5, Arrow or Parquet storage."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from usn.errors import UsnError
from usn.formats.arrow_tables import (
    ColumnLoader,
    arrow_columns,
    parquet_columns,
    to_numpy,
)
from usn.formats.hdf5 import read_hdf5
from usn.formats.limits import check_text_size
from usn.formats.names import RoleMapping
from usn.formats.source import Loader, Source, quote, read_text

HDF5_FILE = "main_data.hdf5"
METADATA_FILE = "metadata.json"


def find_minari_data(path: Path) -> Path | None:
    """The data folder, given it, the dataset's folder or the HDF5 file."""
    for folder in [path.parent] if path.name == HDF5_FILE else [path, path / "data"]:
        has_episodes = (folder / HDF5_FILE).is_file() or (folder / "0").is_dir()
        if has_episodes and (folder / METADATA_FILE).is_file():
            return folder
    return None


def read_minari(folder: Path, mapping: RoleMapping) -> Source:
    check_text_size([folder / METADATA_FILE])
    metadata = json.loads(read_text(folder / METADATA_FILE))
    actions, observations, spec = (
        _embedded(metadata, key) for key in ("action_space", "observation_space", "env_spec")
    )
    if actions.get("type", "Discrete") != "Discrete":
        raise UsnError(
            f"its action space is {actions['type']}, and usn needs discrete actions, not "
            "continuous or composite ones. Choose a dataset with a Discrete action space."
        )
    if (folder / HDF5_FILE).is_file():
        source = read_hdf5(folder / HDF5_FILE, mapping)
    else:
        source = _read_episode_folders(folder)
    source.layout = "a Minari dataset"
    if actions.get("start", 0) == 0:
        source.n_actions = actions.get("n")
    if "shape" in observations and "observation" not in mapping:
        source.observation_shape = tuple(observations["shape"])
        if observations.get("dtype") == "uint8" and len(source.observation_shape) > 1:
            _refuse_jpeg(metadata)
    if "id" in spec:
        # Making an environment can import any module, so a file's word is not enough.
        source.notes.append(f"It names the environment {quote([spec['id']])}; --env attaches one.")
    return source


def _embedded(metadata: dict[str, Any], key: str) -> dict[str, Any]:
    value = metadata.get(key) or {}
    return json.loads(value) if isinstance(value, str) else value


def _refuse_jpeg(metadata: dict[str, Any]) -> None:
    if metadata.get("jpeg_encoding"):
        raise UsnError(
            "its frames are JPEG images, and usn reads only lossless frames. "
            "Save the dataset with jpeg_encoding=False."
        )


def _read_episode_folders(folder: Path) -> Source:
    episodes = sorted((p for p in folder.iterdir() if p.name.isdigit()), key=lambda p: int(p.name))
    files = [file for episode in episodes for file in sorted(episode.glob("part-*"))]
    if not files:
        raise UsnError("its episode folders are empty.")
    columns = (parquet_columns if files[0].suffix == ".parquet" else arrow_columns)(files)
    lengths = np.array(
        [json.loads(read_text(episode / METADATA_FILE))["total_steps"] for episode in episodes]
    )

    def without_padding(column: ColumnLoader) -> np.ndarray:
        """Each episode has a row for its final observation, where other columns hold a zero."""
        values = to_numpy(column())
        if len(values) != lengths.sum() + len(lengths):
            raise UsnError("its episodes are not as long as their metadata says. Copy it again.")
        return np.delete(values, np.cumsum(lengths + 1) - 1, axis=0)

    def whole(column: ColumnLoader) -> np.ndarray:
        return to_numpy(column())

    fields: dict[str, Loader] = {
        name: partial(whole if name.startswith("observations") else without_padding, column)
        for name, column in columns.items()
    }
    return Source("Arrow episodes", fields, episode_lengths=lengths)
