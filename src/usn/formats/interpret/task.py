"""What the user or the file says about the task, and recordings laid out as it wants them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod

import numpy as np
from gymnasium import spaces

from usn.data.value import Demonstrations
from usn.environments.factory import Task
from usn.errors import UsnError
from usn.formats.interpret.action_names import name_key
from usn.formats.interpret.declared import Declared
from usn.formats.limits import SizeBudget
from usn.formats.names import part_of
from usn.formats.source import count, natural_key, quote
from usn.spaces import ActionSpace, ObservationSpace
from usn.spaces.actions import MAX_ACTIONS
from usn.spaces.structure import dotted

_CURE = "Check --env, or choose the columns with --map observation=NAMES."


def declared_actions(
    task: Task | None, n_actions: int | None, names: Sequence[str] | None, kind: str | None
) -> Declared:
    """Combine the options that describe the actions; they must agree."""
    if kind not in (None, "discrete", "continuous"):
        raise UsnError(f"--actions is discrete or continuous; got {kind!r}.")
    are_continuous = kind == "continuous"
    if task and kind and task.action_space.is_continuous != are_continuous:
        raise UsnError(
            f"--actions is {kind}, but '{task.id}' takes {task.action_space.gym}. Leave one out."
        )
    sizes = {
        "--env": task.action_space.n if task else None,
        "--n-actions": n_actions,
        "--action-names": None if names is None else len(names),
    }
    given = {option: size for option, size in sizes.items() if size is not None}
    if not given:
        return Declared(are_discrete=kind == "discrete", are_continuous=are_continuous)
    if len(set(given.values())) > 1:
        claims = " and ".join(f"{option} gives {size}" for option, size in given.items())
        raise UsnError(f"the action counts disagree: {claims}. Leave one out.")
    option, size = next(iter(given.items()))
    if not 2 - are_continuous <= size <= MAX_ACTIONS and not (task and task.action_space.shape):
        raise UsnError(f"{option} must give from 2 to {MAX_ACTIONS:,} actions; got {size}.")
    if names is not None and len({name_key(name) for name in names} - {""}) < len(names):
        raise UsnError("--action-names has an empty or repeated name. List each action once.")
    plain = ActionSpace.of_channels if are_continuous else ActionSpace.of_size
    return Declared(
        space=task.action_space if task else plain(size),
        origin=f"from {option}",
        names=tuple(names) if names else task.action_names if task else None,
        names_are_given=names is not None,
        is_environment=task is not None,
        are_discrete=kind == "discrete",
        are_continuous=are_continuous,
    )


def part_names(space: ObservationSpace) -> tuple[str, ...]:
    """Of a Dict. Any other space is read by position."""
    return tuple(dotted(path) for path, _ in space.leaves) * isinstance(space.gym, spaces.Dict)


def attach_environment(
    demonstrations: Demonstrations, task: Task, notes: list[str]
) -> Demonstrations:
    """Record the environment, with observations in the form that its rollouts show a policy."""
    if task.frame_shape:
        demonstrations = _single_frames(demonstrations, task.frame_shape, notes)
    else:
        demonstrations = replace(demonstrations, environment=task.environment)
        demonstrations = lay_out(demonstrations, task.observation_space, f"'{task.id}'", notes)
    notes.append(f"Attached the environment '{task.id}'.")
    return replace(demonstrations, environment=task.environment)


def lay_out(
    demonstrations: Demonstrations, space: ObservationSpace, owner: str, notes: list[str]
) -> Demonstrations:
    """The same recordings, with their observations as states of `space`."""
    own = demonstrations.observation_space
    if own.categories:
        raise UsnError(
            f"{quote(list(own.categories))} holds words, and {owner} does not say which number "
            "each one is. Write them as its numbers."
        )
    if own.size not in (space.size, space.row_size) and not (own.columns and part_names(space)):
        raise _misfit(demonstrations, space, owner)
    convert, space = (_as_images if space.is_image else _as_vectors)(
        demonstrations, space, owner, notes
    )
    finals = demonstrations.final_observations
    converted = convert(np.array(list(finals.values()))) if finals else ()
    return replace(
        demonstrations,
        observations=convert(demonstrations.observations),
        final_observations=dict(zip(finals, converted, strict=True)),
        observation_space=space,
    )


Conversion = tuple[Callable[[np.ndarray], np.ndarray], ObservationSpace]


def _misfit(demonstrations: Demonstrations, space: ObservationSpace, owner: str) -> UsnError:
    wanted = f"shape {space.gym.shape}" if space.is_image else count(space.row_size, "value")
    return UsnError(
        f"its observations have shape {demonstrations.observation_shape}, and those of {owner} "
        f"have {wanted}. {_CURE}"
    )


def _as_images(
    demonstrations: Demonstrations, space: ObservationSpace, owner: str, notes: list[str]
) -> Conversion:
    found, wanted = demonstrations.observation_space.gym.shape or (), space.stored_shape
    _check_pixels(demonstrations.observations)
    axes = (0, 0)
    if len(found) > 1 and [n for n in found if n > 1] != [n for n in wanted if n > 1]:
        moves = {(*found[1:], found[0]): (1, -1), (found[-1], *found[:-1]): (-1, 1)}
        if wanted not in moves:
            raise _misfit(demonstrations, space, owner)
        axes = moves[wanted]
        notes.append(f"Moved the channels of the images to where {owner} has them.")

    def convert(states: np.ndarray) -> np.ndarray:
        moved = np.moveaxis(states.reshape(len(states), *(found or wanted)), *axes)
        return np.ascontiguousarray(moved, np.uint8).reshape(len(states), *wanted)

    return convert, space


def _as_vectors(
    demonstrations: Demonstrations, space: ObservationSpace, owner: str, notes: list[str]
) -> Conversion:
    own = demonstrations.observation_space
    is_encoded = own.size != own.row_size
    names = own.feature_names if is_encoded and isinstance(own.gym, spaces.Dict) else own.row_names
    is_named = isinstance(own.gym, spaces.Dict) or (own.columns and not is_encoded)
    order = _order_by_part(names, space, owner, notes) if is_named else None
    width = own.size if order is None else len(order)
    if width not in (space.size, space.row_size):
        raise _misfit(demonstrations, space, owner)
    if own.columns and not is_encoded and width == space.row_size:
        space = replace(space, columns=tuple(own.columns[at] for at in order or range(width)))
    if width != space.size:
        SizeBudget().spend("observation", 4 * len(demonstrations) * space.size)
        notes.append(f"One-hot encoded the observations where those of {owner} are discrete.")

    def convert(states: np.ndarray) -> np.ndarray:
        rows = states.reshape(len(states), -1)[:, order or slice(None)]
        return np.ascontiguousarray(rows, np.float32) if width == space.size else space.encode(rows)

    return convert, space


def _order_by_part(
    columns: Sequence[str], space: ObservationSpace, owner: str, notes: list[str]
) -> list[int] | None:
    """The columns of each part in turn, or None if they are to be taken as they come."""
    if not (parts := part_names(space)):
        return None
    owners = [part_of(column, parts) for column in columns]
    by_part = {part: [at for at, o in enumerate(owners) if o == part] for part in parts}
    widths = [len(places) for places in by_part.values()]
    as_rows = [prod(leaf.shape or ()) for _, leaf in space.leaves]
    if widths not in (as_rows, [spaces.flatdim(leaf) for _, leaf in space.leaves]):
        if any(owners) and len({re.sub(r"\d+", "", column) for column in columns}) > 1:
            part, found, wanted = next(
                x for x in zip(parts, widths, as_rows, strict=True) if x[1] != x[2]
            )
            raise UsnError(
                f"the observation of {owner} has {count(wanted, 'value')} in its part '{part}', "
                f"and {found} of the columns {quote(columns)} are named after it. {_CURE}"
            )
        notes.append(f"Took the columns to be the parts {quote(parts)}, in that order.")
        return None
    if spare := [column for column, part in zip(columns, owners, strict=True) if not part]:
        notes.append(f"Left out {quote(spare)}, which {owner} does not observe.")
    for places in by_part.values():
        if len({re.sub(r"\d+", "", columns[at]) for at in places}) == 1:
            places.sort(key=lambda at: natural_key(columns[at]))
    return [at for places in by_part.values() for at in places]


def _check_pixels(pixels: np.ndarray) -> None:
    if pixels.dtype != np.uint8 and not np.array_equal(pixels, pixels.astype(np.uint8)):
        raise UsnError("its pixels must be whole numbers from 0 to 255. Undo any scaling.")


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
    _check_pixels(pixels)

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
