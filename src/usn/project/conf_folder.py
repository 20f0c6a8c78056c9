"""The files in one folder of `conf`: those that Kedro reads, and those that it would pass over."""

import glob
import os
import re
from difflib import get_close_matches
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

import yaml
from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem
from kedro.config import MissingConfigException, OmegaConfigLoader
from omegaconf.errors import OmegaConfBaseException

from usn.errors import UsnError
from usn.project.schema import Parameters

SUFFIXES = (".yml", ".yaml", ".json")
BACKUPS = ("~", ".bak", ".orig", ".old")
USN_SECTION = re.compile(rf"""^(\{{?\s*"|\W?)({"|".join(Parameters.model_fields)})"?:""", re.M)


class ConfLoader(OmegaConfigLoader):
    """Kedro's, but a `[` in the project's path is not taken for the start of a pattern."""

    def _initialise_filesystem_and_protocol(  # type: ignore[override]
        self, conf_source: str
    ) -> tuple[AbstractFileSystem, str]:
        filesystem, protocol = super()._initialise_filesystem_and_protocol(conf_source)
        return (_LocalFolder(conf_source) if protocol == "file" else filesystem), protocol


class _LocalFolder(LocalFileSystem):
    def __init__(self, folder: str) -> None:
        super().__init__()
        self._folder = self._strip_protocol(folder)

    def glob(self, path: str, **_: Any) -> list[str]:
        pattern = os.path.relpath(self._strip_protocol(path), self._folder)
        found = glob.glob(pattern, root_dir=self._folder, recursive=True)  # noqa: PTH207
        return [f"{self._folder}/{name}" for name in found]


class ConfFolder:
    """One environment by itself. `conf` may also be the archive that `kedro package` makes."""

    def __init__(self, conf: str, name: str) -> None:
        self._name = name
        try:
            self._loader = ConfLoader(conf, base_env=name, default_run_env=name)
        except (yaml.YAMLError, OmegaConfBaseException) as error:
            raise UsnError(f"cannot read the globals in conf/{name}: {error}") from error
        self._filesystem = self._loader._fs
        self._path = self._loader._get_conf_env_path(name)

    def exists(self) -> bool:
        return self._filesystem.isdir(self._path)

    def sibling_studies(self) -> set[str]:
        files = self._filesystem.glob(f"{PurePosixPath(self._path).parent}/*/parameters*")
        return {PurePosixPath(file).parent.name for file in files} - {"base"}

    def parameters(self) -> dict[str, Any]:
        try:
            return self._loader["parameters"]
        except MissingConfigException:
            return {}
        except (
            yaml.YAMLError,
            OmegaConfBaseException,
            ValueError,
            TypeError,
            AttributeError,
        ) as error:
            raise UsnError(f"cannot read the parameters in conf/{self._name}: {error}") from error

    def files(self, kind: str) -> list[PurePosixPath]:
        """Those that Kedro reads as `parameters`, `catalog`, `credentials` or `globals`."""
        return [
            file
            for file in self._files
            if file.suffix in SUFFIXES and any(part.startswith(kind) for part in file.parts)
        ]

    def keys(self, file: PurePosixPath) -> list[str]:
        """Of a file that `parameters` has read without fault."""
        return list(yaml.safe_load(self._read(file)) or {})

    def misnamed_files(self) -> list[str]:
        """Those that look like settings, by name or by content, and that Kedro does not read."""
        read = {file for kind in self._loader.config_patterns for file in self.files(kind)}
        return [
            f"conf/{self._name}/{file}"
            for file in self._files
            if file not in read and not file.name.endswith(BACKUPS) and self._is_settings(file)
        ]

    def _is_settings(self, file: PurePosixPath) -> bool:
        stem = file.name.lower().partition(".")[0]
        if stem.startswith("param") or get_close_matches(stem, ["parameters"], cutoff=0.8):
            return True
        return file.suffix.lower() in SUFFIXES and bool(USN_SECTION.search(self._read(file)))

    def _read(self, file: PurePosixPath) -> str:
        return self._filesystem.cat_file(f"{self._path}/{file}").decode(errors="replace")

    @cached_property
    def _files(self) -> list[PurePosixPath]:
        root = self._filesystem._strip_protocol(self._path)
        paths = self._filesystem.find(root) if self.exists() else []
        files = (PurePosixPath(path).relative_to(root) for path in paths)
        return [file for file in files if not any(part.startswith(".") for part in file.parts)]
