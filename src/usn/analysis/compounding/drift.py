"""How far a policy strays from the expert once it has to live with its own actions."""

from dataclasses import dataclass
from hashlib import sha256
from threading import Lock

import numpy as np
import pandas as pd
from cachetools import LRUCache, cached

from usn.analysis.accuracy import Disagreement
from usn.environments.rollouts import Simulator
from usn.policies.policy import Policy
from usn.runtime.seeds import episode_seeds

FIRST_HORIZON = 8
# Each time an episode's length doubles, about this many of its steps are kept: fewer, the larger.
KEPT_VALUES, FEWEST_KEPT, MOST_KEPT = 2**18, 16, 128
REMEMBERED_PLAYS = 10  # One for each seed; on frames, about 4 MB an episode.


@dataclass(frozen=True)
class Drift:
    """A policy's mean return, and its errors and lost return in the steps before each horizon.

    The last horizon covers whole episodes.
    """

    mean_return: float
    by_horizon: pd.DataFrame


class Play:
    """A policy's rewards in some episodes, and a sample of its steps that thins as they go on."""

    def __init__(self, simulator: Simulator, policy: Policy, seeds: range) -> None:
        self._policy = policy
        self._kept = np.clip(KEPT_VALUES // simulator.task.observation_size, FEWEST_KEPT, MOST_KEPT)
        self._samples: list[tuple[np.ndarray, ...]] = []
        self.rewards: list[list[float]] = []
        for start in range(0, len(seeds), simulator.width):
            self._step = self._next_sample = 0
            batch = seeds[start : start + simulator.width]
            episodes = simulator.play(self._act, batch, keep_observations=False)
            self.rewards += [episode.rewards for episode in episodes]

    def _act(self, states: np.ndarray) -> np.ndarray:
        actions = self._policy.labels(states)
        if self._step == self._next_sample:
            # Odd, so that it cannot fall in step with two actions that alternate.
            stride = self._step // self._kept | 1
            self._samples.append((states, actions, np.full((len(states), 2), [self._step, stride])))
            self._next_sample += stride
        self._step += 1
        return actions

    def disagreement(self, other: Policy, horizons: list[int], differ: Disagreement) -> list[float]:
        """The share of the steps before each horizon at which `other` would have done otherwise."""
        states, actions, places = map(np.concatenate, zip(*self._samples, strict=True))
        differs, (steps, strides) = differ(other.labels(states), actions), places.T
        return [np.average(differs, weights=strides * (steps < horizon)) for horizon in horizons]

    def return_until(self, horizons: list[int]) -> np.ndarray:
        return np.mean([[sum(own[:horizon]) for horizon in horizons] for own in self.rewards], 0)


def measure_drift(
    simulator: Simulator,
    policy: Policy,
    expert: Policy,
    seed: int,
    episodes: int,
    differ: Disagreement = np.not_equal,
) -> Drift:
    """Play a policy and the expert on the same evaluation episodes."""
    seeds = episode_seeds("evaluation", seed, episodes)
    own, experts = Play(simulator, policy, seeds), _expert_play(simulator, expert, seeds)
    horizons = [FIRST_HORIZON]
    while horizons[-1] < max(map(len, own.rewards + experts.rewards)):
        horizons.append(2 * horizons[-1])
    table = {
        "horizon": horizons,
        "expert_state_error": experts.disagreement(policy, horizons, differ),
        "own_state_error": own.disagreement(expert, horizons, differ),
        "lost_return": experts.return_until(horizons) - own.return_until(horizons),
    }
    return Drift(float(np.mean([sum(rewards) for rewards in own.rewards])), pd.DataFrame(table))


def _games_key(simulator: Simulator, expert: Policy, seeds: range) -> tuple:
    weights = sha256(b"".join(tensor.numpy().tobytes() for tensor in expert.tensors.values()))
    return repr(simulator.task), weights.digest(), repr(expert.description), seeds


@cached(LRUCache(REMEMBERED_PLAYS), key=_games_key, lock=Lock())
def _expert_play(simulator: Simulator, expert: Policy, seeds: range) -> Play:
    """Remembered across nodes: every method of a study meets the same games of the expert's."""
    return Play(simulator, expert, seeds)
