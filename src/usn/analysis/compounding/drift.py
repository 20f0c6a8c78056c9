"""How far a policy strays from the expert once it has to live with its own actions."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from threading import Lock

import numpy as np
import pandas as pd
from cachetools import LRUCache, cached

from usn.analysis.accuracy import Disagreement
from usn.config.registry import import_object
from usn.environments.evaluation import Scores
from usn.environments.rollouts import EpisodicActor, Simulator, Turn, begin_episodes
from usn.experts.acting import Expert, actor_of
from usn.experts.scripted import ScriptedExpert
from usn.policies.policy import Policy
from usn.runtime.seeds import episode_seeds

FIRST_HORIZON = 8
# Each time an episode's length doubles, about this many of its steps are kept: fewer, the larger.
KEPT_VALUES, FEWEST_KEPT, MOST_KEPT = 2**18, 16, 128
REMEMBERED_PLAYS = 10  # One for each seed; on frames, about 4 MB an episode.


@dataclass(frozen=True)
class Drift:
    """A policy's scores, and its errors and lost return in the steps before each horizon.

    The last horizon covers whole episodes.
    """

    scores: Scores
    by_horizon: pd.DataFrame

    @property
    def mean_return(self) -> float:
        return self.scores.means()["mean_return"]


class Play(EpisodicActor):
    """A player's rewards in some episodes, and a sample of its steps that thins as they go on.

    A network can be asked about that sample afterwards. A script may remember earlier steps, so
    as the `onlooker` it is asked at every one.
    """

    def __init__(
        self, simulator: Simulator, player: Expert, seeds: range, onlooker: Expert | None = None
    ) -> None:
        self._player, self._onlooker = player, onlooker
        self._kept = np.clip(KEPT_VALUES // simulator.task.observation_size, FEWEST_KEPT, MOST_KEPT)
        self._samples: list[tuple[np.ndarray, ...]] = []
        self._advice: list[np.ndarray] = []
        episodes = list(simulator.play(self, seeds, keep_observations=False))
        self.rewards, self.scores = [episode.rewards for episode in episodes], Scores.of(episodes)

    def begin(self, seeds: Sequence[int]) -> Turn:
        play = begin_episodes(actor_of(self._player), seeds)
        advise = self._onlooker.begin(seeds) if isinstance(self._onlooker, ScriptedExpert) else None
        step = next_sample = 0

        def act(states: np.ndarray, episodes: np.ndarray) -> np.ndarray:
            nonlocal step, next_sample
            actions = play(states, episodes)
            advice = [advise(states, episodes)] if advise else []
            if step == next_sample:
                # Odd, so that it cannot fall in step with two actions that alternate.
                stride = step // self._kept | 1
                self._samples.append((states, actions, np.full((len(states), 2), [step, stride])))
                self._advice += advice
                next_sample += stride
            step += 1
            return actions

        return act

    def disagreement(self, other: Expert, horizons: list[int], differ: Disagreement) -> list[float]:
        """The share of the steps before each horizon at which `other` would have done otherwise."""
        states, actions, places = map(np.concatenate, zip(*self._samples, strict=True))
        theirs = other.labels(states) if isinstance(other, Policy) else np.concatenate(self._advice)
        differs, (steps, strides) = differ(theirs, actions), places.T
        return [np.average(differs, weights=strides * (steps < horizon)) for horizon in horizons]

    def return_until(self, horizons: list[int]) -> np.ndarray:
        return np.mean([[sum(own[:horizon]) for horizon in horizons] for own in self.rewards], 0)


def measure_drift(
    simulator: Simulator,
    policy: Policy,
    expert: Expert,
    seed: int,
    episodes: int,
    differ: Disagreement = np.not_equal,
) -> Drift:
    """Play a policy and the expert on the same evaluation episodes."""
    seeds = episode_seeds("evaluation", seed, episodes)
    own, experts = Play(simulator, policy, seeds, expert), _expert_play(simulator, expert, seeds)
    horizons = [FIRST_HORIZON]
    while horizons[-1] < max(map(len, own.rewards + experts.rewards)):
        horizons.append(2 * horizons[-1])
    table = {
        "horizon": horizons,
        "expert_state_error": experts.disagreement(policy, horizons, differ),
        "own_state_error": own.disagreement(expert, horizons, differ),
        "lost_return": experts.return_until(horizons) - own.return_until(horizons),
    }
    return Drift(own.scores, pd.DataFrame(table))


def _games_key(simulator: Simulator, expert: Expert, seeds: range) -> tuple:
    if isinstance(expert, ScriptedExpert):
        # With the code itself, which a notebook may have defined anew under the same name.
        code = import_object(expert.settings.kind)
        return repr(simulator.task), code, repr(expert.settings), seeds
    weights = sha256(b"".join(tensor.numpy().tobytes() for tensor in expert.tensors.values()))
    return repr(simulator.task), weights.digest(), repr(expert.description), seeds


@cached(LRUCache(REMEMBERED_PLAYS), key=_games_key, lock=Lock())
def _expert_play(simulator: Simulator, expert: Expert, seeds: range) -> Play:
    """Remembered across nodes: every method of a study meets the same games of the expert's."""
    return Play(simulator, expert, seeds)
