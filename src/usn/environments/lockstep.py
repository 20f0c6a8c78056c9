"""Endless play for a stack: each member has copies of the environment, and all step together."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from usn.environments.atari import announce_actions
from usn.environments.factory import Task


class Step(NamedTuple):
    """What followed one action in each of (members, copies) environments.

    Attributes:
        ended: the episode is over, and `Lockstep.states` holds the first of the next.
        cut_off: by flat position, the last state of each episode that only ran out of time.
    """

    rewards: np.ndarray
    ended: np.ndarray
    cut_off: dict[int, np.ndarray]


class Lockstep(ExitStack):
    """`states` is (members, copies, ...). It is written over at each step."""

    def __init__(self, task: Task, members: int, copies: int, for_expert: bool = False) -> None:
        super().__init__()
        self.envs = [
            self.enter_context(task.make(for_expert=for_expert)) for _ in range(members * copies)
        ]
        space, self.shape = task.observation_space.state_space, (members, copies)
        self.states: np.ndarray = np.empty((*self.shape, *space.shape), space.dtype)
        self._flat_states = self.states.reshape(-1, *space.shape)

    def shrink(self, members: int) -> None:
        """Leave room for fewer members. Their episodes must then be reset."""
        self.shape, count = (members, self.shape[1]), members * self.shape[1]
        self.envs, self._flat_states = self.envs[:count], self._flat_states[:count]
        self.states = self.states[:members]

    def reset(self, streams: Sequence[np.random.Generator]) -> None:
        """Start new episodes everywhere, each member's from its own stream."""
        seeds = np.concatenate([stream.integers(2**31, size=self.shape[1]) for stream in streams])
        for place, (env, seed) in enumerate(zip(self.envs, seeds.tolist(), strict=True)):
            self._flat_states[place] = env.reset(seed=seed)[0]

    def step(self, labels: np.ndarray) -> Step:
        actions = labels.reshape(-1, *labels.shape[2:]).tolist()
        announce_actions(self.envs, actions)
        rewards, ended, cut_off = [], [], {}
        for place, (env, action) in enumerate(zip(self.envs, actions, strict=True)):
            state, reward, terminated, truncated, _ = env.step(action)
            if truncated and not terminated:
                cut_off[place] = np.array(state)
            self._flat_states[place] = env.reset()[0] if terminated or truncated else state
            rewards.append(reward)
            ended.append(terminated or truncated)
        return Step(
            np.array(rewards, np.float32).reshape(self.shape),
            np.array(ended, bool).reshape(self.shape),
            cut_off,
        )
