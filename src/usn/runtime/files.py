"""Writes that either finish or leave the old file as it was."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO
from uuid import uuid4

import fsspec
from fsspec.implementations.local import LocalFileSystem

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_write(
    path: PathLike, filesystem: fsspec.AbstractFileSystem | None = None
) -> Iterator[BinaryIO]:
    """Open a hidden file beside `path`, and rename it to `path` once it is complete."""
    filesystem = filesystem or LocalFileSystem()
    target = filesystem._strip_protocol(os.fspath(path))
    folder, _, name = target.rpartition("/")
    partial = f"{folder}/.{name}.{uuid4().hex}.partial"
    is_local = isinstance(filesystem, LocalFileSystem)
    filesystem.makedirs(folder or "/", exist_ok=True)
    try:
        with filesystem.open(partial, "wb") as file:
            yield file
            if is_local:
                # Without this, a power cut can leave the new name on an empty file.
                file.flush()
                os.fsync(file.fileno())
        (os.replace if is_local else filesystem.mv)(partial, target)
    except BaseException:
        with suppress(OSError):
            filesystem.rm_file(partial)
        raise
