"""Where recordings came from and how they were read, so that they can be read that way again."""

import os
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, model_validator

ORIGIN_KEY = "origin"  # in the provenance of a file that `usn import` wrote


class StoredTask(BaseModel):
    """An environment's spaces, kept so that reading again makes no environment and runs no code."""

    observation_space: dict[str, Any]
    action_space: dict[str, Any]
    action_names: tuple[str, ...] | None
    environment: dict[str, Any]


class Options(BaseModel):
    """Those of `import_demonstrations` that decide what is read."""

    task: StoredTask | None = None
    n_actions: int | None = None
    mapping: dict[str, list[str]] = {}
    action_names: list[str] | None = None
    actions: str | None = None
    encoding: str = "utf-8"
    split_at_missing: bool = False
    fill_missing: bool = False
    format: str | None = None
    # For reading a copy back, whose only blanks may be those that end its episodes.
    blanks_are_steps: bool = False


class Origin(BaseModel):
    """The files and folders of one import. Recordings that were in memory have none.

    Attributes:
        paths: relative to the folder that holds this record, so that they can move together.
            In memory they are absolute.
        absolute_paths: for when the record moved alone. A file made to be shared has none.
        digests: of each path's contents.
        steps: a digest of the demonstrations that were read.
    """

    paths: list[str]
    absolute_paths: list[str] = []
    digests: list[str]
    steps: str
    options: Options

    @model_validator(mode="after")
    def _has_a_digest_for_each_path(self) -> Self:
        if len(self.paths) != len(self.digests):
            raise ValueError("it needs a digest for each path")
        return self

    def kept_in(self, folder: Path, may_be_shared: bool = False) -> Self:
        paths = [_relative(Path(path), folder) for path in self.paths]
        absolute = [] if may_be_shared else self.paths
        return self.model_copy(update={"paths": paths, "absolute_paths": absolute})

    def at(self, paths: list[Path]) -> Self:
        return self.model_copy(update={"paths": list(map(str, paths)), "absolute_paths": []})

    def candidates(self, folder: Path) -> list[list[Path]]:
        """Where the paths may be now, the likelier place first."""
        beside = [Path(os.path.normpath(folder.resolve() / path)) for path in self.paths]
        return [beside, *filter(None, [list(map(Path, self.absolute_paths))])]


def whole_path(path: Path) -> Path:
    """A link to a file keeps its own name, which may say what the file holds."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _relative(path: Path, folder: Path) -> str:
    whole = whole_path(path)
    try:
        return Path(os.path.relpath(whole, folder.resolve())).as_posix()
    except ValueError:  # Windows has no path from one drive to another.
        return whole.as_posix()
