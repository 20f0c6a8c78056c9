"""What the user says about the task, and the check that the recordings fit it."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np
from gymnasium import spaces

from usn.demonstrations.value import Demonstrations
from usn.environments.factory import Task, make_environment
from usn.errors import UsnError
from usn.formats.actions import ActionSpace, name_key
from usn.formats.limits import MAX_ACTIONS, SizeBudget
from usn.formats.source import count


def declared_actions(
    task: Task | None, n_actions: int | None, names: Sequence[str] | None
) -> ActionSpace:
    """Combine the options that give the action count; they must agree."""
    sizes = {
        "--env": task.n_actions if task else None,
        "--n-actions": n_actions,
        "--action-names": None if names is None else len(names),
    }
    given = {option: size for option, size in sizes.items() if size is not None}
    if not given:
        return ActionSpace()
    if len(set(given.values())) > 1:
        claims = " and ".join(f"{option} gives {size}" for option, size in given.items())
        raise UsnError(f"the action counts disagree: {claims}. Leave one out.")
    option, size = next(iter(given.items()))
    if not 2 <= size <= MAX_ACTIONS:
        raise UsnError(f"{option} must give from 2 to {MAX_ACTIONS:,} actions; got {size}.")
    if names is not None and len({name_key(name) for name in names} - {""}) < len(names):
        raise UsnError("--action-names has an empty or repeated name. List each action once.")
    return ActionSpace(
        size=size,
        origin=f"from {option}",
        names=tuple(names) if names else task.action_names if task else None,
        names_are_given=names is not None,
        is_environment=task is not None,
    )


def attach_environment(
    demonstrations: Demonstrations, task: Task, notes: list[str]
) -> Demonstrations:
    """Record the environment, with observations in the form that its rollouts show a policy."""
    env_id = task.environment["id"]
    if task.frame_shape:
        frames = _single_frames(demonstrations, task.frame_shape, notes)
        return replace(frames, environment=task.environment)
    demonstrations = replace(demonstrations, environment=task.environment)
    if demonstrations.observation_shape == (task.observation_size,):
        return demonstrations
    with make_environment(env_id, task.environment["kwargs"]) as env:
        space = env.unwrapped.observation_space
    parts = list(space.spaces) if isinstance(space, spaces.Tuple) else [space]
    discrete = [part for part in parts if isinstance(part, spaces.Discrete)]
    if len(discrete) < len(parts) or demonstrations.observation_shape != (len(parts),):
        raise UsnError(
            f"its observations have shape {demonstrations.observation_shape}, and those of "
            f"'{env_id}' have {count(task.observation_size, 'value')}. Check --env, or choose "
            "the columns with --map observation=NAMES."
        )
    SizeBudget().spend("observation", 4 * len(demonstrations) * task.observation_size)

    def one_hot(states: np.ndarray) -> np.ndarray:
        blocks = [
            column[:, None] == np.arange(part.start, part.start + part.n)
            for column, part in zip(states.T, discrete, strict=True)
        ]
        encoded = np.hstack(blocks)
        if (odd := np.flatnonzero(encoded.sum(axis=1) != len(parts))).size:
            raise UsnError(f"the observation {states[odd[0]]} is outside {space}. Check --env.")
        return encoded.astype(np.float32)

    notes.append(f"One-hot encoded the observations, since those of '{env_id}' are discrete.")
    finals = demonstrations.final_observations
    return replace(
        demonstrations,
        observations=one_hot(demonstrations.observations),
        final_observations={episode: one_hot(state[None])[0] for episode, state in finals.items()},
    )


def _single_frames(
    demonstrations: Demonstrations, frame_shape: tuple[int, ...], notes: list[str]
) -> Demonstrations:
    """A game's recordings as usn keeps them: the newest frame of each state."""
    depth, *sides = frame_shape
    found, pixels = demonstrations.observation_shape, demonstrations.observations
    channels_last = found in [(*sides, 1), (*sides, depth)]
    if not (channels_last or found in [(*sides,), (prod(sides),), (1, *sides), frame_shape]):
        raise UsnError(
            f"its observations have shape {found}, and the game's are grey frames of "
            f"{sides[0]} x {sides[1]}, single or in stacks of {depth}. Preprocess them so."
        )
    if pixels.dtype != np.uint8 and not np.array_equal(pixels, pixels.astype(np.uint8)):
        raise UsnError("its pixels must be whole numbers from 0 to 255. Undo any scaling.")

    def by_frame(states: np.ndarray) -> np.ndarray:
        return (
            np.moveaxis(states, -1, 1) if channels_last else states.reshape(len(states), -1, *sides)
        )

    frames = np.ascontiguousarray(by_frame(pixels)[:, -1], np.uint8)
    if prod(found) > prod(sides):
        _check_stacks_follow(by_frame(pixels), demonstrations.steps * demonstrations.sequential)
        notes.append("Kept the last frame of each stack; stacks are rebuilt from the rows before.")
    finals = {
        episode: by_frame(state[None])[0, -1].astype(np.uint8)
        for episode, state in demonstrations.final_observations.items()
    }
    return replace(demonstrations, observations=frames, final_observations=finals)


def _check_stacks_follow(stacks: np.ndarray, steps: np.ndarray) -> None:
    """Dropping a stack's older frames loses nothing only if the row before holds them."""
    later = np.flatnonzero(steps)
    broken = (row for row in later if not np.array_equal(stacks[row, :-1], stacks[row - 1, 1:]))
    if (row := next(broken, None if len(later) else 0)) is not None:
        raise UsnError(
            f"the stack of frames in row {row} does not follow from the row before, and usn keeps "
            "each frame once. Import consecutive steps, with their episodes marked."
        )
