"""Gymnasium tasks as the rest of the library sees them: vectors or frames in, actions out."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces, wrappers

from usn.config.base import parse_settings
from usn.config.tasks import AtariSettings, EnvironmentSettings
from usn.environments.atari import ATARI_LIKE_ID, AtariGame, ExpertTrainingRules
from usn.errors import UsnError

# A greedy policy can loop for ever in a task that has no time limit of its own.
DEFAULT_STEP_LIMIT = 1000
PREPROCESSING = "flatten"

ACTION_NAMES = {
    "Acrobot": ("negative torque", "no torque", "positive torque"),
    "CartPole": ("push left", "push right"),
    "usn/EndlessCartPole": ("push left", "push right"),
    "LunarLander": ("do nothing", "left engine", "main engine", "right engine"),
}


@dataclass(frozen=True)
class TaskDescription:
    """What travels with the recordings and policies of one environment."""

    observation_size: int
    n_actions: int
    action_names: tuple[str, ...] | None
    environment: dict[str, Any]
    frame_shape: tuple[int, ...] | None = None


def make_environment(
    env_id: str,
    kwargs: Mapping[str, Any] | None = None,
    render_mode: str | None = None,
    *,
    for_expert: bool = False,
) -> gym.Env:
    """Make a task whose actions count from 0 and whose states are float32 vectors or frames.

    `for_expert` adds the aids that an expert learns an Atari game with. Nothing is scored so.
    """
    if ATARI_LIKE_ID.fullmatch(env_id):
        settings = parse_settings(AtariSettings, dict(kwargs or {}))
        game: gym.Env = wrappers.TimeLimit(AtariGame(env_id, settings), settings.max_episode_steps)
        return ExpertTrainingRules(game) if for_expert else game
    options = {**(kwargs or {}), **({"render_mode": render_mode} if render_mode else {})}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Box2D and pygame warn on import.
            env = gym.make(env_id, disable_env_checker=True, **options)
    except Exception as error:  # Environments refuse their arguments in every possible way.
        raise UsnError(f"cannot make the environment '{env_id}': {error!r}") from error
    actions, observations = env.action_space, env.observation_space
    if not isinstance(actions, spaces.Discrete):
        raise UsnError(
            f"'{env_id}' has the action space {actions}, and usn needs discrete actions, not "
            "continuous or composite ones. Choose another task, or register a discretised one."
        )
    if isinstance(observations, spaces.Box) and len(observations.shape) == 3:
        raise UsnError(
            f"'{env_id}' shows images of shape {observations.shape}, and the only images that usn "
            "preprocesses are Atari's. Choose a variant with vector observations."
        )
    if env.spec is None or env.spec.max_episode_steps is None:
        env = wrappers.TimeLimit(env, DEFAULT_STEP_LIMIT)
    if actions.start != 0:
        first = int(actions.start)
        env = wrappers.TransformAction(env, lambda a: a + first, spaces.Discrete(int(actions.n)))
    flat = spaces.Box(-np.inf, np.inf, (spaces.flatdim(observations),), np.float32)
    if (observations.shape, observations.dtype) != (flat.shape, flat.dtype):
        env = wrappers.TransformObservation(
            env, lambda raw: np.asarray(spaces.flatten(observations, raw), np.float32), flat
        )
    return env


def describe_task(env_id: str, kwargs: Mapping[str, Any] | None = None) -> TaskDescription:
    """Read a task's spaces, refusing one that usn cannot learn."""
    with make_environment(env_id, kwargs) as env:
        assert isinstance(env.action_space, spaces.Discrete)
        game = env.unwrapped if isinstance(env.unwrapped, AtariGame) else None
        preprocessing = (
            game.settings.model_dump(exclude={"max_episode_steps"}) if game else PREPROCESSING
        )
        return TaskDescription(
            observation_size=spaces.flatdim(env.observation_space),
            n_actions=int(env.action_space.n),
            action_names=game.action_names if game else ACTION_NAMES.get(env_id.partition("-")[0]),
            environment={
                "id": env_id,
                "kwargs": dict(kwargs or {}),
                "preprocessing": preprocessing,
            },
            frame_shape=env.observation_space.shape if game else None,
        )


def named_environment(env_id: str, saved: Mapping[str, Any] | None) -> EnvironmentSettings:
    """The task of that name, with the arguments saved in a file that was made on the same one."""
    return EnvironmentSettings(
        id=env_id, kwargs=saved["kwargs"] if saved and saved["id"] == env_id else {}
    )
