"""Where outputs are kept: a local folder, or whatever an fsspec URL names."""

import re
from functools import cache
from typing import Any

from fsspec import AbstractFileSystem, url_to_fs
from fsspec.implementations.local import LocalFileSystem

from usn.errors import UsnError
from usn.runtime.files import is_object_store


def open_storage(
    location: str, credentials: dict[str, Any] | None = None
) -> tuple[AbstractFileSystem, str]:
    """The filesystem, with any host that the URL names, and the path on it, with any bucket."""
    if "://" not in location:
        # fsspec would read a "::" in a folder's name as a chain of URLs.
        return LocalFileSystem(**(credentials or {})), location
    try:
        return url_to_fs(location, **(credentials or {}))
    except Exception as error:  # Some connect at once, and each has its own errors.
        protocol = location.partition("://")[0]
        raise UsnError(f"cannot open {protocol}:// storage; check storage.root. {error}") from error


def without_password(location: str) -> str:
    return re.sub(r"(://[^/:@]*):[^/]*@", r"\1@", location, count=1)


def ready(filesystem: AbstractFileSystem, path: str) -> AbstractFileSystem:
    """The filesystem, once it is known to have the path's bucket, and keeps no listings."""
    if filesystem.dircache.use_listings_cache:
        # Workers and other sweeps add versions. Not every filesystem takes this as a keyword.
        filesystem.dircache.use_listings_cache = False
        filesystem.invalidate_cache()
    if is_object_store(filesystem):
        _require_bucket(filesystem, path.lstrip("/").partition("/")[0])
    return filesystem


@cache
def _require_bucket(filesystem: AbstractFileSystem, bucket: str) -> None:
    url = filesystem.unstrip_protocol(bucket)
    try:
        filesystem.info(bucket)
    except PermissionError:
        pass  # One may have the right to a folder, and not to its bucket.
    except FileNotFoundError as error:
        raise UsnError(f"there is no bucket {url}. Correct storage.root, or create it.") from error
    except Exception as error:
        raise UsnError(
            f"cannot reach {url}; check storage.root and the store's credentials. {error}"
        ) from error
