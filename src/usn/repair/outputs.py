"""Where a copy may be written: never on an input, and only over a copy that this audit made."""

import errno
import re
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from usn.errors import UsnError
from usn.formats.copy import common_folder
from usn.formats.files import digest_of_contents, files_under, is_video
from usn.repair.audit_folder import RELABELLED
from usn.runtime.outputs import check_outside, check_replaceable, real_places

# The copy can carry no mark of ours, so the audit's folder keeps a digest of each one.
COPIES = ".copies"
PARQUET = ".parquet"
_KINDS = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".dat"], "text"),
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "JSON"),
    **dict.fromkeys([".h5", ".hdf5"], "HDF5"),
    **dict.fromkeys([".arrow", ".feather"], "Arrow"),
    **{suffix: suffix for suffix in (PARQUET, ".npz", ".npy", ".xlsx")},
}


def kind_of_name(path: Path) -> str:
    """What a file's name promises of its layout and compression; empty if nothing."""
    found = re.search(r"(\.\w+?)(\.gz|\.bz2|\.zst|)$", path.name.lower())
    return _KINDS[found[1]] + found[2] if found and found[1] in _KINDS else ""


def check_output(
    out: Path, sources: Sequence[Path], inputs: Sequence[Path], folder: Path, force: bool
) -> None:
    for place in sorted(real_places(inputs)):
        is_same = place.exists() and out.exists() and out.samefile(place)
        if is_same or place.is_relative_to(out.resolve()):
            raise UsnError(f"{out} would overwrite {place}, an input. Choose another name.")
    check_outside(out, inputs)

    is_file, kind = len(sources) == 1 and sources[0].is_file(), kind_of_name(out)
    if kind and not is_file:
        raise UsnError(f"the copy of several files is a folder. Name one, such as {out.stem}.")
    if kind and kind_of_name(sources[0]) not in (kind, ""):
        raise UsnError(
            f"the copy has the layout of {sources[0].name}, so give it a name that ends the same "
            f"way. For a demonstration file, use {folder / RELABELLED}."
        )

    def is_own(path: Path) -> bool:
        known = (folder / COPIES).read_text() if (folder / COPIES).is_file() else ""
        return _digest(path, path) in known

    if is_file or not out.is_dir():
        check_replaceable(out, is_own, force)
        if not is_file and out.exists():
            raise UsnError(f"{out} is a file, and the copy is a folder. Choose another name.")
    elif (found := _files_in(out)) and not is_own(out):
        root = sources[0] if len(sources) == 1 else common_folder(sources)
        names = {file.relative_to(root) for path in sources for file in files_under(path)}
        # Not even --force deletes a file that the copy has no counterpart for.
        if lost := sorted(map(str, set(found) - names)):
            raise UsnError(f"{out} holds other files, such as {lost[0]}. Choose another name.")
        if not force:
            raise UsnError(
                f"{out} exists, and this command did not write it. Choose another name, or "
                "replace it with --force (in Python, force=True)."
            )


def remember_copy(folder: Path, made: Path, out: Path) -> None:
    """Before the copy gets its name, so that no copy of ours is ever taken for a stranger's."""
    try:
        copies = (folder / COPIES).open("a")
    except OSError as error:
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):  # Someone else's audit.
            return
        raise
    with copies:
        print(_digest(made, out), file=copies)


def _files_in(folder: Path) -> list[Path]:
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())


def _digest(path: Path, place: Path) -> str:
    """Of the place too: a copy with no fixes has the same bytes as a backup of the source."""
    names = _files_in(path) if path.is_dir() else [Path()]
    listed = [(str(place.resolve() / name), _mark(path / name)) for name in names]
    return sha256(ascii(listed).encode()).hexdigest()


def _mark(file: Path) -> str:
    """Reading a robot's videos would take longer than all the rest."""
    status = file.lstat()
    is_read = file.is_file() and not is_video(file)
    return digest_of_contents(file) if is_read else f"{status.st_size} {status.st_mtime_ns}"
