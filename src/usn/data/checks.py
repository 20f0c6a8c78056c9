"""What `Demonstrations` require of their arrays."""

from typing import TYPE_CHECKING

import numpy as np

from usn.errors import UsnError
from usn.runtime.blocks import row_blocks
from usn.spaces.actions import NO_LABEL

if TYPE_CHECKING:
    from usn.data.value import Demonstrations


def check_shapes(recorded: "Demonstrations") -> None:
    if recorded.observations.ndim < 2 or recorded.observations.size == 0:
        raise UsnError(
            "observations must hold at least one step, as an array of (steps, features); "
            f"got shape {recorded.observations.shape}."
        )
    if recorded.is_continuous and recorded.actions.shape != (len(recorded), recorded.n_actions):
        raise UsnError(
            f"actions has shape {recorded.actions.shape}, but there are {len(recorded)} "
            f"observations and n_actions gives {recorded.n_actions} channels."
        )
    for name, kinds, meaning in [
        ("actions", "iu", "integers, or floats of shape (steps, channels)"),
        ("episodes", "i", "signed integers"),
        ("terminated", "b", "booleans"),
        ("truncated", "b", "booleans"),
        ("rewards", "f", "floats"),
    ]:
        column = getattr(recorded, name)
        if column is None or (name == "actions" and recorded.is_continuous):
            continue
        if column.shape != (len(recorded),):
            raise UsnError(
                f"{name} has shape {column.shape}, but there are {len(recorded)} observations."
            )
        if column.dtype.kind not in kinds:
            raise UsnError(f"{name} must be {meaning}; got {column.dtype}.")
    if recorded.action_names is not None and len(recorded.action_names) != recorded.n_actions:
        raise UsnError(
            f"there are {len(recorded.action_names)} action names for {recorded.n_actions} actions."
        )


def check_values(recorded: "Demonstrations") -> None:
    if recorded.observations.dtype.kind not in "iuf":
        raise UsnError(f"observations must be numbers; got {recorded.observations.dtype}.")
    if recorded.is_continuous and recorded.annotations is not None:
        raise UsnError("annotations are labels, and these actions are continuous.")
    if recorded.is_continuous:
        _check_finite(recorded.actions, "action", recorded.has_blanks)
    else:
        _check_labels(recorded)
    if recorded.observations.dtype.kind == "f":
        _check_finite(recorded.observations, "observation")


def _check_labels(recorded: "Demonstrations") -> None:
    if recorded.n_actions < 2:
        raise UsnError(f"a task needs at least 2 actions; got {recorded.n_actions}.")
    if (given := recorded.annotations) is not None:
        is_inside = given.labels.min() >= NO_LABEL and given.labels.max() < recorded.n_actions
        if len(given.labels) != len(recorded) or not is_inside:
            raise UsnError(
                f"annotations must have {len(recorded)} rows of labels from 0 to "
                f"{recorded.n_actions - 1}, with {NO_LABEL} for none."
            )
    lowest = NO_LABEL if recorded.has_blanks else 0
    outside = np.flatnonzero((recorded.actions < lowest) | (recorded.actions >= recorded.n_actions))
    if outside.size:
        raise UsnError(
            f"row {outside[0]} has action {recorded.actions[outside[0]]}, "
            f"outside 0 to {recorded.n_actions - 1}."
        )


def check_episodes(recorded: "Demonstrations") -> None:
    is_early = recorded.terminated | recorded.truncated
    is_early[recorded.last_rows] = False
    if is_early.any():
        raise UsnError(
            f"row {is_early.argmax()} has an end flag but is not its episode's last step."
        )
    n_episodes = recorded.n_episodes
    for episode, observation in recorded.final_observations.items():
        if not 0 <= episode < n_episodes:
            raise UsnError(f"there is a final observation for episode {episode} but no steps.")
        if observation.shape != recorded.observation_shape or not np.isfinite(observation).all():
            raise UsnError(
                f"episode {episode}'s final observation must be finite and of shape "
                f"{recorded.observation_shape}; got shape {observation.shape}."
            )


def _check_finite(values: np.ndarray, noun: str, allows_nan: bool = False) -> None:
    for rows in row_blocks(values.shape):
        is_finite = ~np.isinf(values[rows]) if allows_nan else np.isfinite(values[rows])
        if not is_finite.all():
            row = rows.start + is_finite.reshape(len(is_finite), -1).all(axis=1).argmin()
            raise UsnError(f"row {row} has a NaN or infinite {noun}.")
