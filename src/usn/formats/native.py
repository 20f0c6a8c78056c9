"""usn's own demonstration files, which pass through whole, or are joined end to end."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from usn.data.parquet import METADATA_KEY, as_lists, read_demonstrations
from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.formats.arrow_columns import unpacked_size
from usn.formats.arrow_files import rewrite_table
from usn.formats.copy import Copy
from usn.formats.edit import Unwritable
from usn.formats.interpret.actions import NAMES_OPTION, Declared
from usn.formats.limits import SizeBudget, check_rows
from usn.spaces.actions import NO_LABEL


def read_native(paths: Sequence[Path], names: Sequence[str]) -> Demonstrations:
    budget, footers = SizeBudget(), [pq.read_metadata(path) for path in paths]
    check_rows(sum(footer.num_rows for footer in footers))
    parts = []
    for path, footer in zip(paths, footers, strict=True):
        for name in pq.read_schema(path).names:
            budget.spend(name, unpacked_size(footer, name))
        with path.open("rb") as file:
            parts.append(read_demonstrations(file))
    return parts[0] if len(parts) == 1 else _joined(parts, names)


def with_actions(recorded: Demonstrations, declared: Declared, notes: list[str]) -> Demonstrations:
    """With the actions that the options declare."""
    own, space, labels = recorded.action_space, declared.space, recorded.actions
    if own.is_continuous:
        return _with_channels(recorded, declared, notes)
    if declared.are_continuous or (space and space.is_continuous):
        raise UsnError("its actions are discrete. Import its source with --actions continuous.")
    if space is None:
        return recorded
    if not declared.is_environment and space.n == own.n:
        space = own
    # With names or an environment, numbers from 0 are labels, and not the source's own numbers.
    are_labels = own.counts_from_zero and (recorded.environment or recorded.action_names)
    is_same = space.gym == own.gym or (space.counts_from_zero and own.counts_from_zero)
    if not is_same and not (are_labels and space.n == own.n):
        values = recorded.action_values
        if own.shape != space.shape:
            raise UsnError(f"it has {own}, but there are {space} ({declared.origin}).")
        space = space.narrowed_to(values)
        if (odd := np.flatnonzero((labels := space.labels(values)) == NO_LABEL)).size:
            raise UsnError(
                f"row {odd[0]} has the action {values[odd[0]]}, outside {space.gym} "
                f"({declared.origin}). Import the source again, with --action-names."
            )
    if space.gym == own.gym and not declared.names_are_given:
        return recorded
    notes.append(f"Set {space} {declared.origin}.")
    names = declared.names or (recorded.action_names if are_labels and space.n == own.n else None)
    space = replace(space, columns=own.columns if own.shape == space.shape else None)
    return replace(
        recorded, actions=labels, n_actions=space.n, action_space=space, action_names=names
    )


def _with_channels(
    recorded: Demonstrations, declared: Declared, notes: list[str]
) -> Demonstrations:
    own, space = recorded.action_space, declared.space
    is_discrete = space and not space.is_continuous and declared.origin != NAMES_OPTION
    if declared.are_discrete or is_discrete:
        raise UsnError(
            f"its actions are continuous, but discrete ones are asked for "
            f"({declared.origin or 'from --actions'}). Import its source with those options."
        )
    if space is None:
        return recorded
    if space.n != own.n:
        raise UsnError(f"its actions have {own.n} channels, not {space.n} ({declared.origin}).")
    names = declared.names if declared.names_are_given else own.columns
    space = replace(space if declared.is_environment else own, columns=names)
    if space != own:
        notes.append(f"Set {space} {declared.origin}.")
    return replace(recorded, action_space=space)


def _description(part: Demonstrations) -> dict[str, Any]:
    """Where actions are plain numbers, one file may lack the highest."""
    is_plain = part.action_space.counts_from_zero and not part.action_names
    return {
        "observations": (part.observation_space, part.observation_shape, part.observations.dtype),
        "actions": is_plain or (replace(part.action_space, columns=None), part.action_names),
        "environments": part.environment,
        "row orders": part.sequential,
    }


def _joined(parts: list[Demonstrations], names: Sequence[str]) -> Demonstrations:
    first = _description(parts[0])
    for name, part in zip(names, parts, strict=True):
        if odd := [key for key, value in _description(part).items() if value != first[key]]:
            raise UsnError(
                f"{names[0]} and {name} have different {odd[0]}. Import their sources together."
            )

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(part, name) for part in parts])

    offsets = np.cumsum([0, *(part.n_episodes for part in parts[:-1])]).tolist()
    shifted = list(zip(offsets, parts, strict=True))
    rewards = [np.full(len(p), np.nan) if p.rewards is None else p.rewards for p in parts]
    return replace(
        max(parts, key=lambda part: part.n_actions),
        observations=joined("observations"),
        actions=joined("actions"),
        episodes=np.concatenate([part.episodes + offset for offset, part in shifted]),
        terminated=joined("terminated"),
        truncated=joined("truncated"),
        rewards=None if all(part.rewards is None for part in parts) else np.concatenate(rewards),
        final_observations={
            episode + offset: state
            for offset, part in shifted
            for episode, state in part.final_observations.items()
        },
        timestamps=None if any(p.timestamps is None for p in parts) else joined("timestamps"),
        fps=parts[0].fps if len({part.fps for part in parts}) == 1 else None,
        contradictions=tuple(
            f"in {name}, {clause}"
            for name, part in zip(names, parts, strict=True)
            for clause in part.contradictions
        ),
        source_rows=np.arange(sum(map(len, parts))),
        source_episodes=np.repeat(np.array(names, object), [part.n_episodes for part in parts]),
    )


def write_native(
    paths: Sequence[Path], read: Demonstrations, labels: np.ndarray, is_kept: np.ndarray, copy: Copy
) -> None:
    """Give the files that were `read` these labels, and only the kept steps."""
    start = 0
    for path in paths:
        own = read_demonstrations(path)
        steps, start = slice(start, start + len(own)), start + len(own)
        new = labels[steps]
        if not own.is_continuous:
            if (own.actions != read.actions[steps]).any():  # The options numbered them another way.
                new = own.action_space.labels(read.action_space.values[new])
            if (new == NO_LABEL).any() or new.max() >= own.n_actions:
                raise Unwritable(f"{path.name} has no label for one of the new actions.")
        copy.keep(path)
        if not is_kept[steps].any():
            copy.leave_out(path)
        elif (new != own.actions).any() or not is_kept[steps].all():
            change = partial(_own_table, own=own, labels=new, is_kept=is_kept[steps])
            rewrite_table(path, copy.target(path), change)


def _own_table(
    table: pa.Table, own: Demonstrations, labels: np.ndarray, is_kept: np.ndarray
) -> pa.Table:
    """Through Arrow, so that columns which a person has added stay."""
    n_changed = int((own.actions != labels)[is_kept].reshape(is_kept.sum(), -1).any(axis=1).sum())
    new, table = replace(own, actions=labels).trimmed(is_kept), table.filter(is_kept)
    columns = {
        "action": as_lists(new.actions) if new.is_continuous else new.actions,
        "episode": new.episodes,
        "step": new.steps,
        "terminated": new.terminated,
        "truncated": new.truncated,
    }
    for name, values in columns.items():
        field = table.field(name)
        table = table.set_column(
            table.column_names.index(name), field, pa.array(values).cast(field.type)
        )
    described = json.loads(table.schema.metadata[METADATA_KEY])
    described["provenance"]["applied"] = {"changed": n_changed, "dropped": int((~is_kept).sum())}
    metadata = table.schema.metadata | {METADATA_KEY: json.dumps(described)}
    return table.replace_schema_metadata(metadata)
