"""The import from start to finish."""

import os
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from usn.demonstrations.parquet import METADATA_KEY, read_demonstrations
from usn.demonstrations.value import Demonstrations
from usn.environments.factory import Task, describe_task
from usn.environments.fit import fit_task
from usn.errors import UsnError
from usn.formats.actions import BLANK, ActionSpace, read_actions
from usn.formats.arrow_tables import unpacked_size
from usn.formats.episodes import find_episodes, source_episodes
from usn.formats.fields import Fields
from usn.formats.formats import open_any
from usn.formats.limits import SizeBudget, check_rows
from usn.formats.names import RoleMapping
from usn.formats.observations import BLANK_ACTION, read_observations
from usn.formats.source import count
from usn.formats.stacked_episodes import unstack_episodes
from usn.formats.task import attach_environment, declared_actions
from usn.runtime.files import PathLike
from usn.spaces import ObservationSpace

# What NumPy, h5py, pyarrow and zipfile raise on a file that is cut short or corrupt.
_DAMAGE = (
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    ValueError,
    pa.ArrowException,
    zipfile.BadZipFile,
    zlib.error,
)


@dataclass(frozen=True)
class Imported:
    """Demonstrations, and in plain sentences, how their source was understood."""

    demonstrations: Demonstrations
    notes: tuple[str, ...]


def import_demonstrations(
    source: PathLike | pd.DataFrame | Mapping[str, Any] | Sequence[Any],
    *,
    env_id: str | None = None,
    env_kwargs: dict[str, Any] | None = None,
    n_actions: int | None = None,
    mapping: RoleMapping | None = None,
    action_names: Sequence[str] | None = None,
    sequential: bool = True,
) -> Imported:
    """Read recordings from a file or folder in any layout of docs/importing.md.

    Args:
        source: a file or folder, a DataFrame, a dict of arrays, or a list of files or tables.
        env_id: the Gymnasium task, which gives the action count and checks the observations.
        env_kwargs: for `gymnasium.make`.
        n_actions: the action count. It is inferred when nothing gives it.
        mapping: the source's names for each role. An empty list leaves a role unused.
        action_names: the labels that the source uses, in the order of their action numbers.
        sequential: False if the rows are unrelated samples and not consecutive steps.
    """
    given = _checked(source)
    path = given if isinstance(given, Path) else "the source"
    task = None if env_id is None else describe_task(env_id, env_kwargs)
    space = declared_actions(task, n_actions, action_names)
    try:
        is_native = not mapping and isinstance(given, Path) and _is_native(given)
        if is_native:
            demonstrations, notes = _read_native(given, task, space, sequential)
        else:
            demonstrations, notes = _read_foreign(given, space, sequential, mapping or {})
        if task and (demonstrations.environment or {}).get("id") != env_id:
            demonstrations = attach_environment(demonstrations, task, notes)
            notes.append(f"Attached the environment '{env_id}'.")
    except UsnError as error:
        raise UsnError(f"{path}: {error}") from error
    except PermissionError as error:
        raise UsnError(f"{path} cannot be read: permission denied.") from error
    except _DAMAGE as error:
        raise UsnError(f"{path} is damaged ({error}). Copy or save it again.") from error
    if not is_native:
        provenance = {
            "source": path.absolute().name if isinstance(path, Path) else "Python",
            "notes": notes,
        }
        demonstrations = replace(demonstrations, provenance=provenance)
    return Imported(demonstrations, tuple(notes))


def _checked(source: Any) -> Any:
    if isinstance(source, pd.DataFrame | Mapping):
        return source
    if isinstance(source, str | os.PathLike):
        if not Path(source).exists():
            raise UsnError(f"{source} does not exist.")
        return Path(source)
    if not isinstance(source, list | tuple) or not source:
        raise UsnError(
            "the source must be a path, a DataFrame, a dict of arrays or a list of them."
        )
    return [_checked(part) for part in source]


def _is_native(path: Path) -> bool:
    try:
        return path.is_file() and METADATA_KEY in (pq.read_schema(path).metadata or {})
    except pa.ArrowInvalid:
        return False


def _read_native(
    path: Path, task: Task | None, space: ActionSpace, sequential: bool
) -> tuple[Demonstrations, list[str]]:
    footer = pq.read_metadata(path)
    check_rows(footer.num_rows)
    budget = SizeBudget()
    for name in pq.read_schema(path).names:
        budget.spend(name, unpacked_size(footer, name))
    with path.open("rb") as file:
        demonstrations = read_demonstrations(file)
    if task and demonstrations.frame_shape:
        fit_task(task, demonstrations, "it")
    notes = ["It is already in usn's format."]
    if space.size is not None and (space.size != demonstrations.n_actions or space.names_are_given):
        demonstrations = replace(demonstrations, n_actions=space.size, action_names=space.names)
        notes.append(f"Set the {space.size} actions {space.origin}.")
    if demonstrations.sequential and not sequential:
        demonstrations = replace(demonstrations, sequential=False)
        notes.append("Marked the rows as unrelated samples.")
    return demonstrations, notes


def _read_foreign(
    given: Any, space: ActionSpace, sequential: bool, mapping: RoleMapping
) -> tuple[Demonstrations, list[str]]:
    fields = Fields(open_any(given, mapping), mapping)
    if space.size is None and fields.source.n_actions:
        space = ActionSpace(fields.source.n_actions, "from the dataset's metadata")
    if space.size is not None:
        fields.notes.append(f"There are {space.size} actions, {space.origin}.")
    unstack_episodes(fields)
    actions = read_actions(fields, space)
    has_action = actions.labels != BLANK
    if not has_action.any():
        raise fields.error_at("action", 0, BLANK_ACTION)
    episodes = find_episodes(fields, has_action)
    observations, final_observations = read_observations(fields, episodes, has_action)
    if not sequential:
        fields.notes.append("Marked the rows as unrelated samples.")
    demonstrations = Demonstrations(
        observations=observations,
        actions=actions.labels[episodes.rows].astype(np.int64),
        episodes=episodes.numbers,
        terminated=episodes.terminated,
        truncated=episodes.truncated,
        n_actions=actions.size,
        rewards=_read_rewards(fields, episodes.rows, len(has_action)),
        final_observations=final_observations,
        action_names=actions.names,
        sequential=sequential,
        source_rows=episodes.rows,
        source_episodes=source_episodes(
            fields, episodes.rows[np.roll(episodes.ends, 1)], len(has_action)
        ),
    )
    named: dict[str, Any] = {}
    if observations.ndim == 2 and observations.shape[1] <= max(
        1000, len(fields.roles["observation"])
    ):
        named["observation_space"] = ObservationSpace.of_columns(fields.columns("observation"))
    if len(fields.roles["action"]) == 1:
        columns = tuple(fields.roles["action"])
        named["action_space"] = replace(demonstrations.action_space, columns=columns)
    demonstrations = replace(demonstrations, **named)
    ended = (episodes.terminated | episodes.truncated).sum()
    if ended and (n_open := demonstrations.n_episodes - ended):
        fields.notes.append(f"Kept {count(n_open, 'episode')} without an end flag.")
    return demonstrations, fields.notes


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
