"""The interpretation from start to finish."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from usn.data.outliers import find_outliers
from usn.data.value import Demonstrations
from usn.environments.factory import Task
from usn.formats.interpret.actions import read_actions
from usn.formats.interpret.annotators import read_annotated, refuse_repeated_steps
from usn.formats.interpret.clock import read_rate, read_timestamps
from usn.formats.interpret.columns import StateColumns
from usn.formats.interpret.declared import Declared
from usn.formats.interpret.demonstrators import read_demonstrators
from usn.formats.interpret.episodes import Episodes, find_episodes
from usn.formats.interpret.fields import Fields, in_order
from usn.formats.interpret.missing import with_stand_ins
from usn.formats.interpret.observations import are_closing_rows, read_observations
from usn.formats.interpret.stacked_episodes import unstack_episodes
from usn.formats.interpret.task import attach_environment, lay_out
from usn.formats.source import count, quote
from usn.spaces import ActionSpace, ObservationSpace

# A vector with more values than this is a picture or an embedding, whose values need no names.
WIDEST_NAMED = 1000
MOST_OUTLIER_NOTES = 5
# Where few steps are labelled, every last row may be blank by chance. Below this, it is by design.
BY_CHANCE = 0.01


def interpret(fields: Fields, task: Task | None, declared: Declared) -> Demonstrations:
    source = fields.source
    if source.action_space is not None and not declared.is_environment:
        own = ActionSpace(source.action_space)
        is_overruled = declared.are_discrete if own.is_continuous else declared.are_continuous
        if declared.size in (None, own.n) and not is_overruled:
            declared = replace(declared, space=own, origin="from the dataset's metadata")
    if declared.space is not None and not declared.space.shape:
        fields.notes.append(f"There are {declared.size} actions, {declared.origin}.")
    demonstrations = _read_steps(fields, declared)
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
    return demonstrations


def _read_steps(fields: Fields, declared: Declared) -> Demonstrations:
    unstack_episodes(fields)
    if "annotators" in fields or "annotator" in fields:
        actions, annotations = read_annotated(fields, declared)
        has_action = actions.are_present | annotations.has_votes
    else:
        actions, annotations = read_actions(fields, declared), None
        has_action = actions.are_present
    episodes = _episodes(fields, has_action)
    refuse_repeated_steps(fields, episodes, actions.labels)
    columns = StateColumns(fields)
    rows, finals = read_observations(columns, episodes, has_action)
    labels, is_continuous = in_order(actions.labels, episodes.rows), actions.space.is_continuous
    missing_observations, is_blank = None, ~has_action[episodes.rows]
    if is_blank.any():
        fields.notes.append(_describe_blanks(fields, episodes.rows, is_blank, is_continuous))
        labels = np.where(np.isinf(labels), np.nan, labels) if is_continuous else labels
    if fields.reading.fills_missing:
        rows, missing_observations = with_stand_ins(rows, episodes.numbers)
    space = columns.space(rows)
    if space.categories:
        if missing_observations is not None:
            missing_observations = missing_observations.any(axis=1).repeat(space.size)
            missing_observations = missing_observations.reshape(len(rows), -1)
        rows, finals = space.encode(rows), {e: space.encode(r[None])[0] for e, r in finals.items()}
    ended = (episodes.terminated | episodes.truncated).sum()
    if ended and (n_open := episodes.ends.sum() - ended):
        fields.notes.append(f"Kept {count(n_open, 'episode')} without an end flag.")
    timestamps = read_timestamps(fields, episodes.order, episodes.rows)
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
        fps=read_rate(fields),
        contradictions=tuple(fields.source.contradictions),
        has_blanks=True,
        annotations=annotations and annotations[episodes.rows],
        demonstrators=read_demonstrators(fields, episodes, len(has_action)),
        missing_observations=missing_observations,
    )


def _episodes(fields: Fields, has_action: np.ndarray) -> Episodes:
    """A row with no action is an unlabelled step, unless such a row closes every episode."""
    n_notes, every = len(fields.notes), np.ones_like(has_action)

    def arranged(is_step: np.ndarray) -> Episodes:
        del fields.notes[n_notes:]
        return find_episodes(fields, is_step)

    if has_action.all() or fields.reading.blanks_are_steps:
        return arranged(every)
    if has_action.mean() >= 1 / 2 and are_closing_rows(found := arranged(has_action), has_action):
        return found
    found = arranged(every)
    is_step = ~np.isin(np.arange(len(every)), found.rows[found.ends])
    if fields.reading.splits_at_missing or has_action[~is_step].any() or not is_step.any():
        return found
    if (1 - has_action[is_step].mean()) ** found.ends.sum() > BY_CHANCE:
        return found
    return found if are_closing_rows(found := arranged(is_step), is_step) else arranged(every)


def _describe_blanks(
    fields: Fields, rows: np.ndarray, is_blank: np.ndarray, is_continuous: bool
) -> str:
    if is_blank.all():
        return "No step has a label. `usn audit` lists the ones to label first."
    first = fields.source.place(int(rows[is_blank.argmax()]))
    note = (
        f"{is_blank.sum():,} of the {count(len(rows), 'step')} have no label; the first is "
        f"{first}. Training skips them, and `usn audit` infers them."
    )
    if is_continuous:
        return note
    return f"{note} If a blank means that no key was pressed, write that as an action."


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
