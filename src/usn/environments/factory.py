"""Gymnasium environments as the rest of the library sees them: states out, labels in."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces, wrappers

from usn.config.base import parse_settings
from usn.config.registry import import_object, is_import_path
from usn.config.tasks import AtariSettings, EnvironmentSettings
from usn.environments.atari import ATARI_LIKE_ID, AtariGame, AtariRam, ExpertTrainingRules
from usn.errors import UsnError
from usn.spaces import ActionSpace, ObservationSpace
from usn.spaces.states import to_states

# A greedy policy can loop for ever in a task that has no time limit of its own.
DEFAULT_STEP_LIMIT = 1000
PREPROCESSING = "flatten"

ACTION_NAMES = {
    "Acrobot": ("negative torque", "no torque", "positive torque"),
    "CartPole": ("push left", "push right"),
    "usn/EndlessCartPole": ("push left", "push right"),
    "LunarLander": ("do nothing", "left engine", "main engine", "right engine"),
}
CHANNEL_NAMES = {
    "Pendulum": ("torque",),
    "usn/FetchPickAndPlace": ("dx", "dy", "dz", "gripper"),
    **dict.fromkeys(["LunarLander", "LunarLanderContinuous"], ("main engine", "side engines")),
}


@dataclass(frozen=True)
class Task:
    """An environment with the spaces through which it is played.

    All four fields travel with the recordings and policies that are made on it.
    """

    observation_space: ObservationSpace
    action_space: ActionSpace
    action_names: tuple[str, ...] | None
    environment: dict[str, Any]

    @staticmethod
    def of(environment: "EnvironmentSettings | Task") -> "Task":
        """Read an environment's own spaces, refusing those that usn cannot learn."""
        if isinstance(environment, Task):
            return environment
        name, saved = environment.id, environment.model_dump()
        with _make(name, environment.kwargs) as env:
            if isinstance(game := env.unwrapped, AtariGame):
                frames = game.settings.model_dump(exclude={"max_episode_steps", "obs_type"})
                return Task(
                    ObservationSpace.of_frames(*game.observation_space.shape or ()),
                    ActionSpace(game.action_space),
                    game.action_names,
                    saved | {"preprocessing": frames},
                )
            if isinstance(game, AtariRam):
                memory = ObservationSpace(game.observation_space, is_ram=True)
                described = saved | {"preprocessing": PREPROCESSING}
                return Task(memory, ActionSpace(game.action_space), game.action_names, described)
            try:
                own = ObservationSpace(env.observation_space), ActionSpace(env.action_space)
            except UsnError as error:
                raise UsnError(f"in '{name}', {error}") from error
        names = (CHANNEL_NAMES if own[1].is_continuous else ACTION_NAMES).get(
            name.partition("-")[0]
        )
        return Task(*own, names, saved | {"preprocessing": PREPROCESSING})

    @property
    def id(self) -> str:
        return self.environment["id"]

    @property
    def observation_size(self) -> int:
        return self.observation_space.size

    @property
    def n_actions(self) -> int:
        return self.action_space.n

    @property
    def frame_shape(self) -> tuple[int, ...] | None:
        """(depth, H, W) for an Atari game."""
        return self.observation_space.image_shape if self.observation_space.stacks_frames else None

    def make(self, render_mode: str | None = None, *, for_expert: bool = False) -> gym.Env:
        """A copy of the environment that shows states and takes labels.

        `for_expert` adds the aids that an expert learns an Atari game with. Nothing is scored so.
        """
        env = _make(self.id, self.environment["kwargs"], render_mode)
        if isinstance(env.unwrapped, AtariGame | AtariRam):
            return ExpertTrainingRules(env) if for_expert else env
        actions, states = self.action_space, self.observation_space.state_space
        if isinstance(box := env.action_space, spaces.Box):
            env = wrappers.TransformAction(env, partial(_inside, box), actions.label_space)
        elif not actions.counts_from_zero:
            values = actions.values.astype(actions.gym.dtype)
            take = values.__getitem__ if actions.shape else values.tolist().__getitem__
            env = wrappers.TransformAction(env, take, actions.label_space)
        shown = env.observation_space
        if (shown.shape, shown.dtype) != (states.shape, states.dtype):
            env = wrappers.TransformObservation(
                env, partial(_state, self.observation_space), states
            )
        return env


def describe_task(env_id: str, kwargs: Mapping[str, Any] | None = None) -> Task:
    return Task.of(EnvironmentSettings(id=env_id, kwargs=dict(kwargs or {})))


def make_environment(
    env_id: str,
    kwargs: Mapping[str, Any] | None = None,
    render_mode: str | None = None,
    *,
    for_expert: bool = False,
) -> gym.Env:
    """`gymnasium.make`, for Atari games too, with states out and labels in."""
    return describe_task(env_id, kwargs).make(render_mode, for_expert=for_expert)


def names_code(env_id: str) -> bool:
    """Whether making this environment imports a module of the id's choosing."""
    return ":" in env_id or (is_import_path(env_id) and env_id not in gym.registry)


def _make(env_id: str, kwargs: Mapping[str, Any], render_mode: str | None = None) -> gym.Env:
    if ATARI_LIKE_ID.fullmatch(env_id):
        settings = parse_settings(AtariSettings, dict(kwargs))
        game = AtariRam if settings.obs_type == "ram" else AtariGame
        return wrappers.TimeLimit(game(env_id, settings), settings.max_episode_steps)
    options = {**kwargs, **({"render_mode": render_mode} if render_mode else {})}
    is_factory = names_code(env_id) and ":" not in env_id
    spec = gym.envs.registration.EnvSpec("Own", import_object(env_id)) if is_factory else env_id
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Box2D and pygame warn on import.
            env = gym.make(spec, disable_env_checker=True, **options)
    except Exception as error:  # Environments refuse their arguments in every possible way.
        cause = str(error) if isinstance(error, UsnError) else repr(error)
        raise UsnError(f"cannot make the environment '{env_id}': {cause}") from error
    return env if _has_time_limit(env) else wrappers.TimeLimit(env, DEFAULT_STEP_LIMIT)


def _has_time_limit(env: gym.Env) -> bool:
    while isinstance(env, gym.Wrapper) and not isinstance(env, wrappers.TimeLimit):
        env = env.env
    return isinstance(env, wrappers.TimeLimit)


def _inside(box: spaces.Box, channels: Any) -> np.ndarray:
    """A policy that learned from a file may know nothing of the bounds."""
    action = np.reshape(channels, box.shape).clip(box.low, box.high)
    return np.asarray(
        action if np.issubdtype(box.dtype, np.floating) else action.round(), box.dtype
    )


def _state(space: ObservationSpace, observation: Any) -> np.ndarray:
    is_flat = isinstance(space.gym, spaces.Box) and not space.is_image
    return to_states(space, np.ravel(observation) if is_flat else observation).values[0]
