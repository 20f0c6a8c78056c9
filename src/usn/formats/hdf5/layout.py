"""HDF5 files: flat arrays (d3rlpy 1, D4RL), numbered arrays (d3rlpy 2), or a group per episode."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import h5py
import numpy as np

from usn.errors import UsnError
from usn.formats.base import Format
from usn.formats.copy import Copy
from usn.formats.edit import Edit
from usn.formats.hdf5 import robomimic
from usn.formats.hdf5.editing import edit_file
from usn.formats.interpret.robot_states import Header
from usn.formats.limits import SizeBudget
from usn.formats.names import assign_roles
from usn.formats.source import Loader, Reading, Source, join_pieces

_NUMBERED_NAME = re.compile(r"(?P<field>[a-z_]+?)_(?P<episode>\d+)(?P<part>_\d+)?")
_GROUPED_NAME = re.compile(r"(?:data/)?[A-Za-z_]*(?P<episode>\d+)/(?P<field>.+)(?P<part>)")


class Hdf5(Format):
    """`datasets` names each field's dataset by episode, and is empty for flat arrays."""

    derived = f"{Format.derived}|{robomimic.DERIVED}"

    def __init__(self, path: Path, reading: Reading, is_minari: bool = False) -> None:
        super().__init__(path, reading)
        self.is_minari, self.datasets = is_minari, dict[str, dict[int, str]]()

    @classmethod
    def matches(cls, path: Path) -> bool:
        return path.is_file() and h5py.is_hdf5(path)

    def read(self) -> Source:
        path, reading = self.path, self.reading
        shapes: dict[str, tuple[int, ...]] = {}
        headers: dict[str, Header] = {}

        def record_shape(name: str, item: h5py.HLObject) -> None:
            if isinstance(item, h5py.Dataset) and item.shape is not None:
                shapes[name], headers[name] = item.shape, Header(item.shape, item.dtype)

        with h5py.File(path, "r") as file:
            file.visititems(record_shape)
            fps = robomimic.claimed_rate(file)
        load = partial(_load, path, shapes, reading.budget)

        is_d3rlpy = "num_episodes" in shapes and "columns" in shapes
        datasets = _by_episode(shapes, _NUMBERED_NAME)
        if not (is_numbered := is_d3rlpy or _counts_episodes(datasets, shapes)):
            datasets = _by_episode(shapes, _GROUPED_NAME)
        if not datasets or "actions" in shapes:
            arrays: dict[str, Loader] = {name: partial(load, name, [name]) for name in shapes}
            hints, notes = robomimic.robot_hints(headers, reading)
            return Source("HDF5 arrays", arrays, notes, hints=hints, fps=fps)

        episodes = sorted({episode for by_episode in datasets.values() for episode in by_episode})

        def in_order(field: str) -> list[str]:
            if absent := [episode for episode in episodes if episode not in datasets[field]]:
                raise UsnError(f"episode {absent[0]} has no '{field}'. Remove that episode.")
            return [datasets[field][episode] for episode in episodes]

        def lengths(field: str) -> np.ndarray:
            return np.array([(shapes[name] or (1,))[0] for name in in_order(field)])

        def load_field(field: str) -> np.ndarray:
            return load(field, in_order(field))

        by_field = {field: headers[next(iter(names.values()))] for field, names in datasets.items()}
        hints, notes = ({}, []) if self.is_minari else robomimic.robot_hints(by_field, reading)
        roles = assign_roles(list(datasets), reading, hints)
        n_steps = lengths(roles["action"][0])
        surplus = lengths(roles["observation"][0]) - n_steps
        if (odd := np.flatnonzero(surplus != surplus[0])).size:
            raise UsnError(
                f"episodes {episodes[0]} and {episodes[odd[0]]} differ in whether they have one "
                "observation per action or one more. Save all episodes the same way."
            )
        fields: dict[str, Loader] = {field: partial(load_field, field) for field in datasets}
        source = Source("HDF5 with a group per episode", fields, notes, hints=hints, fps=fps)
        source.episode_lengths, source.has_whole_episodes = n_steps, bool(hints)
        source.episode_names, self.datasets = np.array(episodes), datasets
        if is_numbered:
            source.layout = "d3rlpy's HDF5 episodes" if is_d3rlpy else "numbered HDF5 episodes"
            if is_d3rlpy and "terminated" in fields:
                # d3rlpy takes every episode that did not terminate to have timed out.
                fields["timeouts"] = lambda: np.logical_not(fields["terminated"]())
        else:
            groups = [
                name.removesuffix(f"/{roles['action'][0]}") for name in in_order(roles["action"][0])
            ]
            with h5py.File(path, "r") as file:
                by_group = dict(zip(groups, n_steps.tolist(), strict=True))
                source.contradictions = robomimic.contradictions(file, by_group)
        return source

    def write(self, edit: Edit, copy: Copy) -> None:
        if not self.datasets:
            edit.refuse_to_trim_an_axis()
        # Diffusion Policy keeps what it has read of a file beside it.
        copy.leave_out_caches(*(Path(f"{self.path}.zarr.zip{end}") for end in ("", ".lock")))
        mended = list(filter(edit.mends, self.source.contradictions))
        edit_file(copy.clone(self.path), self.datasets, edit, mended, self.is_minari)


def _by_episode(names: Iterable[str], pattern: re.Pattern[str]) -> dict[str, dict[int, str]]:
    datasets: dict[str, dict[int, str]] = {}
    for found in filter(None, map(pattern.fullmatch, names)):
        field = found["field"] + (found["part"] or "")
        datasets.setdefault(field, {})[int(found["episode"])] = found.string
    return datasets


def _counts_episodes(
    numbered: dict[str, dict[int, str]], shapes: dict[str, tuple[int, ...]]
) -> bool:
    """Whether `states_0` is an episode and not a column: all fields count alike, over tables."""
    has_tables = any(
        np.prod(shapes[name][1:]) > 1 for names in numbered.values() for name in names.values()
    )
    counts = {frozenset(names) for names in numbered.values()}
    has_actions = any(field.startswith("act") for field in numbered)
    return has_tables and has_actions and len(numbered) > 1 and len(counts) == 1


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
