"""Choosing the format of a file, by its first bytes, or of a folder, by what it holds."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from usn.errors import UsnError
from usn.formats import imitation, rllib
from usn.formats.arrow_files import Arrow
from usn.formats.base import Format
from usn.formats.delimited import Delimited
from usn.formats.diffusion_policy import DiffusionPolicyFolder
from usn.formats.files import JSON, KINDS, is_data, suffix_of
from usn.formats.hdf5.layout import Hdf5
from usn.formats.json_files.layout import Json
from usn.formats.lerobot.layout import LeRobot
from usn.formats.memory import InMemory
from usn.formats.minari import HDF5_FILE, Minari
from usn.formats.names import NoRoles, assign_roles, split_file_name
from usn.formats.numpy_files import Npy, NpyFields, Npz, are_fields
from usn.formats.several.joining import join_formats
from usn.formats.source import NoRows, Reading, natural_key, quote
from usn.formats.unsupported import refuse_binary, refuse_robot_logs
from usn.formats.workbooks import Workbook
from usn.formats.zarr_stores import Zarr
from usn.video.footage import Footage

# In the order in which they are tried. Any other file is text.
FORMATS = (LeRobot, Zarr, DiffusionPolicyFolder, Minari, Arrow, Workbook, Npz, Npy, Hdf5)


def open_format(given: Any, reading: Reading) -> Format:
    """Of a path, a DataFrame, a dict of arrays, or a list of any one of those. It is read here."""
    if isinstance(given, list) and not isinstance(given[0], Mapping):
        return _open_several(given, reading)
    if not isinstance(given, Path):
        return InMemory(given, reading)
    formats: list[Any] = [*filter(None, [reading.format]), *FORMATS]
    if (kind := next((own for own in formats if own.matches(given)), None)) is None:
        if given.is_dir():
            return _open_folder(given, reading)
        refuse_binary(given)
        kind = Json if Json.matches(given) else Delimited
    opened = kind(given, reading)
    imitation.adapt(opened.source, reading)
    rllib.adapt(opened.source)
    return opened


def footage_of(path: Path) -> Footage | None:
    """A source's videos, if it is a folder that is still there."""
    footage = next(
        (own.footage(path) for own in FORMATS if path.is_dir() and own.matches(path)), None
    )
    return footage if footage and footage.cameras else None


def short_names(parts: Sequence[Any]) -> list[str]:
    """File names, with the folder's where they are not enough. Never a whole path."""
    if not isinstance(parts[0], Path):
        return [f"table {number}" for number in range(len(parts))]
    is_enough = len({path.absolute().name for path in parts}) == len(parts)
    return ["/".join(path.absolute().parts[-1 if is_enough else -2 :]) for path in parts]


def data_files(folder: Path) -> list[list[Path]]:
    """A folder's files of each kind that it has, in counting order."""
    # Hugging Face's `datasets` leaves the results of `map` beside the data, as cache files, and
    # Excel leaves a lock file beside an open workbook.
    files = [p for p in _entries(folder) if p.is_file() and not p.name.startswith(("cache-", "~$"))]
    by_kind = [[file for file in files if suffix_of(file) in suffixes] for suffixes in KINDS]
    return [kind for kind in by_kind if kind]


def skipped_files(folder: Path, read: Sequence[Path]) -> list[str]:
    """A note on what else a folder holds that could be recordings."""
    found = {*(file for kind in data_files(folder) for file in kind), *_subfolders(folder)}
    names = {path.name for path in found - set(read)} - set(imitation.METADATA_FILES)
    listed = quote(sorted(names, key=natural_key), most=4)
    return [f"Skipped {listed} in the folder. To import files of several kinds, name each."] * bool(
        names
    )


def _entries(folder: Path) -> list[Path]:
    return sorted((p for p in folder.iterdir() if not p.name.startswith(".")), key=natural_key)


def _open_several(parts: list[Any], reading: Reading) -> Format:
    names = short_names(parts)
    if isinstance(parts[0], Path):
        if runs := _by_run(parts):
            names, parts = short_names([files[0] for files in runs]), runs
        elif all(p.suffix.lower() == ".npy" for p in parts) and are_fields(parts, reading):
            return NpyFields(parts, reading)
    return join_formats(names, [partial(open_format, part, reading) for part in parts], reading)


def _by_run(files: list[Path]) -> list[list[Path]]:
    """Such as obs_1.npy with actions_1.npy, and obs_2.npy with actions_2.npy."""
    runs: dict[str, list[Path]] = {}
    for file in files:
        runs.setdefault(f"{file.parent}/{split_file_name(file)[1]}", []).append(file)
    roles = [{split_file_name(file)[0] for file in run} for run in runs.values()]
    are_runs = len(runs) > 1 and all(found >= {"observation", "action"} for found in roles)
    return [runs[name] for name in sorted(runs, key=natural_key)] if are_runs else []


def _open_folder(folder: Path, reading: Reading) -> Format:
    if (folder / "data" / HDF5_FILE).is_file():  # Early Minari releases have no metadata file.
        return Hdf5(folder / "data" / HDF5_FILE, reading, is_minari=True)
    kinds = data_files(folder)
    everything = [file for kind in kinds for file in kind]
    failures: list[tuple[bool, UsnError]] = []
    packed = [path for path in _entries(folder) if path.name.endswith(".zarr.zip")]
    own = list(filter(reading.format.matches, _entries(folder))) if reading.format else []
    for files in filter(
        None, [own, *kinds, everything * (len(kinds) > 1), _subfolders(folder), packed]
    ):
        may_be_notes = suffix_of(files[0]) in (*JSON, ".txt")
        try:
            opened = _open_several(files, reading)
            assign_roles(list(opened.source.fields), reading, opened.source.hints)
        except UsnError as error:
            if not (
                may_be_notes
                or isinstance(error, NoRoles | NoRows)
                or (failures and files == everything)
            ):
                refuse_robot_logs(folder)
                raise
            failures.append((may_be_notes and len(files) < 3, error))
        else:
            opened.source.notes += skipped_files(folder, files)
            return opened
    refuse_robot_logs(folder)
    if failures:
        raise min(failures, key=lambda failure: failure[0])[1]
    raise UsnError("it is a folder with no files of a kind that usn reads. Name the file.")


def _subfolders(folder: Path) -> list[Path]:
    """RLlib writes a folder for each batch, and people one for each episode."""
    folders = [path for path in _entries(folder) if path.is_dir() and not path.is_symlink()]
    return [path for path in folders if Zarr.matches(path) or any(map(is_data, path.rglob("*")))]
