"""A tiny task with a known answer: a point that each action pushes in its own direction."""

from dataclasses import replace

import gymnasium as gym
import numpy as np

from usn.config.tasks import EnvironmentSettings
from usn.demonstrations import Demonstrations
from usn.noise import corrupt_actions

NAMES = ("east", "north", "west", "south")
PUSHES = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])


def advance(states, actions, stream, pushes=PUSHES):
    moved = 0.9 * states + 0.5 * pushes[actions] + stream.normal(0, 0.03, states.shape)
    return moved.astype(np.float32)


def walk(n_episodes=40, length=30, *, pushes=PUSHES, whim=0.5, hold=0.0):
    """The demonstrator heads home, acts on a whim at times, and may hold its last action."""
    stream = np.random.default_rng(100)
    states, actions = [stream.normal(size=(n_episodes, 2)).astype(np.float32)], []
    for _ in range(length):
        homeward = (-states[-1] @ PUSHES.T).argmax(axis=1)
        on_a_whim = stream.integers(len(pushes), size=n_episodes)
        chosen = np.where(stream.random(n_episodes) < whim, on_a_whim, homeward)
        if actions:
            chosen = np.where(stream.random(n_episodes) < hold, actions[-1], chosen)
        actions.append(chosen)
        states.append(advance(states[-1], chosen, stream, pushes))
    return Demonstrations(
        observations=np.stack(states[:-1], axis=1).reshape(-1, 2),
        actions=np.stack(actions, axis=1).ravel(),
        episodes=np.repeat(np.arange(n_episodes), length),
        terminated=np.zeros(n_episodes * length, bool),
        truncated=np.tile(np.arange(length) == length - 1, n_episodes),
        n_actions=len(pushes),
        final_observations=dict(enumerate(states[-1])),
        action_names=NAMES if len(pushes) == len(NAMES) else None,
    )


def with_noise(clean, kind, rate):
    labels = corrupt_actions(
        clean.observations,
        clean.actions,
        n_actions=clean.n_actions,
        kind=kind,
        rate=rate,
        seed=100,
        episodes=clean.episodes,
    )
    return replace(clean, actions=labels)


class Walker(gym.Env):
    """The same task as a simulator, which logs its use and whose rewards are not numbers."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (2,), np.float32)
    action_space = gym.spaces.Discrete(len(PUSHES))
    steps_taken = 0
    seeds_used = ()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        Walker.seeds_used += (seed,)
        self.state = self.np_random.normal(size=2).astype(np.float32)
        return self.state, {}

    def step(self, action):
        Walker.steps_taken += 1
        self.state = advance(self.state, action, self.np_random)
        return self.state, None, False, False, {}


SIMULATOR = EnvironmentSettings(id="AuditWalker-v0")
if SIMULATOR.id not in gym.registry:
    gym.register(SIMULATOR.id, Walker, max_episode_steps=30)
