"""NumPy's .npz and .npy files. An array that does not change is copied, and never loaded."""

import shutil
import zipfile
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from usn.formats.limits import SizeBudget
from usn.formats.numpy_files import Opener, read_array, read_header
from usn.formats.writing.edit import Edit, Unwritable
from usn.formats.writing.spelling import with_actions


def write_npz(path: Path, edit: Edit, target: Path) -> None:
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(target, "w") as copy:
        copy.comment = archive.comment
        for member in archive.infolist():
            name = member.filename
            entry = zipfile.ZipInfo(name, member.date_time)
            entry.compress_type, entry.external_attr = member.compress_type, member.external_attr
            with copy.open(entry, "w", force_zip64=True) as file:
                if name.endswith(".npy"):
                    _copy_array(name[:-4], partial(archive.open, member), edit, file)
                else:
                    file.write(archive.read(member))


def write_npy_field(path: Path, title: str, edit: Edit, target: Path) -> None:
    with target.open("wb") as file:
        _copy_array(title, lambda: path.open("rb"), edit, file)


def write_npy_table(path: Path, edit: Edit, target: Path) -> None:
    table = np.load(path, allow_pickle=False)
    for title in edit.changes:
        if names := table.dtype.names:
            column = with_actions(table[title], edit.cells(title))
            if column.dtype != table.dtype[title].base:  # A name is longer than any before.
                kinds = {name: table.dtype[name] for name in names}
                kinds[title] = np.dtype((column.dtype, kinds[title].shape))
                table = table.astype(list(kinds.items()))
                table[title] = column
        else:
            cells = (((*index, int(title)), value) for index, value in edit.cells(title))
            table = with_actions(table, cells)
    with target.open("wb") as file:
        npy.write_array(file, table[edit.kept_of(len(table))] if edit.drops else table)


def _copy_array(title: str, open_file: Opener, edit: Edit, target: IO[bytes]) -> None:
    shape, dtype = read_header(open_file)
    is_cut = bool(shape) and edit.drops
    is_cut = is_cut and (
        edit.has_cut_points(title, shape[0]) or not edit.kept_of(shape[0], title).all()
    )
    if not is_cut and title not in edit.changes:
        with open_file() as file:
            shutil.copyfileobj(file, target)
    elif dtype.hasobject:
        raise Unwritable(
            f"'{title}' is an array of pickled objects, which usn never opens, so no episode can "
            "be taken out of it. Leave out --drop-episodes and --trim-idle."
        )
    else:
        array = with_actions(read_array(title, open_file, SizeBudget()), edit.cells(title))
        npy.write_array(target, edit.cut(title, array), allow_pickle=False)
