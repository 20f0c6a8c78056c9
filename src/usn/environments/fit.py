"""Whether recordings or a policy belong to a task."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Protocol

from gymnasium import spaces

from usn.config.tasks import EnvironmentSettings
from usn.environments.factory import Task
from usn.errors import UsnError
from usn.runtime.progress import console
from usn.spaces import ActionSpace, ObservationSpace


class Described(Protocol):
    """Demonstrations, a policy's description or a task."""

    @property
    def observation_space(self) -> ObservationSpace: ...
    @property
    def action_space(self) -> ActionSpace: ...
    @property
    def action_names(self) -> tuple[str, ...] | None: ...
    @property
    def environment(self) -> Mapping[str, Any] | None: ...


def fit_task(environment: EnvironmentSettings | Task, made: Described, subject: str) -> Task:
    """The task as recordings or a policy see it. Those that were made for another are refused.

    They may have the parts of a Dict in another order, or labels for only some combinations of
    buttons.
    """
    task = Task.of(environment)
    _check_game(task, made, subject)
    observed = _fit_observations(made.observation_space, task.observation_space)
    acted = _fit_actions(made.action_space, task.action_space)
    if observed is None or acted is None:
        raise UsnError(
            f"{subject} has {made.observation_space} and {made.action_space}, but {task.id} has "
            f"{task.observation_space} and {task.action_space}."
        )
    is_renumbered = made.action_space.counts_from_zero and not acted.counts_from_zero
    if is_renumbered and not made.environment and not made.action_names:
        console.print(
            f"The actions of {subject} count from 0, and {task.id} has {acted}, so 0 is played as "
            f"{acted.values[0]}. If they were recorded in its own numbers, import them with --env.",
            style="yellow",
        )
    return replace(task, observation_space=observed, action_space=acted)


def _fit_observations(theirs: ObservationSpace, own: ObservationSpace) -> ObservationSpace | None:
    if theirs.is_image or own.stacks_frames:
        return own if theirs.image_shape == own.image_shape else None
    if theirs.size != own.size:
        return None
    if own.is_image:
        return ObservationSpace.of_array([own.size])
    if isinstance(theirs.gym, spaces.Dict) and isinstance(own.gym, spaces.Dict):
        sizes = [{path: spaces.flatdim(part) for path, part in s.leaves} for s in (theirs, own)]
        return theirs if sizes[0] == sizes[1] else None
    return own


def _fit_actions(theirs: ActionSpace, own: ActionSpace) -> ActionSpace | None:
    if theirs.is_continuous or own.is_continuous:
        is_alike = theirs.label_shape == own.label_shape
        return replace(own, columns=theirs.columns) if is_alike else None
    if theirs.counts_from_zero:
        return own if theirs.n == own.n else None
    # A table cannot show a value that never occurs, so it may describe a part of the space.
    return theirs if theirs.shape == own.shape and own.contains(theirs.values).all() else None


def _check_game(task: Task, made: Described, subject: str) -> None:
    """A game's frames and RAM look alike under settings that make it another task."""
    are_frames = task.frame_shape and made.observation_space.stacks_frames
    is_ram = task.observation_space.is_ram and made.observation_space.is_ram
    if not ((are_frames or is_ram) and made.environment):
        return
    if made.environment["id"] != task.id:
        raise UsnError(f"{subject} was made on {made.environment['id']}, not on {task.id}.")
    for key, wanted in task.environment["preprocessing"].items() if are_frames else ():
        if (found := made.environment["preprocessing"].get(key)) != wanted:
            raise UsnError(
                f"{subject} was made with {key} {found}, but {task.id} is set to {wanted}. "
                f"Put `{key}: {found}` in the environment's kwargs."
            )
    if made.action_names != task.action_names:
        raise UsnError(
            f"{subject} has the actions {made.action_names}; {task.id} has {task.action_names}."
        )
