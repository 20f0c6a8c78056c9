"""Episodes stepped side by side, so that a policy answers a whole batch at once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import compress
from typing import Self

import numpy as np

from usn.config.tasks import EnvironmentSettings
from usn.environments.atari import announce_actions
from usn.environments.factory import Task
from usn.runtime.devices import torch_threads
from usn.spaces import ActionSpace

Actor = Callable[[np.ndarray], np.ndarray]  # (N, ...) states to (N,) or (N, channels) labels
# The same, given also each state's episode, as a position among the seeds.
Turn = Callable[[np.ndarray, np.ndarray], np.ndarray]

BATCH_EPISODES = 32
BATCH_GAMES = 16  # Each holds an emulator, and up to 190 MB of frames when it is recorded.


class EpisodicActor(ABC):
    """An actor that may remember or draw, and so must know which episode a state belongs to."""

    @abstractmethod
    def begin(self, seeds: Sequence[int]) -> Turn:
        """Start an episode for each seed. The result is shown each one's states in order."""


def begin_episodes(actor: Actor | EpisodicActor, seeds: Sequence[int]) -> Turn:
    if isinstance(actor, EpisodicActor):
        return actor.begin(seeds)
    return lambda states, _: actor(states)


@dataclass
class Episode:
    """T steps, with T + 1 observations if they were kept.

    `is_success` is the last step's `info["is_success"]`, or None if it has none.
    """

    observations: list[np.ndarray]
    actions: list[int | list[float]] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    terminated: bool = False
    truncated: bool = False
    is_success: bool | None = None

    def __len__(self) -> int:
        return len(self.actions)

    def first(self, steps: int) -> "Episode":
        """The episode, truncated if it is longer than `steps`."""
        if len(self) <= steps:
            return self
        kept = self.observations[: steps + 1], self.actions[:steps], self.rewards[:steps]
        return Episode(*kept, truncated=True)


class Simulator(ExitStack):
    """Copies of one environment, kept for as long as its `with` block."""

    def __init__(
        self, environment: EnvironmentSettings | Task, width: int = BATCH_EPISODES
    ) -> None:
        super().__init__()
        self.task = Task.of(environment)
        self._shows_images = self.task.observation_space.is_image
        self._envs = [
            self.enter_context(self.task.make())
            for _ in range(min(width, BATCH_GAMES if self._shows_images else BATCH_EPISODES))
        ]

    def __enter__(self) -> Self:
        if not self._shows_images:
            # At each step threads would wait for one another, and on a busy machine for long.
            self.enter_context(torch_threads(1))
        return self

    @property
    def width(self) -> int:
        """How many episodes are played side by side."""
        return len(self._envs)

    def play(
        self, actor: Actor | EpisodicActor, seeds: Sequence[int], keep_observations: bool = True
    ) -> Iterator[Episode]:
        """One whole episode for each seed, in order. Batches are played as they are asked for."""
        for start in range(0, len(seeds), self.width):
            yield from self._play_batch(actor, seeds[start : start + self.width], keep_observations)

    def _play_batch(
        self, actor: Actor | EpisodicActor, seeds: Sequence[int], keep: bool
    ) -> list[Episode]:
        act, places = begin_episodes(actor, seeds), np.arange(len(seeds))
        episodes = [Episode([]) for _ in seeds]
        running = list(zip(self._envs, episodes, strict=False))
        states = np.array([env.reset(seed=s)[0] for env, s in zip(self._envs, seeds, strict=False)])
        while True:
            if keep:
                stored = self.task.observation_space.stored(states)
                for (_, episode), observation in zip(running, stored, strict=True):
                    episode.observations.append(observation.copy())
            goes_on = [not (episode.terminated or episode.truncated) for _, episode in running]
            if not any(goes_on):
                return episodes
            running, states = list(compress(running, goes_on)), states[goes_on]
            places = places[goes_on]
            actions = act(states, places).tolist()
            announce_actions([env for env, _ in running], actions)
            states = np.empty_like(states)
            for row, ((env, episode), action) in enumerate(zip(running, actions, strict=True)):
                states[row], reward, episode.terminated, episode.truncated, info = env.step(action)
                episode.actions.append(action)
                episode.rewards.append(float(reward))
                if (episode.terminated or episode.truncated) and "is_success" in info:
                    episode.is_success = bool(info["is_success"])

    def returns(self, actor: Actor, seeds: Sequence[int]) -> np.ndarray:
        episodes = self.play(actor, seeds, keep_observations=False)
        return np.array([sum(episode.rewards) for episode in episodes])


def random_actor(actions: ActionSpace | int, stream: np.random.Generator) -> Actor:
    """`actions` is a space, or the number of discrete ones."""
    space = actions if isinstance(actions, ActionSpace) else ActionSpace.of_size(actions)
    return lambda observations: space.random_labels(len(observations), stream)
