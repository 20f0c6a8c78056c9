"""Versioned datasets whose versions appear whole or not at all."""

import json
from abc import abstractmethod
from copy import copy
from hashlib import sha256
from pathlib import PurePosixPath
from typing import Any, Self, TypeVar

import fsspec
from kedro.io.core import (
    AbstractVersionedDataset,
    Version,
    VersionNotFoundError,
    get_protocol_and_path,
)

from usn.runtime.files import atomic_write

Data = TypeVar("Data")


class AtomicDataset(AbstractVersionedDataset[Data, Data]):
    """Each version is a folder. It counts once its main file, written last, has its final name."""

    def __init__(
        self,
        *,
        filepath: str,
        version: Version | None = None,
        credentials: dict[str, Any] | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self.protocol, path = get_protocol_and_path(filepath)
        self.filesystem = fsspec.filesystem(self.protocol, **(credentials or {}))
        self.metadata = metadata
        self._digests: dict[str | None, bytes] = {}
        super().__init__(
            PurePosixPath(path),
            version or Version(None, None),
            exists_function=self.filesystem.exists,
            glob_function=self.filesystem.glob,
        )

    @abstractmethod
    def encode(self, data: Data) -> dict[str, bytes]:
        """The files of one version by name, the main file last."""

    @abstractmethod
    def load(self) -> Data: ...

    def save(self, data: Data) -> None:
        folder = self._get_save_path().parent
        for name, content in self.encode(data).items():
            with atomic_write(folder / name, self.filesystem) as file:
                file.write(content)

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
        path = str(self._get_load_path())
        return path if self.protocol == "file" else f"{self.protocol}://{path}"

    def read(self, name: str | None = None) -> bytes:
        """The main file of the loaded version, or another beside it."""
        return self.filesystem.cat_file(
            str(self._get_load_path().with_name(name or self.file_name))
        )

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
        except FileNotFoundError:
            return False

    def read_note(self, name: str) -> dict[str, Any] | None:
        """A JSON note kept beside the loaded version."""
        try:
            return json.loads(self.read(f"{name}.json"))
        except (FileNotFoundError, VersionNotFoundError):
            return None

    def write_note(self, name: str, note: dict[str, Any], version: str) -> None:
        with atomic_write(self._filepath / version / f"{name}.json", self.filesystem) as file:
            file.write(json.dumps(note, indent=2).encode())

    def _digest(self, version: str | None) -> bytes:
        if version not in self._digests:
            self._digests[version] = sha256(self.at(version).read()).digest()
        return self._digests[version]

    def _exists(self) -> bool:
        return self.filesystem.exists(str(self._get_load_path()))

    def _release(self) -> None:
        super()._release()
        self.filesystem.invalidate_cache(self.folder)

    def _describe(self) -> dict[str, Any]:
        return {"filepath": self._filepath, "protocol": self.protocol, "version": self._version}
