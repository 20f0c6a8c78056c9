"""Files that users bring. They are read-only, and their content is their version."""

import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from kedro.io import AbstractDataset, DatasetError
from kedro_datasets._typing import JSONPreview

if TYPE_CHECKING:
    from usn.data.value import Demonstrations
    from usn.policies.policy import PolicyStack

Data = TypeVar("Data")


class SourceDataset(AbstractDataset[None, Data]):
    reader: ClassVar[str]  # The module that `load` calls, which counts as code of the node.

    def __init__(
        self,
        *,
        filepath: str,
        load_args: dict[str, Any] | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self.path = Path(filepath)
        self.load_args = load_args or {}
        self.metadata = metadata

    def save(self, data: None) -> None:
        raise DatasetError(f"{self.path} is a user's file, and is never written.")

    def current_version(self) -> str | None:
        """A digest of the file or folder, and of how it is read."""
        if not self.path.exists():
            return None
        digest = hashlib.sha256(json.dumps(self.load_args).encode())
        for path in filter(Path.is_file, [self.path, *sorted(self.path.rglob("*"))]):
            # A folder's file names set the order of its episodes.
            digest.update(path.relative_to(self.path).as_posix().encode())
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()[:16]

    def _exists(self) -> bool:
        return self.path.exists()

    def _describe(self) -> dict[str, Any]:
        return {"filepath": self.path, "load_args": self.load_args}


class RecordingsFileDataset(SourceDataset["Demonstrations"]):
    """Anything that `usn import` reads. `load_args` are `import_demonstrations`' keywords."""

    reader = "usn.demonstrations"

    def load(self) -> "Demonstrations":
        from usn.demonstrations import import_demonstrations

        return import_demonstrations(self.path, **self.load_args).demonstrations

    def preview(self) -> JSONPreview:
        return JSONPreview(json.dumps(dict(self.load().provenance)))


class SuppliedExpertDataset(SourceDataset["PolicyStack"]):
    """A saved policy's folder, or a stable-baselines3 zip."""

    reader = "usn.experts.supplied"

    def load(self) -> "PolicyStack":
        from usn.experts.supplied import load_expert
        from usn.project.own_code import is_named_by_project

        return load_expert(self.path, may_import=is_named_by_project, **self.load_args)

    def preview(self) -> JSONPreview:
        return JSONPreview(self.load().description.model_dump_json())
