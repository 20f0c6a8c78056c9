"""HDF5 files. A copy is changed in place, so that attributes, links and filters stay."""

import re
import shutil
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from usn.formats import robomimic
from usn.formats.storage import Hdf5
from usn.formats.writing.edit import Edit, Unwritable
from usn.formats.writing.spelling import with_actions

RENUMBERED = "Renumbered the episodes from 0, since the library that reads them allows no gaps."


def write_hdf5(stored: Hdf5, edit: Edit, target: Path, is_minari: bool = False) -> None:
    shutil.copyfile(stored.path, target)
    with h5py.File(target, "r+") as file:
        is_d3rlpy = "num_episodes" in file and "columns" in file
        others = set(_datasets(file))
        if stored.datasets:
            others -= {name for names in stored.datasets.values() for name in names.values()}
            masks = {name for name in others if _is_mask(file, name)}
            groups = set(file[robomimic.GROUP] if masks else ())
            _edit_episodes(file, stored, edit, is_d3rlpy, is_minari)
            for name in masks:
                _edit_mask(file, name, groups - set(file[robomimic.GROUP]))
            others -= masks
        for name in sorted(others) * (not is_d3rlpy):
            _edit_dataset(file, name, name, edit)
    if edit.drops:
        _repack(target)


def _datasets(file: h5py.File) -> list[str]:
    names: list[str] = []
    file.visit(names.append)
    return [name for name in names if isinstance(file[name], h5py.Dataset)]


def _edit_episodes(
    file: h5py.File, stored: Hdf5, edit: Edit, is_d3rlpy: bool, is_minari: bool
) -> None:
    assert edit.lengths is not None
    numbers = sorted({number for names in stored.datasets.values() for number in names})
    renumbers, n_kept = edit.drops and (is_d3rlpy or is_minari), 0
    for number, part in zip(numbers, edit.parts(edit.lengths), strict=True):
        names = {
            title: found[number] for title, found in stored.datasets.items() if number in found
        }
        # The episode's group; or with d3rlpy, which has none, each of its datasets.
        owners = {name.removesuffix(f"/{title}") for title, name in names.items()}
        if part.drops and not part.kept.any():
            for owner in owners:
                del file[owner]
            continue
        for title, name in names.items() if not part.is_empty else ():
            _edit_dataset(file, name, title, part)
        for owner in owners:
            _set_totals(
                file[owner], dict.fromkeys([robomimic.LENGTH, "total_steps"], part.kept.sum())
            )
        if renumbers and number != n_kept:
            edit.note(RENUMBERED)
            for owner in owners:
                if "id" in file[owner].attrs:
                    file[owner].attrs.modify("id", n_kept)
                file.move(owner, re.sub(r"\d+", str(n_kept), owner, count=1))
        n_kept += 1
    if edit.drops and is_d3rlpy:
        file["num_episodes"][()] = n_kept
    if edit.drops:
        _set_totals(file, {"total_episodes": n_kept, "total_steps": edit.kept.sum()})
    if robomimic.GROUP in file:
        _set_totals(file[robomimic.GROUP], {robomimic.TOTAL: edit.kept.sum()})


def _set_totals(owner: h5py.HLObject, totals: dict[str, Any]) -> None:
    for key, total in totals.items():
        if key in owner.attrs and not isinstance(owner.attrs[key], str | bytes):
            owner.attrs.modify(key, total)


def _is_mask(file: h5py.File, name: str) -> bool:
    """robomimic lists the episodes of each split by the names of their groups."""
    is_text = h5py.check_string_dtype(file[name].dtype) and file[name].ndim == 1
    return bool(is_text and name.startswith(f"{robomimic.MASKS}/") and robomimic.GROUP in file)


def _edit_mask(file: h5py.File, name: str, dropped: set[str]) -> None:
    listed = file[name][()]
    stays = np.array([group not in dropped for group in file[name].asstr()[()]], bool)
    if not stays.all():
        _recreated(file, name, (int(stays.sum()),), file[name].dtype)[...] = listed[stays]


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
