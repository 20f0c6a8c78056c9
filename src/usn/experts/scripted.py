"""Experts that are code: a function or class from an observation to an action, by import path."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces

from usn.config.registry import PluginSettings, import_object
from usn.environments.factory import Task
from usn.environments.rollouts import EpisodicActor, Turn
from usn.errors import UsnError
from usn.runtime.seeds import random_stream

Script = Callable[[Any], Any]
GENERATOR = "rng"


def load_script(settings: PluginSettings) -> Callable[[np.random.Generator], Script]:
    """What makes one episode's script from its generator, once the keywords are known to fit."""
    found, name = import_object(settings.kind), settings.kind
    is_class = inspect.isclass(found)
    if not callable(found) or (is_class and "__call__" not in dir(found)):
        raise UsnError(
            f"{name} must be a function from an observation to an action, or a class whose "
            "`__call__` is one."
        )
    if GENERATOR in settings.keywords:
        raise UsnError(f"usn gives {name} its `{GENERATOR}`. Set recording.seed in its place.")
    signature = inspect.signature(found)

    def keywords(stream: np.random.Generator | None) -> dict[str, Any]:
        return settings.keywords | (
            {GENERATOR: stream} if GENERATOR in signature.parameters else {}
        )

    try:
        signature.bind(*([] if is_class else ["observation"]), **keywords(None))
    except TypeError as error:
        raise UsnError(f"cannot call {name}{signature}: {error}.") from None
    make = found if is_class else partial(partial, found)
    return lambda stream: make(**keywords(stream))


@dataclass(frozen=True)
class ScriptedExpert(EpisodicActor):
    """The user's code sees the environment's own observations and actions; usn, states and labels.

    Each episode has its own instance and generator, so it does not depend on its neighbours.
    """

    settings: PluginSettings
    task: Task

    def begin(self, seeds: Sequence[int]) -> Turn:
        make = load_script(self.settings)
        scripts = [make(random_stream(seed, "scripted_expert")) for seed in seeds]

        def act(states: np.ndarray, episodes: np.ndarray) -> np.ndarray:
            shown = zip(episodes, map(self._observation, states), strict=True)
            return self._labels([scripts[episode](observation) for episode, observation in shown])

        return act

    def _observation(self, state: np.ndarray) -> Any:
        # A copy, since the script may write in it.
        space, state = self.task.observation_space, np.array(state)
        if not space.is_image:
            return spaces.unflatten(space.gym, state)
        return state if space.stacks_frames else space.stored(state[None])[0]

    def _labels(self, actions: list[Any]) -> np.ndarray:
        space = self.task.action_space
        rows = np.array([self._numbers(action) for action in actions])
        if isinstance(box := space.gym, spaces.Box):
            # The recording must hold what the environment is given.
            rows = rows.clip(box.low.ravel(), box.high.ravel())
            rows = rows if np.issubdtype(box.dtype, np.floating) else rows.round()
        elif not (is_inside := space.contains(rows)).all():
            raise self._refusal(actions[is_inside.argmin()])
        labels = rows[:, 0] if space.counts_from_zero else space.labels(rows)
        return labels.astype(space.label_dtype)

    def _numbers(self, action: Any) -> np.ndarray:
        try:
            numbers = np.asarray(action, np.float64).reshape(self.task.action_space.shape)
        except (TypeError, ValueError):
            raise self._refusal(action) from None
        if not np.isfinite(numbers).all():
            raise self._refusal(action)
        return numbers.ravel()

    def _refusal(self, action: Any) -> UsnError:
        return UsnError(
            f"the expert {self.settings.kind} returned {action!r}, which is no action of "
            f"{self.task.id}. Return one value of {self.task.action_space.gym}."
        )
