"""HDF5 files. A copy is changed in place, so that attributes, links and filters stay."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from usn.formats.edit import RENUMBERED, Edit, Unwritable
from usn.formats.hdf5 import robomimic
from usn.formats.source import quote
from usn.formats.spelling import with_actions


def edit_file(
    path: Path,
    datasets: Mapping[str, Mapping[int, str]],
    edit: Edit,
    mended: Sequence[str],
    is_minari: bool,
) -> None:
    """`datasets` are by field and episode, and `mended` the contradictions to put right."""
    with h5py.File(path, "r+") as file:
        is_d3rlpy = "num_episodes" in file and "columns" in file
        others = set(_datasets(file)) - {n for names in datasets.values() for n in names.values()}
        if datasets:
            masks = {name for name in others if _is_mask(file, name)}
            names = _edit_episodes(file, datasets, edit, mended, is_d3rlpy or is_minari)
            for name in masks:
                _edit_mask(file, name, names)
            others -= masks
        for name in sorted(others) * (not is_d3rlpy):
            _edit_dataset(file, name, name, edit)
    if edit.drops:
        _repack(path)


def _datasets(file: h5py.File) -> list[str]:
    names: list[str] = []
    file.visit(names.append)
    return [name for name in names if isinstance(file[name], h5py.Dataset)]


def _edit_episodes(
    file: h5py.File,
    datasets: Mapping[str, Mapping[int, str]],
    edit: Edit,
    mended: Sequence[str],
    allows_no_gaps: bool,
) -> dict[str, str]:
    """Returns the new name of each episode's group that has one; empty if it was dropped."""
    assert edit.lengths is not None
    numbers = sorted({number for names in datasets.values() for number in names})
    # Their loaders count the demos. robomimic's own recorder starts from 1.
    are_demos = all(
        f"{robomimic.GROUP}/demo_{n}" in file for n in range(numbers[0], numbers[-1] + 1)
    )
    renumbers, first = allows_no_gaps or are_demos, numbers[0] if are_demos else 0
    renamed, n_kept = {}, 0

    def is_due(total: str) -> bool:
        return edit.drops or any(f"'{total}'" in clause for clause in mended)

    for number, part in zip(numbers, edit.parts(edit.lengths), strict=True):
        names = {title: found[number] for title, found in datasets.items() if number in found}
        # The episode's group; or with d3rlpy, which has none, each of its datasets.
        owners = {name.removesuffix(f"/{title}") for title, name in names.items()}
        if part.drops and not part.kept.any():
            for owner in owners:
                del file[owner]
                renamed[owner] = ""
            continue
        for title, name in names.items() if not part.is_empty else ():
            _edit_dataset(file, name, title, part)
        for owner in owners:
            if is_due(robomimic.LENGTH):
                lengths = dict.fromkeys([robomimic.LENGTH, "total_steps"], part.kept.sum())
                _set_totals(file[owner], lengths)
            if part.drops and "rewards" in names:
                rewards = file[names["rewards"]]
                _set_totals(rewards, totals := reward_totals(rewards[()]))
                _set_totals(file[owner], {f"rewards_{key}": own for key, own in totals.items()})
            if edit.drops and renumbers and number != first + n_kept:
                edit.note(RENUMBERED)
                _set_totals(file[owner], {"id": n_kept})
                renamed[owner] = re.sub(r"\d+", str(first + n_kept), owner, count=1)
                file.move(owner, renamed[owner])
        n_kept += 1
    if edit.drops and "num_episodes" in file:
        file["num_episodes"][()] = n_kept
    if edit.drops:
        _set_totals(file, {"total_episodes": n_kept, "total_steps": edit.kept.sum()})
    if robomimic.GROUP in file and is_due(robomimic.TOTAL):
        _set_totals(file[robomimic.GROUP], {robomimic.TOTAL: edit.kept.sum()})
    return renamed


def reward_totals(rewards: np.ndarray) -> dict[str, float]:
    """Those that Minari keeps of each episode."""
    return {key: float(getattr(np, key)(rewards)) for key in ("sum", "mean", "std", "min", "max")}


def _set_totals(owner: h5py.HLObject, totals: dict[str, Any]) -> None:
    for key, total in totals.items():
        if key in owner.attrs and not isinstance(owner.attrs[key], str | bytes):
            owner.attrs.modify(key, total)


def _is_mask(file: h5py.File, name: str) -> bool:
    """robomimic lists the episodes of each split by the names of their groups."""
    is_text = h5py.check_string_dtype(file[name].dtype) and file[name].ndim == 1
    return bool(is_text and name.startswith(f"{robomimic.MASKS}/") and robomimic.GROUP in file)


def _edit_mask(file: h5py.File, name: str, renamed: Mapping[str, str]) -> None:
    old, prefix = file[name].asstr()[()].tolist(), f"{robomimic.GROUP}/"
    new = [own.removeprefix(prefix) for g in old if (own := renamed.get(prefix + g, g))]
    if old and not new:
        raise Unwritable(
            f"'{name}' would list no episode, which breaks training. Keep one of {quote(old, 4)}, "
            "or split the source anew."
        )
    if new != old:
        _recreated(file, name, (len(new),), file[name].dtype)[...] = np.char.encode(new)


def _edit_dataset(file: h5py.File, name: str, title: str, edit: Edit) -> None:
    old = file[name]
    if not old.shape or not (edit.drops or title in edit.changes):
        return
    is_cut = edit.has_cut_points(title, len(old)) or not edit.kept_of(len(old), title).all()
    if not is_cut and title not in edit.changes:
        return
    if old.external or old.is_virtual:
        raise Unwritable(
            f"'{name}' points into other files. Leave out --drop-episodes and --trim-idle."
        )
    text = h5py.check_string_dtype(old.dtype) if title in edit.changes else None
    values = with_actions((old.asstr() if text else old)[()], edit.cells(title))
    values, kind = edit.cut(title, values), old.dtype
    if text and text.length:
        values = np.char.encode(values.astype(str))
        kind = h5py.string_dtype(text.encoding, max(text.length, values.itemsize))
    if (values.shape, kind) != (old.shape, old.dtype):
        old = _recreated(file, name, values.shape, kind)
    old[...] = values


def _recreated(file: h5py.File, name: str, shape: tuple[int, ...], kind: np.dtype) -> h5py.Dataset:
    old = file[name]
    chunks = old.chunks and tuple(max(min(c, n), 1) for c, n in zip(old.chunks, shape, strict=True))
    limits = {"maxshape": old.maxshape} if old.maxshape != old.shape else {"maxshape": None}
    if not all(shape):  # An empty array can have no chunks, and so no filters.
        chunks, limits = None, dict.fromkeys(["maxshape", "compression", "compression_opts"])
    if kind.hasobject:  # A fill value of varying length would point into the old file.
        limits["fillvalue"] = None
    new = file.create_dataset_like(None, old, shape=shape, dtype=kind, chunks=chunks, **limits)
    _copy_attributes(old, new)
    del file[name]
    file[name] = new
    return new


def _copy_attributes(old: h5py.HLObject, new: h5py.HLObject) -> None:
    for key, value in old.attrs.items():
        new.attrs.create(key, value, dtype=old.attrs.get_id(key).dtype)


def _repack(path: Path) -> None:
    """HDF5 keeps the bytes of whatever is deleted."""
    packed = path.with_name(f".{path.name}.packed")
    with h5py.File(path) as old, h5py.File(packed, "w") as new:
        _copy_attributes(old, new)
        for name in old:
            if isinstance(link := old.get(name, getlink=True), h5py.HardLink):
                old.copy(name, new, expand_refs=True)
            else:
                new[name] = link
    packed.replace(path)
