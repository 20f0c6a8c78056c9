"""Each step's observation, and the state after each episode, wherever the file keeps it."""

import numpy as np

from usn.errors import UsnError
from usn.formats.interpret.columns import StateColumns
from usn.formats.interpret.episodes import Episodes
from usn.formats.interpret.fields import Fields, in_order
from usn.formats.interpret.missing import has_empty_column
from usn.formats.source import Routine, count, quote
from usn.runtime.blocks import row_blocks

# Two copies of one state may have been rounded differently on their way to the file.
RELATIVE_TOLERANCE = 1e-4
ABSOLUTE_TOLERANCE = 1e-5

SPLIT_CURE = "--split-at-missing leaves such rows out, and ends an episode at each."


def read_observations(
    columns: StateColumns, episodes: Episodes, has_action: np.ndarray
) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """The observations and final observations. Splits episodes whose rows do not follow on."""
    fields, n_rows = columns.fields, len(has_action)
    states = columns.read("observation")
    positions, final_positions = _positions(fields, episodes, n_rows, len(states))
    reading = fields.reading
    if reading.refuses_missing or (reading.fills_missing and has_empty_column(states)):
        _check_finite(columns, states, positions, episodes)
    observations = in_order(states, positions)
    # Keyed by row, since episodes may yet be split.
    last_rows = episodes.rows[list(final_positions)]
    after_row = _known(last_rows, states[list(final_positions.values())])

    if "next_observation" in fields:
        following = _read_like(columns, "next_observation", observations)
        fields.check_length("next_observation", following, n_rows)
        after_row |= _from_next_observations(
            fields, episodes, observations, following[episodes.rows]
        )
    last_rows = episodes.rows[episodes.ends]
    if "final_observation" in fields and not np.isnan(columns.read("final_observation")).all():
        finals = _read_like(columns, "final_observation", observations)
        if len(finals) != len(last_rows) or len(finals) == n_rows:
            fields.check_length("final_observation", finals, n_rows)
            finals = finals[last_rows]
        after_row |= _known(last_rows, finals)
    if fields.reading.splits_at_missing:
        before_gaps, is_kept = _split_at_missing(fields, episodes, observations, has_action)
        observations, after_row = observations[is_kept], before_gaps | after_row

    last_rows = episodes.rows[episodes.ends]
    by_episode = {
        episode: after_row[row].astype(observations.dtype)
        for episode, row in enumerate(last_rows.tolist())
        if row in after_row
    }
    known = f"{len(by_episode):,} of {count(len(last_rows), 'episode')}"
    fields.notes.append(Routine(f"The final observation is known for {known}."))
    return observations, by_episode


def are_closing_rows(episodes: Episodes, is_step: np.ndarray) -> bool:
    """Whether the rows that are no steps are one after each episode, for its final observation."""
    others, ids = np.flatnonzero(~is_step), episodes.order.ids
    if not np.array_equal(others, np.sort(episodes.rows[episodes.ends] + 1)):
        return False
    return ids is None or bool((ids[others] == ids[others - 1]).all())


def _split_at_missing(
    fields: Fields, episodes: Episodes, observations: np.ndarray, has_action: np.ndarray
) -> tuple[dict[int, np.ndarray], np.ndarray]:
    """By row, the observations that followed the steps before gaps; and the steps that stay."""
    rows = episodes.rows
    is_placed = ~episodes.order.is_guessed[rows]
    is_kept = _is_finite(observations) & has_action[rows] & is_placed
    if not is_kept.any():
        raise UsnError("every row lacks a value. Leave the empty column out with --map.")
    if not is_kept.all():
        fields.notes.append(
            f"Left out {count((~is_kept).sum(), 'row')} with missing values, and split the "
            f"episodes there; the first is {fields.source.place(int(rows[is_kept.argmin()]))}."
        )
    before = np.flatnonzero(~episodes.ends[:-1] & ~is_kept[1:] & is_placed[1:])
    episodes.keep(is_kept)
    return _known(rows[before], observations[before + 1]), is_kept


def _read_like(columns: StateColumns, role: str, observations: np.ndarray) -> np.ndarray:
    states, fields = columns.read(role), columns.fields
    if states[0].size != observations[0].size:
        raise UsnError(
            f"{fields.title(role)} has {count(states[0].size, 'value')} in a row, and the "
            f"observation has {observations[0].size}. {fields.other_field_cure(role)}"
        )
    return states.reshape(len(states), *observations.shape[1:])


def _positions(
    fields: Fields, episodes: Episodes, n_rows: int, n_states: int
) -> tuple[np.ndarray, dict[int, int]]:
    """Where each step's observation is stored, and by step, where a final observation is."""
    rows = episodes.rows
    last_steps = np.flatnonzero(episodes.ends)
    if n_states == n_rows == len(rows):
        return rows, {}
    is_in_order = np.array_equal(rows, np.arange(n_rows))
    if n_states == n_rows:
        fields.notes.append("Each episode's last row has no action, and is its final observation.")
    elif is_in_order and n_states == n_rows + len(last_steps):
        fields.notes.append("Each episode has one more observation than actions: its final one.")
        rows = rows + episodes.numbers
    elif is_in_order and n_states == n_rows + 1:
        fields.notes.append("There is one more observation than actions: the last episode's final.")
        last_steps = last_steps[-1:]
    else:
        raise UsnError(
            f"{fields.title('observation')} has {count(n_states, 'row')} for "
            f"{count(n_rows, 'action')} in {count(len(last_steps), 'episode')}. There must be one "
            "observation per action, or in episode order, one more per episode."
        )
    return rows, dict(zip(last_steps.tolist(), (rows[last_steps] + 1).tolist(), strict=True))


def _is_finite(states: np.ndarray) -> np.ndarray:
    if states.dtype == np.uint8:
        return np.ones(len(states), dtype=bool)
    return np.isfinite(states).all(axis=tuple(range(1, states.ndim)))


def _check_finite(
    columns: StateColumns, states: np.ndarray, positions: np.ndarray, episodes: Episodes
) -> None:
    fields = columns.fields
    if (finite := _is_finite(states)).all():
        return
    position = int(finite.argmin())
    name = next(
        name
        for name, part in columns.parts("observation").items()
        if not (np.abs(part[position].astype(float)) <= np.finfo(np.float32).max).all()
    )
    if (step := np.flatnonzero(positions == position)).size:
        place = fields.source.place(int(episodes.rows[step[0]]))
    else:
        before = int(episodes.rows[np.argmax(positions == position - 1)])
        place = f"the final observation after {fields.source.place(before)}"
    raise UsnError(
        f"{quote([name])} at {place} is missing, NaN, infinite or too large for float32 "
        f"({count((~finite).sum(), 'row')} in all). Fill in the observation or remove the row. "
        + SPLIT_CURE
    )


def _known(rows: np.ndarray, states: np.ndarray) -> dict[int, np.ndarray]:
    finite = _is_finite(states)
    return dict(zip(rows[finite].tolist(), states[finite], strict=True))


def _from_next_observations(
    fields: Fields, episodes: Episodes, observations: np.ndarray, following: np.ndarray
) -> dict[int, np.ndarray]:
    title = fields.title("next_observation")
    continues = np.append(_same_rows(following[:-1], observations[1:]), False)
    known = _is_finite(following)
    if n_unknown := (~known).sum():
        fields.notes.append(f"{title} is missing or not finite in {count(n_unknown, 'row')}.")
    is_comparable = known & np.append(_is_finite(observations[1:]), True)
    episodes.cut(fields, is_comparable & ~continues, f"{title} is not the next row's observation")
    last_steps = np.flatnonzero(episodes.ends)
    ended = np.flatnonzero((episodes.terminated | episodes.truncated)[:-1])
    if ended.size and continues[ended].all():
        fields.notes.append(
            f"Where an episode ends, {title} is the next episode's first state, as after an "
            "automatic reset, so it is not kept as a final observation."
        )
        last_steps = last_steps[~(episodes.terminated | episodes.truncated)[last_steps]]
    last_steps = np.union1d(last_steps, np.flatnonzero(~is_comparable & ~episodes.ends))
    return _known(episodes.rows[last_steps], following[last_steps])


def _same_rows(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    same = np.empty(len(first), dtype=bool)
    # In blocks, because comparing images makes floats eight times their size.
    for rows in row_blocks(first.shape):
        close = np.isclose(first[rows], second[rows], RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE)
        same[rows] = close.reshape(len(close), -1).all(axis=1)
    return same
