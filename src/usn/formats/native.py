"""usn's own demonstration files, which pass through whole, or are joined end to end."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from usn.data.joining import end_to_end
from usn.data.parquet import METADATA_KEY, as_labels, as_lists, read_demonstrations
from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.formats.arrow_files import rewrite_rows
from usn.formats.copy import Copy
from usn.formats.edit import Unwritable
from usn.formats.interpret.declared import NAMES_OPTION, Declared
from usn.formats.limits import SizeBudget
from usn.formats.parquet_files import ParquetFiles
from usn.spaces.actions import NO_LABEL
from usn.spaces.comparing import differ, rows_that_differ


def read_native(paths: Sequence[Path], names: Sequence[str]) -> Demonstrations:
    files, parts = ParquetFiles(paths, SizeBudget()), []
    files.spend(files.schema.names)
    for path in paths:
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
        recorded.require_labels("numbering the actions another way")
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
        "annotators": part.annotations and part.annotations.annotators,
        "row orders": part.sequential,
    }


def _joined(parts: list[Demonstrations], names: Sequence[str]) -> Demonstrations:
    first = _description(parts[0])
    for name, part in zip(names, parts, strict=True):
        if odd := [key for key, value in _description(part).items() if value != first[key]]:
            raise UsnError(
                f"{names[0]} and {name} have different {odd[0]}. Import their sources together."
            )

    return replace(
        end_to_end(parts),
        contradictions=tuple(
            f"in {name}, {clause}"
            for name, part in zip(names, parts, strict=True)
            for clause in part.contradictions
        ),
        source_rows=np.arange(sum(map(len, parts))),
        source_episodes=np.repeat(np.array(names, object), [part.n_episodes for part in parts]),
    )


def write_native(
    paths: Sequence[Path],
    read: Demonstrations,
    labels: np.ndarray,
    is_kept: np.ndarray,
    copy: Copy,
    has_new_states: bool = False,
) -> list[str]:
    """Give the files that were `read` these labels, and only the kept steps. Returns notes."""
    start = 0
    for path in paths:
        # The options may have numbered discrete actions another way.
        own = read if len(paths) == 1 and read.is_continuous else read_demonstrations(path)
        steps, start = slice(start, start + len(own)), start + len(own)
        new = labels[steps]
        if not own.is_continuous:
            if (own.actions != read.actions[steps]).any():
                new = own.action_space.labels(read.action_space.values[new])
            if ((new == NO_LABEL) & own.is_labelled).any() or new.max() >= own.n_actions:
                raise Unwritable(f"{path.name} has no label for one of the new actions.")
        copy.keep(path)
        if not is_kept[steps].any():
            copy.leave_out(path)
        elif has_new_states or differ(new, own.actions).any() or not is_kept[steps].all():
            states = read.take(steps) if has_new_states else None
            _write_own(path, copy.target(path), own, new, is_kept[steps], states)
    return []


def _write_own(
    path: Path,
    target: Path,
    own: Demonstrations,
    labels: np.ndarray,
    is_kept: np.ndarray,
    states: Demonstrations | None,
) -> None:
    """Through Arrow, so that columns which a person has added stay."""
    is_changed = rows_that_differ(own.actions, labels)
    applied = {"changed": int((is_changed & is_kept).sum()), "dropped": int((~is_kept).sum())}
    staying, firsts, lasts = own.bounds_within(is_kept)

    def change(table: pa.Table, block: slice) -> pa.Table:
        rows, table = block.start + np.flatnonzero(is_kept[block]), table.filter(is_kept[block])
        episodes = np.searchsorted(staying, own.episodes[rows])
        is_last, ends = rows == lasts[episodes], own.last_rows[own.episodes[rows]]
        columns = {
            "action": as_labels(labels[rows]),
            "episode": episodes,
            "step": rows - firsts[episodes],
            "terminated": is_last & own.terminated[ends],
            "truncated": is_last & own.truncated[ends],
        }
        if states is not None:
            finals = [states.final_observations.get(own) for own in states.episodes[rows].tolist()]
            columns["observation"] = as_lists(states.observations[rows])
            columns["final_observation"] = [
                final if row == end else None
                for final, row, end in zip(finals, rows, ends, strict=True)
            ]
        for name, values in columns.items():
            at = table.column_names.index(name)
            table = table.set_column(at, table.field(at), pa.array(values).cast(table[at].type))
        described = json.loads(table.schema.metadata[METADATA_KEY])
        described["provenance"]["applied"] = applied
        metadata = table.schema.metadata | {METADATA_KEY: json.dumps(described)}
        return table.replace_schema_metadata(metadata)

    rewrite_rows(path, target, change)
