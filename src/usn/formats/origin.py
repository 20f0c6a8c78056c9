"""Where recordings came from and how they were read, so that they can be read that way again."""

import os
from collections.abc import Iterator, Mapping, Sequence
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ValidationError, model_validator

from usn.demonstrations.value import Demonstrations
from usn.environments.factory import Task, describe_task
from usn.formats.formats import is_data
from usn.formats.source import natural_key
from usn.spaces import ActionSpace, ObservationSpace

ORIGIN_KEY = "origin"  # in the provenance of a file that `usn import` wrote


class StoredTask(BaseModel):
    """An environment's spaces, kept so that reading again makes no environment and runs no code."""

    observation_space: dict[str, Any]
    action_space: dict[str, Any]
    action_names: tuple[str, ...] | None
    environment: dict[str, Any]

    @classmethod
    def of(cls, task: Task) -> Self:
        return cls(
            observation_space=task.observation_space.to_json(),
            action_space=task.action_space.to_json(),
            action_names=task.action_names,
            environment=task.environment,
        )

    def restored(self) -> Task:
        return Task(
            ObservationSpace.from_json(self.observation_space),
            ActionSpace.from_json(self.action_space),
            self.action_names,
            self.environment,
        )


class Options(BaseModel):
    """Those of `import_demonstrations` that decide what is read."""

    task: StoredTask | None = None
    n_actions: int | None = None
    mapping: dict[str, list[str]] = {}
    action_names: list[str] | None = None
    actions: Literal["discrete", "continuous"] | None = None
    encoding: str = "utf-8"
    split_at_missing: bool = False


class Origin(BaseModel):
    """The files and folders of one import.

    Attributes:
        paths: relative to the folder that holds this record, so that they can move together.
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
        if not 0 < len(self.paths) == len(self.digests):
            raise ValueError("it needs a digest for each path")
        return self

    @classmethod
    def of(
        cls, sources: Sequence[Path], options: Mapping[str, Any], read: Demonstrations, folder: Path
    ) -> Self:
        paths, env_id = sorted(sources, key=natural_key), options.get("env_id")
        task = None if env_id is None else StoredTask.of(describe_task(env_id))
        return cls(
            paths=[_relative(path, folder) for path in paths],
            digests=[digest_of_contents(path) for path in paths],
            steps=digest_of_steps(read),
            options=Options(**options, task=task),
        )

    @classmethod
    def behind(cls, demonstrations: Demonstrations) -> Self | None:
        """What `usn import` made them from. A copy with other labels inherits a stale record."""
        try:
            origin = cls.model_validate(demonstrations.provenance.get(ORIGIN_KEY))
        except ValidationError:
            return None
        return origin if origin.steps == digest_of_steps(demonstrations) else None

    def seen_from(self, old: Path, new: Path) -> Self:
        """For a record that is kept in another folder, and that knows the absolute paths too."""
        paths = self.candidates(old)[0]
        update = {
            "paths": [_relative(path, new) for path in paths],
            "absolute_paths": [str(path) for path in paths],
        }
        return self.model_copy(update=update)

    def candidates(self, folder: Path) -> list[list[Path]]:
        """Where the paths may be now, the likelier place first."""
        beside = [Path(os.path.normpath(folder.resolve() / path)) for path in self.paths]
        return [beside, *filter(None, [list(map(Path, self.absolute_paths))])]

    def is_at(self, paths: Sequence[Path]) -> bool:
        if len(paths) != len(self.paths) or not all(p.is_file() or p.is_dir() for p in paths):
            return False
        return sorted(map(digest_of_contents, paths)) == sorted(self.digests)


def digest_of_steps(demonstrations: Demonstrations) -> str:
    digest = sha256(demonstrations.observations_digest().encode())
    for column in (demonstrations.actions, demonstrations.episodes):
        digest.update(
            np.ascontiguousarray(column, "<f8" if column.dtype.kind == "f" else "<i8").data
        )
    return digest.hexdigest()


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


def files_under(folder: Path, parents: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Through links too. Caches, lock files and version control are no part of the data."""
    parents = (*parents, folder.resolve())
    for path in folder.iterdir():
        if path.name == ".git" or path.name.startswith("~$") or path.match("cache-*.arrow"):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and path.resolve() not in parents:
            yield from files_under(path, parents)


def whole_path(path: Path) -> Path:
    """A link to a file keeps its own name, which may say what the file holds."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _relative(path: Path, folder: Path) -> str:
    whole = whole_path(path)
    try:
        return Path(os.path.relpath(whole, folder.resolve())).as_posix()
    except ValueError:  # Windows has no path from one drive to another.
        return whole.as_posix()
