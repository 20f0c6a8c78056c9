"""Errors that are commoner in some states, or from some demonstrators, than in others."""

from dataclasses import replace

import numpy as np
from scipy import optimize, special

from usn.config.noise import DemonstratorsSettings, Mistakes, NoiseSettings, RegionSettings
from usn.data.value import Demonstrations
from usn.errors import UsnError, describe_unknown
from usn.noise.checks import check_vectors
from usn.noise.kinds import NOISES
from usn.runtime.seeds import random_stream

SATURATED = 50  # The logistic function is 0 or 1 this far from its centre.


class Region(RegionSettings):
    def __call__(self, demonstrations: Demonstrations, rate: float, seed: int) -> Demonstrations:
        check_vectors(demonstrations, self.kind)
        values = demonstrations.states[:][:, self._position(demonstrations)].astype(np.float64)
        depths = values if self.end == "low" else -values
        _, level, counts = np.unique(depths, return_inverse=True, return_counts=True)
        rates = self._rates(counts / len(values), rate)[level]
        stream = random_stream(seed, "noise", self.kind)
        return _with_errors(demonstrations, rates, self.mistakes, seed, stream)

    def _rates(self, shares: np.ndarray, rate: float) -> np.ndarray:
        """A rate for each value of the feature, in order, given each one's share of the rows."""
        below = np.cumsum(shares) - shares
        if self.softness == 0:
            return np.clip((rate - below) / shares, 0, 1)
        places = (below + shares / 2) / self.softness

        def excess(centre: float) -> float:
            return np.average(special.expit(centre - places), weights=shares) - rate

        lowest, highest = -SATURATED, places[-1] + SATURATED
        if not excess(lowest) < 0 < excess(highest):
            return np.full(len(shares), rate)
        return special.expit(optimize.brentq(excess, lowest, highest) - places)

    def _position(self, demonstrations: Demonstrations) -> int:
        names = demonstrations.observation_space.feature_names
        if isinstance(self.feature, str):
            if self.feature not in names:
                raise UsnError(f"region noise: {describe_unknown('feature', self.feature, names)}")
            return names.index(self.feature)
        if self.feature >= len(names):
            raise UsnError(
                f"region noise names feature {self.feature}, but the state's features are "
                f"0 to {len(names) - 1}."
            )
        return self.feature


class Demonstrators(DemonstratorsSettings):
    def __call__(self, demonstrations: Demonstrations, rate: float, seed: int) -> Demonstrations:
        relative, count = np.array(self.relative_rates), demonstrations.n_episodes
        stream = random_stream(seed, "noise", self.kind)
        demonstrator = stream.permutation(max(count, len(relative)))[:count] % len(relative)
        rates = (rate * relative / relative.mean())[demonstrator][demonstrations.episodes]
        return _with_errors(demonstrations, rates, self.mistakes, seed, stream)


def _with_errors(
    demonstrations: Demonstrations,
    rates: np.ndarray,
    mistakes: Mistakes,
    seed: int,
    stream: np.random.Generator,
) -> Demonstrations:
    """Each row's label is wrong with its own probability."""
    true, flips = demonstrations.actions.astype(np.int64), stream.random(len(rates)) < rates
    labels = NOISES[mistakes](NoiseSettings()).with_mistakes(
        demonstrations, true, flips, seed, stream
    )
    return replace(demonstrations, actions=labels)
