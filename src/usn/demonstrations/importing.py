"""The import from start to finish."""

import codecs
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

import pandas as pd
from pydantic import ValidationError

from usn.config.registry import import_object, is_import_path, path_of
from usn.data.origin import ORIGIN_KEY, Options, Origin, StoredTask, whole_path
from usn.data.parquet import is_demonstration_file, read_demonstrations
from usn.data.value import Demonstrations
from usn.environments.factory import Task, describe_task
from usn.environments.fit import fit_task
from usn.errors import UsnError
from usn.formats.base import Format
from usn.formats.files import digest_of_contents
from usn.formats.interpret.declared import Declared
from usn.formats.interpret.fields import Fields
from usn.formats.interpret.steps import interpret
from usn.formats.interpret.task import attach_environment, declared_actions, part_names
from usn.formats.names import RoleMapping, check_mapping
from usn.formats.native import read_native, with_actions
from usn.formats.opening import data_files, open_format, short_names, skipped_files
from usn.formats.source import Reading, count, natural_key, quote, reporting
from usn.runtime.files import PathLike
from usn.runtime.progress import console
from usn.spaces import ActionSpace, ObservationSpace

Recordings: TypeAlias = PathLike | pd.DataFrame | Mapping[str, Any]


@dataclass(frozen=True)
class Imported:
    """Demonstrations, and in plain sentences, how their source was understood."""

    demonstrations: Demonstrations
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Opened:
    """With what a copy needs of their source. A demonstration file has no fields to interpret."""

    demonstrations: Demonstrations
    notes: list[str]
    fields: Fields | None = None
    format: Format | None = None


def import_demonstrations(
    source: Recordings | Sequence[Recordings],
    *,
    env_id: str | None = None,
    env_kwargs: dict[str, Any] | None = None,
    n_actions: int | None = None,
    mapping: RoleMapping | None = None,
    action_names: Sequence[str] | None = None,
    sequential: bool = True,
    actions: Literal["discrete", "continuous"] | None = None,
    encoding: str = "utf-8",
    split_at_missing: bool = False,
    fill_missing: bool = False,
    annotators: Sequence[str] | None = None,
    format: str | type[Format] | None = None,
) -> Imported:
    """Read recordings in any layout of docs/importing.md.

    Args:
        source: a file, a folder, a DataFrame or a dict of arrays, or a list of one of those.
        env_id: the Gymnasium task, whose spaces the recordings must fit.
        env_kwargs: for `gymnasium.make`.
        n_actions: the action count. It is inferred when nothing gives it.
        mapping: the source's names for each role. An empty list leaves a role unused, and the
            observation `"*"` is every column that has no other role.
        action_names: the labels that the source uses, in the order of their action numbers; or a
            name for each continuous channel.
        sequential: False if the rows are unrelated samples and not consecutive steps.
        actions: settles whole numbers, which could be choices or amounts.
        encoding: of text files.
        split_at_missing: leave out a row that lacks a value, and end the episode there.
        fill_missing: otherwise, let the row before stand in for a missing number of an
            observation, as an audit does.
        annotators: a column of labels for each. For a row from each, map the role `annotator`.
        format: a `Format` of your own, or its import path.
    """
    given = _checked(source)
    task = None if env_id is None else describe_task(env_id, env_kwargs)
    options = Options(
        task=task and _stored(task),
        n_actions=n_actions,
        mapping=check_mapping(
            {**(mapping or {}), **({"annotators": annotators} if annotators else {})}
        ),
        action_names=None if action_names is None else list(map(str, action_names)),
        actions=actions,
        encoding=encoding,
        split_at_missing=split_at_missing,
        fill_missing=fill_missing and not split_at_missing,
        format=path_of(format),
    )
    opened = open_recordings(given, options)
    demonstrations, notes = opened.demonstrations, opened.notes
    if demonstrations.missing_observations is None:
        options.fill_missing &= demonstrations.has_blanks and demonstrations.is_continuous
    if opened.fields and (rows := demonstrations.source_rows) is not None:
        demonstrations = replace(demonstrations, source_rows=opened.fields.in_file(rows))
    if demonstrations.sequential and not sequential:
        demonstrations = replace(demonstrations, sequential=False)
        notes.append("Marked the rows as unrelated samples.")
    if opened.fields or len(native_paths(given)) > 1:
        name = _title(given, lambda path: path.absolute().name)
        layout = opened.fields.source.provenance if opened.fields else {}
        demonstrations = replace(
            demonstrations, provenance={"source": name, "notes": list(map(str, notes))} | layout
        )
    return Imported(_with_origins(demonstrations, given, options), tuple(notes))


def read_or_import(source: Any, fill_missing: bool = False, **options: Any) -> Imported:
    """An import has limits on size that a recording of our own, read as it is, need not meet."""
    given, defaults = _checked(source), import_demonstrations.__kwdefaults__ or {}
    is_plain = all((value or None) == (defaults[key] or None) for key, value in options.items())
    if is_plain and isinstance(given, Path) and is_demonstration_file(given):
        return Imported(_with_origins(read_demonstrations(given), given, Options()), ())
    return import_demonstrations(given, fill_missing=fill_missing, **options)


def as_demonstrations(
    source: Any, columns: RoleMapping | None = None, fill_missing: bool = False
) -> Demonstrations:
    """Anything that `import_demonstrations` reads with no options, or else with these columns."""
    if isinstance(source, Demonstrations):
        return source if fill_missing else source.without_missing()
    try:
        imported = read_or_import(source, fill_missing)
    except UsnError:
        if not columns:
            raise
        imported = import_demonstrations(source, mapping=columns)
    for note in imported.notes:
        console.print(note)
    return imported.demonstrations


def open_recordings(given: Any, options: Options, like: Demonstrations | None = None) -> Opened:
    """`like` settles the actions, which would be inferred anew if one no longer occurred."""
    task = _restored(options.task) if options.task else None
    declared = declared_actions(task, options.n_actions, options.action_names, options.actions)
    reading = Reading(
        mapping=options.mapping,
        encoding=_checked_encoding(options.encoding),
        parts=part_names(task.observation_space) if task else (),
        action_shape=task.action_space.shape if task else (),
        splits_at_missing=options.split_at_missing,
        fills_missing=options.fill_missing,
        blanks_are_steps=options.blanks_are_steps,
        format=options.format and _own_format(options.format),
    )
    with reporting(_title(given, str)):
        if not (options.mapping or options.format) and (paths := native_paths(given)):
            demonstrations, notes = import_native(paths, task, declared)
            if isinstance(given, Path) and given.is_dir():
                notes += skipped_files(given, paths)
            return Opened(demonstrations, notes)
        if like is not None:
            declared = replace(declared, space=like.action_space, names=like.action_names)
        layout = open_format(given, reading)
        fields = Fields(layout.source, reading)
        return Opened(interpret(fields, task, declared), fields.notes, fields, layout)


def _own_format(path: str) -> type[Format]:
    found = import_object(path) if is_import_path(path) else None
    if not (isinstance(found, type) and issubclass(found, Format)):
        raise UsnError(
            f"--format takes the import path of a subclass of usn.formats.Format, such as "
            f"my_module.MyFormat; '{path}' is none. usn tells its own formats by itself."
        )
    return found


def _stored(task: Task) -> StoredTask:
    spaces = {key: getattr(task, key).to_json() for key in ("observation_space", "action_space")}
    return StoredTask(**spaces, action_names=task.action_names, environment=task.environment)


def _restored(task: StoredTask) -> Task:
    observed = ObservationSpace.from_json(task.observation_space)
    return Task(
        observed, ActionSpace.from_json(task.action_space), task.action_names, task.environment
    )


def _with_origins(read: Demonstrations, given: Any, options: Options) -> Demonstrations:
    parts = given if isinstance(given, list) else [given]
    paths = [whole_path(part) for part in parts if isinstance(part, Path)]
    digests, steps = list(map(digest_of_contents, paths)), read.steps_digest()
    origins = [Origin(paths=list(map(str, paths)), digests=digests, steps=steps, options=options)]
    with suppress(ValidationError):
        # A copy with other labels inherits a stale record.
        if (original := Origin.model_validate(read.provenance.get(ORIGIN_KEY))).steps == steps:
            folder = paths[0].resolve()
            found = original.candidates(folder.parent if folder.is_file() else folder)[0]
            origins.insert(0, original.at(found))
    return replace(read, origins=tuple(origins))


def _checked(source: Any) -> Any:
    """With each path as a Path, and several in counting order."""
    if isinstance(source, pd.DataFrame | Mapping):
        return source
    if isinstance(source, str | os.PathLike):
        if not Path(source).exists():
            raise UsnError(f"{source} does not exist.")
        return Path(source)
    parts = [_checked(part) for part in source] if isinstance(source, list | tuple) else []
    if parts and all(isinstance(part, Path) for part in parts):
        if len({path.resolve() for path in parts}) < len(parts):
            raise UsnError("a file is named twice. Name each once.")
        return sorted(parts, key=natural_key) if len(parts) > 1 else parts[0]
    if not any(
        parts and all(isinstance(p, kind) for p in parts) for kind in (pd.DataFrame, Mapping)
    ):
        raise UsnError(
            "the source must be a path, a DataFrame, a dict of arrays or a list of one of those, "
            "such as {'observations': array, 'actions': array}."
        )
    return parts


def _checked_encoding(encoding: str) -> str:
    try:
        "".encode(encoding)
        return codecs.lookup(encoding).name
    except LookupError:
        raise UsnError(f"there is no encoding '{encoding}'. Try cp1252 or utf-16.") from None


def _title(given: Any, name_of: Callable[[Path], str]) -> str:
    if isinstance(given, Path):
        return name_of(given)
    if isinstance(given, list) and isinstance(given[0], Path):
        return f"{name_of(given[0])} and {count(len(given) - 1, 'more file')}"
    return "the DataFrame" if isinstance(given, pd.DataFrame) else "the data"


def native_paths(given: Any) -> list[Path]:
    paths = given if isinstance(given, list) else [given]
    if not isinstance(paths[0], Path):
        return []
    if len(paths) == 1 and paths[0].is_dir():
        paths = [
            file for kind in data_files(paths[0]) for file in kind if file.suffix == ".parquet"
        ]
    own = [path for path in paths if is_demonstration_file(path)]
    if own and len(own) < len(paths):
        other = next(path for path in paths if path not in own)
        raise UsnError(
            f"{own[0].name} is a demonstration file already, and {other.name} is not. Name the "
            "files of one kind, or import the others first."
        )
    return own


def import_native(
    paths: list[Path], task: Task | None, declared: Declared
) -> tuple[Demonstrations, list[str]]:
    names = short_names(paths)
    demonstrations, notes = read_native(paths, names), ["It is already in usn's format."]
    if len(paths) > 1:
        notes = [f"Joined {len(paths)} demonstration files, in this order: {quote(names, 4)}."]
    if task and demonstrations.frame_shape:
        fit_task(task, demonstrations, "it")
    demonstrations = with_actions(demonstrations, declared, notes)
    if task and (demonstrations.environment or {}).get("id") != task.id:
        demonstrations = attach_environment(demonstrations, task, notes)
    return demonstrations, notes
