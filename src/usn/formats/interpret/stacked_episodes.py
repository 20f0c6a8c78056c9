"""Arrays of shape (episodes, steps, ...), laid end to end."""

from functools import partial

import numpy as np

from usn.errors import UsnError
from usn.formats.cells import is_text
from usn.formats.interpret.action_parts import is_one_hot
from usn.formats.interpret.fields import Fields
from usn.formats.source import count, place_among_episodes


def unstack_episodes(fields: Fields) -> None:
    """Give every field one row per step, if it has an axis of episodes."""
    actions = fields.first("action")
    if not isinstance(actions, np.ndarray) or fields.source.episode_lengths is not None:
        return
    if fields.source.has_whole_episodes or actions.ndim < 2 or actions.shape[1] < 2:
        return
    observations = np.asarray(fields.first("observation"))
    n_episodes, n_steps = actions.shape[:2]
    if observations.ndim < 3 or len(observations) != n_episodes:
        return
    surplus = observations.shape[1] - n_steps
    if surplus not in (0, 1) or (actions.ndim == 2 and is_one_hot(actions).all()):
        return
    is_image = observations.dtype == np.uint8 and observations.ndim == 4
    if actions.shape[1:] == fields.reading.action_shape or (
        is_image and are_channels(n_episodes, n_steps)
    ):
        return

    lengths = _lengths(fields, observations, n_steps)
    for role, names in fields.roles.items():
        extra = surplus if role == "observation" else 0
        kept = np.arange(n_steps + extra) < (lengths + extra)[:, None]
        for name in names:
            values = np.asarray(fields.load(name))
            if role != "final_observation" and values.shape[:2] == kept.shape:
                fields.loaded[name] = values[kept]
    fields.source.episode_lengths = lengths
    fields.source.place = partial(place_among_episodes, lengths)
    fields.notes.append(f"Took the first two axes to be {n_episodes} episodes of {n_steps} steps.")
    if n_padding := n_episodes * n_steps - lengths.sum():
        fields.notes.append(f"Left out {count(n_padding, 'step')} of padding past episode ends.")


def are_channels(n_rows: int, width: int) -> bool:
    """Many images of three channels beside three buttons are steps, not episodes of three steps."""
    return n_rows > 10 and width <= 4


def _lengths(fields: Fields, observations: np.ndarray, n_steps: int) -> np.ndarray:
    if "episode_length" in fields:
        lengths = fields.scalars("episode_length")
        if len(lengths) != len(observations) or not np.isin(lengths, range(1, n_steps + 1)).all():
            raise UsnError(
                f"{fields.title('episode_length')} must hold {len(observations)} whole numbers "
                f"from 1 to {n_steps}. {fields.other_field_cure('episode_length')}"
            )
        return lengths.astype(np.int64)
    last = observations[:, -1].reshape(len(observations), -1)
    if not is_text(last) and not (filled := last.any(axis=1)).all():
        raise UsnError(
            f"episode {filled.argmin()} ends in an observation of zeros, which looks like padding. "
            "Add an 'episode_lengths' array that gives each episode's number of steps."
        )
    return np.full(len(observations), n_steps)
