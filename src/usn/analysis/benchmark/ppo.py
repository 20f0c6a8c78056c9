"""A stack of PPO learners beside stable-baselines3's, with the same settings, on one thread."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from usn.config.tasks import EnvironmentSettings, PPOSettings
from usn.environments.factory import Task
from usn.environments.lockstep import Lockstep
from usn.environments.rollouts import Actor, Simulator
from usn.experts.ppo import PPOTrainer
from usn.policies.description import PolicyDescription
from usn.policies.policy import Policy
from usn.runtime.devices import library_turn
from usn.runtime.progress import progress_bar
from usn.runtime.seeds import episode_seeds

ENVIRONMENT = EnvironmentSettings(id="LunarLander-v3")
# The shipped expert's.
SETTINGS = PPOSettings(target_return=0, gamma=0.999, gae_lambda=0.98, ent_coef=0.01)
SHARED = {"n_steps", "batch_size", "n_epochs", "learning_rate", "gamma", "gae_lambda", "ent_coef"}
MEMBERS, EPISODES = 5, 10
ROLLOUT = SETTINGS.n_envs * SETTINGS.n_steps


@dataclass(frozen=True)
class PPOTiming:
    """Steps a second in each repeat, and each seed's greedy return after all its `steps`.

    `simulator` is the rate of random play with no learner, which bounds both sides.
    """

    steps: int
    ours: list[float]
    stable_baselines3: list[float]
    our_returns: list[float]
    their_returns: list[float]
    simulator: list[float]

    @property
    def speedups(self) -> list[float]:
        return (np.array(self.ours) / self.stable_baselines3).tolist()


def time_ppo(steps: int, repeats: int) -> PPOTiming:
    """Both sides train the same seeds, turn and turn about, for a share of the steps each time."""
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    task, seeds = Task.of(ENVIRONMENT), list(range(MEMBERS))
    description = PolicyDescription(**vars(task), hidden=SETTINGS.hidden, activation="tanh")
    turn = ROLLOUT * -(-steps // repeats // ROLLOUT)
    timing = PPOTiming(turn * repeats, [], [], [], [], [])
    with (
        library_turn(False, "cpu"),
        Lockstep(task, MEMBERS, SETTINGS.n_envs) as environments,
        Simulator(task, EPISODES) as simulator,
        progress_bar("Timing PPO", repeats) as advance,
    ):
        ours = PPOTrainer(environments, SETTINGS, description, seeds, torch.device("cpu"), {})
        shared: dict[str, Any] = SETTINGS.model_dump(include=SHARED) | {"device": "cpu"}
        # Given an id, make_vec_env turns rendering on, and the exhaust then slows the physics.
        theirs = [
            PPO("MlpPolicy", make_vec_env(task.make, SETTINGS.n_envs), seed=100 * seed, **shared)
            for seed in seeds
        ]
        for repeat in range(repeats):
            start = time.perf_counter()
            ours.train_round(repeat * turn, turn, seed=0)
            middle = time.perf_counter()
            for model in theirs:
                model.learn(turn, reset_num_timesteps=False)
            timing.ours.append(MEMBERS * turn / (middle - start))
            timing.stable_baselines3.append(MEMBERS * turn / (time.perf_counter() - middle))
            timing.simulator.append(_time_random_play(environments))
            advance()

        def score(actor: Actor, seed: int) -> float:
            return simulator.returns(actor, episode_seeds("evaluation", seed, EPISODES)).mean()

        for seed, model in zip(seeds, theirs, strict=True):
            own = Policy(description, ours.policy_tensors(seed))
            timing.our_returns.append(score(own.labels, seed))
            timing.their_returns.append(score(_greedy(model), seed))
    return timing


def _time_random_play(environments: Lockstep) -> float:
    shape = SETTINGS.n_steps, *environments.shape
    labels = np.random.default_rng(0).integers(Task.of(ENVIRONMENT).n_actions, size=shape)
    start = time.perf_counter()
    for step in labels:
        environments.step(step)
    return labels.size / (time.perf_counter() - start)


def _greedy(model: Any) -> Actor:
    return lambda states: model.predict(states, deterministic=True)[0]
