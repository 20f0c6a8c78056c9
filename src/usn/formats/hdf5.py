"""HDF5 files: flat arrays (d3rlpy 1, D4RL), numbered arrays (d3rlpy 2), or a group per episode."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from usn.errors import UsnError
from usn.formats.limits import SizeBudget
from usn.formats.names import assign_roles
from usn.formats.source import Loader, Reading, Source, join_pieces
from usn.formats.storage import Hdf5

_D3RLPY_NAME = re.compile(r"(?P<field>[a-z_]+?)_(?P<episode>\d+)(?P<part>_\d+)?")
_GROUPED_NAME = re.compile(r"(?:data/)?[A-Za-z_]*(?P<episode>\d+)/(?P<field>.+)(?P<part>)")


def read_hdf5(path: Path, reading: Reading) -> Source:
    shapes: dict[str, tuple[int, ...]] = {}

    def record_shape(name: str, item: h5py.HLObject) -> None:
        if isinstance(item, h5py.Dataset) and item.shape is not None:
            shapes[name] = item.shape

    with h5py.File(path, "r") as file:
        file.visititems(record_shape)
    load = partial(_load, path, shapes, reading.budget)

    is_d3rlpy = "num_episodes" in shapes and "columns" in shapes
    pattern = _D3RLPY_NAME if is_d3rlpy else _GROUPED_NAME
    datasets: dict[str, dict[int, str]] = {}
    for name in shapes:
        if found := pattern.fullmatch(name):
            field = found["field"] + (found["part"] or "")
            datasets.setdefault(field, {})[int(found["episode"])] = name
    if not datasets or "actions" in shapes:
        arrays: dict[str, Loader] = {name: partial(load, name, [name]) for name in shapes}
        return Source("HDF5 arrays", arrays, storage=Hdf5(path, {}))

    episodes = sorted({episode for by_episode in datasets.values() for episode in by_episode})

    def in_order(field: str) -> list[str]:
        if absent := [episode for episode in episodes if episode not in datasets[field]]:
            raise UsnError(f"episode {absent[0]} has no '{field}'. Remove that episode.")
        return [datasets[field][episode] for episode in episodes]

    def lengths(field: str) -> np.ndarray:
        return np.array([(shapes[name] or (1,))[0] for name in in_order(field)])

    def load_field(field: str) -> np.ndarray:
        return load(field, in_order(field))

    roles = assign_roles(list(datasets), reading, {})
    n_steps = lengths(roles["action"][0])
    surplus = lengths(roles["observation"][0]) - n_steps
    if (odd := np.flatnonzero(surplus != surplus[0])).size:
        raise UsnError(
            f"episodes {episodes[0]} and {episodes[odd[0]]} differ in whether they have one "
            "observation per action or one more. Save all episodes the same way."
        )
    fields: dict[str, Loader] = {field: partial(load_field, field) for field in datasets}
    source = Source("HDF5 with a group per episode", fields, episode_lengths=n_steps)
    source.episode_names, source.storage = np.array(episodes), Hdf5(path, datasets)
    if is_d3rlpy:
        source.layout = "d3rlpy's HDF5 episodes"
        if "terminated" in fields:
            # d3rlpy takes every episode that did not terminate to have timed out.
            fields["timeouts"] = lambda: np.logical_not(fields["terminated"]())
    return source


def _load(
    path: Path,
    shapes: dict[str, tuple[int, ...]],
    budget: SizeBudget,
    field: str,
    names: Sequence[str],
) -> np.ndarray:
    with h5py.File(path, "r") as file:
        datasets = [file[name] for name in names]
        for name, dataset in zip(names, datasets, strict=True):
            budget.spend_on_array(name, shapes[name], dataset.dtype)
            if dataset.external or dataset.is_virtual:
                raise UsnError(f"'{name}' points into other files. Save the data in this one.")
            if dataset.dtype.hasobject and not h5py.check_string_dtype(dataset.dtype):
                raise UsnError(
                    f"'{name}' has rows of varying length, such as encoded images. "
                    "Save it as an array of numbers with one shape."
                )
        pieces = [
            np.atleast_1d((d.asstr() if h5py.check_string_dtype(d.dtype) else d)[()])
            for d in datasets
        ]
    return join_pieces(field, pieces, names)
