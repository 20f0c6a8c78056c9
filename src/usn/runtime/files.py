"""Writes that either finish or leave the old file as it was."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO
from uuid import uuid4

import fsspec
from fsspec.implementations.local import LocalFileSystem

PathLike = str | os.PathLike[str]

# Their paths start with a bucket, and they have no folders.
OBJECT_STORES = {"s3", "gs", "gcs", "az", "abfs", "abfss", "oss", "oci"}


def is_object_store(filesystem: fsspec.AbstractFileSystem) -> bool:
    names = filesystem.protocol
    return not OBJECT_STORES.isdisjoint([names] if isinstance(names, str) else names)


@contextmanager
def atomic_write(
    path: PathLike, filesystem: fsspec.AbstractFileSystem | None = None
) -> Iterator[BinaryIO]:
    """Open a hidden file beside `path`, and rename it to `path` once it is complete."""
    filesystem = filesystem or LocalFileSystem()
    target = filesystem._strip_protocol(os.fspath(path))
    if is_object_store(filesystem):
        # An upload appears whole or not at all, and `makedirs` would create a misspelt bucket.
        yield (content := io.BytesIO())
        filesystem.pipe_file(target, content.getvalue())
        return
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
