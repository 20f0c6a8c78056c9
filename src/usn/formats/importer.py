"""The import from start to finish."""

import codecs
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from usn.demonstrations.outliers import find_outliers
from usn.demonstrations.parquet import is_demonstration_file
from usn.demonstrations.value import Demonstrations
from usn.environments.factory import Task, describe_task
from usn.environments.fit import fit_task
from usn.errors import UsnError
from usn.formats.actions import Declared, read_actions
from usn.formats.clock import read_rate, read_timestamps
from usn.formats.columns import StateColumns
from usn.formats.episodes import Episodes, find_episodes
from usn.formats.fields import Fields
from usn.formats.formats import data_files, open_source, short_names, skipped_files
from usn.formats.names import RoleMapping, check_mapping
from usn.formats.native import read_native, with_actions
from usn.formats.observations import BLANK_ACTION, read_observations, stray_blank_row
from usn.formats.source import Reading, count, natural_key, quote, reporting
from usn.formats.stacked_episodes import unstack_episodes
from usn.formats.task import attach_environment, declared_actions, lay_out, part_names
from usn.runtime.files import PathLike
from usn.spaces import ActionSpace, ObservationSpace

# A vector with more values than this is a picture or an embedding, whose values need no names.
WIDEST_NAMED = 1000
MOST_OUTLIER_NOTES = 5

Recordings: TypeAlias = PathLike | pd.DataFrame | Mapping[str, Any]


@dataclass(frozen=True)
class Imported:
    """Demonstrations, and in plain sentences, how their source was understood."""

    demonstrations: Demonstrations
    notes: tuple[str, ...]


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
    """
    given = _checked(source)
    task = None if env_id is None else describe_task(env_id, env_kwargs)
    declared = declared_actions(task, n_actions, action_names, actions)
    reading = how_to_read(task, mapping, encoding, split_at_missing)
    layout: dict[str, Any] = {}
    with reporting(_title(given, str)):
        if not mapping and (paths := native_paths(given)):
            demonstrations, notes = import_native(paths, task, declared)
            notes += (
                skipped_files(given, paths) if isinstance(given, Path) and given.is_dir() else []
            )
            is_new = len(paths) > 1
        else:
            demonstrations, fields = import_foreign(given, task, declared, reading)
            notes, layout, is_new = fields.notes, fields.source.provenance, True
    if demonstrations.sequential and not sequential:
        demonstrations = replace(demonstrations, sequential=False)
        notes.append("Marked the rows as unrelated samples.")
    if is_new:
        name = _title(given, lambda path: path.absolute().name)
        provenance = {"source": name, "notes": notes} | layout
        demonstrations = replace(demonstrations, provenance=provenance)
    return Imported(demonstrations, tuple(notes))


def how_to_read(
    task: Task | None, mapping: RoleMapping | None, encoding: str, split_at_missing: bool
) -> Reading:
    return Reading(
        mapping=check_mapping(mapping or {}),
        encoding=_checked_encoding(encoding),
        parts=part_names(task.observation_space) if task else (),
        action_shape=task.action_space.shape if task else (),
        splits_at_missing=split_at_missing,
    )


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


def import_foreign(
    given: Any, task: Task | None, declared: Declared, reading: Reading
) -> tuple[Demonstrations, Fields]:
    fields = Fields(source := open_source(given, reading), reading)
    if source.action_space is not None and not declared.is_environment:
        own = ActionSpace(source.action_space)
        is_overruled = declared.are_discrete if own.is_continuous else declared.are_continuous
        if declared.size in (None, own.n) and not is_overruled:
            declared = replace(declared, space=own, origin="from the dataset's metadata")
    if declared.space is not None and not declared.space.shape:
        fields.notes.append(f"There are {declared.size} actions, {declared.origin}.")
    demonstrations = _interpret(fields, declared)
    if task:
        demonstrations = attach_environment(demonstrations, task, fields.notes)
    elif source.observation_space is not None:
        space = ObservationSpace(source.observation_space)
        demonstrations = lay_out(demonstrations, space, "the dataset", fields.notes)
    space = demonstrations.observation_space
    is_wide = space.row_size > max(WIDEST_NAMED, len(fields.roles["observation"]))
    if (is_wide and not space.categories) or source.observation_space is not None:
        demonstrations = replace(demonstrations, observation_space=replace(space, columns=None))
    if not is_wide and demonstrations.observations.dtype.kind == "f":
        fields.notes += _describe_outliers(demonstrations, source.place)
    return demonstrations, fields


def _interpret(fields: Fields, declared: Declared) -> Demonstrations:
    unstack_episodes(fields)
    actions = read_actions(fields, declared)
    has_action = actions.are_present
    episodes = _episodes(fields, has_action)
    columns = StateColumns(fields)
    rows, finals = read_observations(columns, episodes, has_action)
    space = columns.space(rows)
    if space.categories:
        rows, finals = space.encode(rows), {e: space.encode(r[None])[0] for e, r in finals.items()}
    ended = (episodes.terminated | episodes.truncated).sum()
    if ended and (n_open := episodes.ends.sum() - ended):
        fields.notes.append(f"Kept {count(n_open, 'episode')} without an end flag.")
    labels, is_continuous = actions.labels[episodes.rows], actions.space.is_continuous
    is_timed = is_continuous or "timestamp" in fields or fields.source.fps
    timestamps = read_timestamps(fields, episodes.order, episodes.rows) if is_timed else None
    fields.notes += [f"Its metadata is wrong: {clause}." for clause in fields.source.contradictions]
    return Demonstrations(
        observations=rows,
        actions=labels if is_continuous else labels.astype(np.int64),
        episodes=episodes.numbers,
        terminated=episodes.terminated,
        truncated=episodes.truncated,
        n_actions=actions.space.n,
        rewards=_read_rewards(fields, episodes.rows, len(has_action)),
        final_observations=finals,
        action_names=actions.names,
        observation_space=space,
        action_space=actions.space,
        source_rows=episodes.rows,
        source_episodes=episodes.order.source_episodes(episodes.rows[episodes.ends]),
        timestamps=timestamps,
        fps=read_rate(fields) if is_timed else None,
        contradictions=tuple(fields.source.contradictions),
    )


def _episodes(fields: Fields, has_action: np.ndarray) -> Episodes:
    if not has_action.any():
        raise fields.error_at("action", 0, BLANK_ACTION)
    n_notes = len(fields.notes)
    episodes = find_episodes(fields, has_action)
    if (stray := stray_blank_row(episodes, has_action)) is None:
        return episodes
    if not fields.reading.splits_at_missing:
        raise fields.error_at("action", stray, BLANK_ACTION)
    # The blank rows are steps like the others, which are left out once they have their place.
    del fields.notes[n_notes:]
    return find_episodes(fields, np.ones_like(has_action))


def _read_rewards(fields: Fields, rows: np.ndarray, n_rows: int) -> np.ndarray | None:
    if "reward" not in fields:
        return None
    rewards = fields.scalars("reward").astype(np.float64)
    fields.check_length("reward", rewards, n_rows)
    rewards = rewards[rows]
    if (unknown := ~np.isfinite(rewards)).any():
        rewards[unknown] = np.nan
        fields.notes.append(
            f"Stored {count(unknown.sum(), 'missing or infinite reward')} as unknown; the first "
            f"is at {fields.source.place(int(rows[unknown.argmax()]))}."
        )
    return None if unknown.all() else rewards


def _describe_outliers(demonstrations: Demonstrations, place: Callable[[int], str]) -> list[str]:
    values, source_rows = demonstrations.observations, demonstrations.source_rows
    assert source_rows is not None
    rows, columns = find_outliers(values)
    found, first, uses = np.unique(columns, return_index=True, return_counts=True)
    names = [demonstrations.observation_space.feature_names[column] for column in found]
    notes = [
        f"{quote([name])} has {count(n, 'outlier')}, far from its other values; the first is "
        f"{values[row, column]:g} at {place(int(source_rows[row]))}. Correct any that is a slip."
        for name, column, row, n in zip(names, found, rows[first], uses, strict=True)
    ]
    others = names[MOST_OUTLIER_NOTES:]
    return notes[:MOST_OUTLIER_NOTES] + [f"So do {quote(others)}."] * bool(others)
