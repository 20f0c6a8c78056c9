"""Each step's observation, and the state after each episode, wherever the file keeps it."""

import math

import numpy as np

from usn.errors import UsnError
from usn.formats.episodes import Episodes
from usn.formats.fields import Fields
from usn.formats.source import count, quote

# Two copies of one state may have been rounded differently on their way to the file.
RELATIVE_TOLERANCE = 1e-4
ABSOLUTE_TOLERANCE = 1e-5
COMPARED_AT_ONCE = 2**22

BLANK_ACTION = (
    "is empty or NaN. Fill it in or remove the row. A row may lack its action only if every "
    "episode ends with such a row, to hold the final observation."
)


def read_observations(
    fields: Fields, episodes: Episodes, has_action: np.ndarray
) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """The observations and final observations. Splits episodes whose rows do not follow on."""
    n_rows = len(has_action)
    if not has_action.all():
        _check_blank_actions_close_episodes(fields, episodes, has_action)
    states = _read_states(fields, "observation")
    positions, final_positions = _positions(fields, episodes, has_action, len(states))
    _check_finite(fields, states, positions, episodes)
    observations = states[positions]
    # Keyed by step, since episodes may yet be split.
    after_step = {step: states[at].copy() for step, at in final_positions.items()}

    if "next_observation" in fields:
        following = _read_like(fields, "next_observation", observations)
        fields.check_length("next_observation", following, n_rows)
        after_step |= _from_next_observations(
            fields, episodes, observations, following[episodes.rows]
        )
    last_steps = np.flatnonzero(episodes.ends)
    if "final_observation" in fields and not np.isnan(fields.numbers("final_observation")).all():
        finals = _read_like(fields, "final_observation", observations)
        if len(finals) != len(last_steps) or len(finals) == n_rows:
            fields.check_length("final_observation", finals, n_rows)
            finals = finals[episodes.rows[last_steps]]
        after_step |= _known(last_steps, finals)

    numbers = episodes.numbers
    by_episode = {int(numbers[s]): v.astype(observations.dtype) for s, v in after_step.items()}
    fields.notes.append(
        f"The final observation is known for {len(by_episode):,} of "
        f"{count(len(last_steps), 'episode')}."
    )
    return observations, by_episode


def _read_states(fields: Fields, role: str) -> np.ndarray:
    """uint8 images as they are; anything else as float32 vectors."""
    states = fields.numbers(role)
    if not states.size:
        raise UsnError(f"{fields.title(role)} is empty.")
    if shape := fields.source.observation_shape:
        if states[0].size != math.prod(shape):
            raise UsnError(
                f"{fields.title(role)} has rows of shape {states.shape[1:]}, but the file declares "
                f"{shape}. If they are JPEG images, save the dataset with jpeg_encoding=False."
            )
        states = states.reshape(len(states), *shape)
    if sum(size > 1 for size in states.shape[1:]) > 1:
        if states.dtype == np.uint8:
            return states
        if role == "observation":
            fields.notes.append(f"Flattened observations of shape {states.shape[1:]}.")
    with np.errstate(over="ignore"):  # What overflows is infinite, and is reported as that.
        return states.reshape(len(states), -1).astype(np.float32, copy=False)


def _read_like(fields: Fields, role: str, observations: np.ndarray) -> np.ndarray:
    states = _read_states(fields, role)
    if states[0].size != observations[0].size:
        raise UsnError(
            f"{fields.title(role)} has {count(states[0].size, 'value')} in a row, and the "
            f"observation has {observations[0].size}. {fields.other_field_cure(role)}"
        )
    return states.reshape(len(states), *observations.shape[1:])


def _check_blank_actions_close_episodes(
    fields: Fields, episodes: Episodes, has_action: np.ndarray
) -> None:
    blank = np.flatnonzero(~has_action)
    closing = episodes.rows[episodes.ends] + 1
    stray = np.setdiff1d(blank, closing)
    if not stray.size and "episode" in fields:
        ids = fields.raw(fields.roles["episode"][0]).ravel()
        stray = blank[ids[blank] != ids[blank - 1]] if len(ids) == len(has_action) else stray
    if stray.size or len(blank) != len(closing):
        raise fields.error_at("action", stray[0] if stray.size else blank[0], BLANK_ACTION)


def _positions(
    fields: Fields, episodes: Episodes, has_action: np.ndarray, n_states: int
) -> tuple[np.ndarray, dict[int, int]]:
    """Where each step's observation is stored, and by step, where a final observation is."""
    rows, n_rows = episodes.rows, len(has_action)
    last_steps = np.flatnonzero(episodes.ends)
    if n_states == n_rows and has_action.all():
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
    fields: Fields, states: np.ndarray, positions: np.ndarray, episodes: Episodes
) -> None:
    if (finite := _is_finite(states)).all():
        return
    position = int(finite.argmin())
    name = next(
        name
        for name, part in fields.parts("observation").items()
        if not (np.abs(part[position].astype(float)) <= np.finfo(np.float32).max).all()
    )
    if (step := np.flatnonzero(positions == position)).size:
        place = fields.source.place(int(episodes.rows[step[0]]))
    else:
        before = int(episodes.rows[np.argmax(positions == position - 1)])
        place = f"the final observation after {fields.source.place(before)}"
    raise UsnError(
        f"{quote([name])} at {place} is missing, NaN, infinite or too large for float32 "
        f"({count((~finite).sum(), 'row')} in all). Fill in the observation or remove the row."
    )


def _known(steps: np.ndarray, states: np.ndarray) -> dict[int, np.ndarray]:
    finite = _is_finite(states)
    return dict(zip(steps[finite].tolist(), states[finite], strict=True))


def _from_next_observations(
    fields: Fields, episodes: Episodes, observations: np.ndarray, following: np.ndarray
) -> dict[int, np.ndarray]:
    title = fields.title("next_observation")
    continues = np.append(_same_rows(following[:-1], observations[1:]), False)
    known = _is_finite(following)
    if n_unknown := (~known).sum():
        fields.notes.append(f"{title} is missing or not finite in {count(n_unknown, 'row')}.")
    episodes.cut(fields, known & ~continues, f"{title} is not the next row's observation")
    last_steps = np.flatnonzero(episodes.ends)
    ended = np.flatnonzero((episodes.terminated | episodes.truncated)[:-1])
    if ended.size and continues[ended].all():
        fields.notes.append(
            f"Where an episode ends, {title} is the next episode's first state, as after an "
            "automatic reset, so it is not kept as a final observation."
        )
        last_steps = last_steps[~(episodes.terminated | episodes.truncated)[last_steps]]
    return _known(last_steps, following[last_steps])


def _same_rows(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    same = np.empty(len(first), dtype=bool)
    # In blocks, because comparing images makes floats eight times their size.
    block = max(1, COMPARED_AT_ONCE // math.prod(first.shape[1:]))
    for start in range(0, len(first), block):
        rows = slice(start, start + block)
        close = np.isclose(first[rows], second[rows], RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE)
        same[rows] = close.reshape(len(close), -1).all(axis=1)
    return same
