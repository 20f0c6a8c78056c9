"""Which files of a folder hold data, and a checksum of them."""

import os
import re
import zipfile
from collections.abc import Iterator
from hashlib import file_digest, sha256
from pathlib import Path

JSON = (".json", ".jsonl", ".ndjson")
# The kinds of file that a folder may hold, in the order in which they are tried.
KINDS = [
    *[(suffix,) for suffix in (".npy", ".arrow", ".parquet")],
    JSON,
    *[(".csv", ".tsv"), (".npz",), (".h5", ".hdf5"), (".xlsx",), (".txt", ".dat")],
]


def suffix_of(path: Path) -> str:
    """'.csv' for 'Log.CSV.gz'."""
    return Path(re.sub(r"\.(gz|bz2|zst)$", "", path.name.lower())).suffix


def start_of(path: Path) -> bytes:
    """A file's first bytes. A folder has none."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(8)


def zip_members(path: Path) -> list[str]:
    """Empty unless it is a zip file."""
    if not start_of(path).startswith(b"PK\x03\x04"):
        return []
    with zipfile.ZipFile(path) as archive:
        return archive.namelist()


def is_data(path: Path) -> bool:
    return any(suffix_of(path) in suffixes for suffixes in KINDS)


def is_video(path: Path) -> bool:
    return path.suffix.lower() in (".mp4", ".mkv", ".mov", ".webm", ".avi")


def files_under(path: Path, parents: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The file itself, or those in a folder, through links too.

    Version control, download caches and lock files are no part of the data.
    """
    if path.is_file():
        yield path
    elif path.is_dir() and path.resolve() not in parents:
        parents = (*parents, path.resolve())
        for own in path.iterdir():
            if not re.fullmatch(r"\.git|\.cache|~\$.*|cache-.*\.arrow", own.name):
                yield from files_under(own, parents)


def digest_of_contents(path: Path) -> str:
    """Of a file, or of what could be recordings in a folder: a video or a README may change."""
    if path.is_file():
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    names = [file.relative_to(path) for file in files_under(path) if is_data(file)]
    listed = [
        f"{name.as_posix()} {digest_of_contents(path / name)}"
        for name in names
        if not any(part.startswith(".") for part in name.parts)
    ]
    return sha256(os.fsencode("\n".join(sorted(listed)))).hexdigest()
