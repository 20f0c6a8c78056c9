"""Versioned datasets whose versions appear whole or not at all, and are checked when read."""

import json
from abc import abstractmethod
from contextlib import suppress
from copy import copy
from hashlib import sha256
from pathlib import PurePosixPath
from typing import Any, ClassVar, Self, TypeVar

from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem
from kedro.io.core import AbstractVersionedDataset, DatasetError, Version, VersionNotFoundError

from usn.datasets.storage import open_storage, ready, without_password
from usn.errors import UsnError
from usn.runtime.files import atomic_write
from usn.runtime.progress import warn_once

Data = TypeVar("Data")

# The note with each file's SHA-256. Versions that usn 0.1.0 stored have none.
CHECKSUMS = "checksums"


class DamagedFileError(UsnError, DatasetError):
    """A stored file is not as it was saved. Kedro passes its own errors on without rewording."""


class AtomicDataset(AbstractVersionedDataset[Data, Data]):
    """Each version is a folder. It counts once its main file, written last, has its final name."""

    # What a version without checksums holds beside its main file.
    side_files: ClassVar[tuple[str, ...]] = ()

    def __init__(
        self,
        *,
        filepath: str,
        version: Version | None = None,
        credentials: dict[str, Any] | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self._filesystem, path = open_storage(str(filepath), credentials)
        is_local = isinstance(self._filesystem, LocalFileSystem)
        self.protocol = "file" if is_local else str(filepath).partition("://")[0]
        self._address = str(PurePosixPath(path)) if is_local else without_password(str(filepath))
        self.metadata = metadata
        self._digests: dict[str | None, str] = {}
        super().__init__(PurePosixPath(path), version or Version(None, None), self._has_file)

    @abstractmethod
    def encode(self, data: Data) -> dict[str, bytes]:
        """The files of one version by name, the main file last."""

    @abstractmethod
    def decode(self, files: dict[str, bytes]) -> Data: ...

    def check_whole(self, content: bytes) -> None:
        """Raise ValueError at damage that `decode` would miss, in a main file with no checksum."""

    def check_writable(self) -> None:
        """Refuse, before a run, a path that its save would refuse."""
        ready(self._filesystem, self.folder)

    def save(self, data: Data) -> None:
        self.check_writable()
        folder, files = self._get_save_path().parent, self.encode(data)
        checksums = {name: sha256(content).hexdigest() for name, content in files.items()}
        self.write_note(CHECKSUMS, checksums, folder.name)
        for name, content in files.items():
            with atomic_write(folder / name, self.filesystem) as file:
                file.write(content)

    def load(self) -> Data:
        if checksums := self._checksums():
            return self.decode({name: self._read_checked(name, checksums) for name in checksums})
        files = {name: self._read_checked(name, {}) for name in (self.file_name, *self.side_files)}
        try:
            self.check_whole(files[self.file_name])
            return self.decode(files)
        except (ValueError, LookupError, TypeError, OSError) as error:
            raise self._damaged(self.file_name, str(error).rstrip(". \n")) from error

    def verify(self) -> None:
        """Raise DamagedFileError unless the loaded version is whole."""
        if checksums := self._checksums():
            for name in checksums:
                self._read_checked(name, checksums)
        else:
            self.load()

    def read(self, name: str | None = None) -> bytes:
        """The main file of the loaded version, or another beside it."""
        if not (checksums := self._checksums()):
            self.verify()
        return self._read_checked(name or self.file_name, checksums)

    @property
    def filesystem(self) -> AbstractFileSystem:
        return ready(self._filesystem, self.folder)

    @property
    def folder(self) -> str:
        """The folder that holds every version."""
        return str(self._filepath)

    @property
    def file_name(self) -> str:
        return self._filepath.name

    @property
    def location(self) -> str:
        """The path or URL of the version that would be loaded."""
        return self._location(self.file_name)

    def current_version(self) -> str | None:
        """The version that a load would read, or None if there is none."""
        try:
            return self.resolve_load_version()
        except VersionNotFoundError:
            return None

    def pin(self, version: str | None) -> None:
        """Load and save this version only; with None, look afresh for the latest."""
        self._version = Version(version, version)
        self.release()

    def at(self, version: str | None) -> Self:
        """A pinned copy."""
        pinned = copy(self)
        pinned.pin(version)
        return pinned

    def have_same_content(self, first: str | None, second: str | None) -> bool:
        """Main files are enough: a policy's holds the digest of its weights."""
        try:
            return bool(first and second) and self._digest(first) == self._digest(second)
        except (FileNotFoundError, DamagedFileError):
            return False

    def read_note(self, name: str) -> dict[str, Any] | None:
        """A JSON note kept beside the loaded version, or None if it is missing or damaged."""
        try:
            return self._read_json(f"{name}.json")
        except DamagedFileError:
            warn_once(f"{self._location(f'{name}.json')} is damaged, and is ignored.")
            return None

    def write_note(self, name: str, note: dict[str, Any], version: str) -> None:
        with atomic_write(self._filepath / version / f"{name}.json", self.filesystem) as file:
            file.write(json.dumps(note, indent=2).encode())

    def _read_file(self, name: str) -> bytes:
        return self.filesystem.cat_file(str(self._get_load_path().with_name(name)))

    def _read_json(self, name: str) -> dict[str, Any] | None:
        try:
            content = self._read_file(name)
        except (FileNotFoundError, VersionNotFoundError):
            return None
        with suppress(ValueError):
            if isinstance(note := json.loads(content), dict):
                return note
        raise self._damaged(name, "it is not the JSON that was saved")

    def _checksums(self) -> dict[str, str]:
        checksums = self._read_json(f"{CHECKSUMS}.json")
        if checksums is not None and self.file_name not in checksums:
            raise self._damaged(f"{CHECKSUMS}.json", f"it does not list {self.file_name}")
        return checksums or {}

    def _read_checked(self, name: str, checksums: dict[str, str]) -> bytes:
        try:
            content = self._read_file(name)
        except FileNotFoundError as error:
            if name == self.file_name or not self.exists():
                raise
            raise self._damaged(name, "it is missing") from error
        if name in checksums and sha256(content).hexdigest() != checksums[name]:
            raise self._damaged(name, "it was cut short or changed after it was saved")
        return content

    def _damaged(self, name: str, evidence: str) -> DamagedFileError:
        return DamagedFileError(
            f"{self._location(name)} is damaged: {evidence}. "
            "Restore it, or run the whole study with `usn sweep`, which makes it again."
        )

    def _location(self, name: str) -> str:
        return f"{self._address}/{self.resolve_load_version()}/{name}"

    def _digest(self, version: str | None) -> str:
        """Of the main file as it was saved: what was made from it is not harmed by later damage."""
        if version not in self._digests:
            pinned = self.at(version)
            saved = pinned._checksums().get(self.file_name)
            self._digests[version] = saved or sha256(pinned._read_file(self.file_name)).hexdigest()
        return self._digests[version]

    def _get_versions(self) -> list[str]:
        """Kedro's own reads the folder's path as a pattern, and any error as "no versions"."""
        try:
            entries = self.filesystem.ls(self.folder, detail=False)
        except (FileNotFoundError, NotADirectoryError):
            return []
        versions = sorted((PurePosixPath(entry).name for entry in entries), reverse=True)
        paths = (str(self._filepath / version / self.file_name) for version in versions)
        return list(filter(self._has_file, paths))

    def _has_file(self, path: str) -> bool:
        return self.filesystem.exists(path)

    def _exists(self) -> bool:
        return self._has_file(str(self._get_load_path()))

    def _describe(self) -> dict[str, Any]:
        return {"filepath": self._filepath, "protocol": self.protocol, "version": self._version}
