"""Errors that are commoner in some states, or from some demonstrators, than in others."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, model_validator

from usn.config.base import Share
from usn.noise.base import Kind
from usn.noise.checks import check_vectors, position_of
from usn.noise.fields import Listed
from usn.noise.kinds.flips import Pairflip, Symmetric
from usn.runtime.seeds import random_stream

if TYPE_CHECKING:
    from usn.data.value import Demonstrations

Mistakes = Literal["symmetric", "pairflip"]
SATURATED = 50  # The logistic function is 0 or 1 this far from its centre.


class Region(Kind):
    """A share `rate` of the labels is wrong, mostly at one end of a feature's range.

    Attributes:
        feature: its position in the state, or its name.
        end: where the errors gather.
        softness: the scale, in quantiles of the feature, of the logistic curve along which the
            chance of an error falls. At 0, every label in the region is wrong and no other.
        mistakes: what a wrong label becomes, as under the kind of that name.
    """

    kind: Literal["region"] = "region"
    feature: NonNegativeInt | str = 0
    end: Literal["low", "high"] = "low"
    softness: Share = 0.1
    mistakes: Mistakes = "symmetric"

    def corrupt(self, demonstrations: "Demonstrations", rate: float, seed: int) -> "Demonstrations":
        check_vectors(demonstrations, self.kind)
        names = demonstrations.observation_space.feature_names
        position = position_of(self.feature, names, "feature", "state", self.kind)
        values = demonstrations.states[:][:, position].astype(np.float64)
        depths = values if self.end == "low" else -values
        _, level, counts = np.unique(depths, return_inverse=True, return_counts=True)
        rates = self._rates(counts / len(values), rate)[level]
        stream = random_stream(seed, "noise", self.kind)
        return _with_errors(demonstrations, rates, self.mistakes, seed, stream)

    def _rates(self, shares: np.ndarray, rate: float) -> np.ndarray:
        """A rate for each value of the feature, in order, given each one's share of the rows."""
        from scipy import optimize, special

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


class Demonstrators(Kind):
    """Episodes are dealt evenly to demonstrators, whose error rates have the mean `rate`.

    Attributes:
        relative_rates: one for each demonstrator; only their ratios matter.
        mistakes: what a wrong label becomes, as under the kind of that name.
    """

    kind: Literal["demonstrators"] = "demonstrators"
    relative_rates: Annotated[tuple[NonNegativeFloat, ...], Listed] = (0, 1, 2)
    mistakes: Mistakes = "symmetric"

    @model_validator(mode="after")
    def _check_rates(self) -> Self:
        if not any(self.relative_rates):
            raise ValueError("relative_rates needs at least one value above 0.")
        return self

    def corrupt(self, demonstrations: "Demonstrations", rate: float, seed: int) -> "Demonstrations":
        relative, count = np.array(self.relative_rates), demonstrations.n_episodes
        stream = random_stream(seed, "noise", self.kind)
        demonstrator = stream.permutation(max(count, len(relative)))[:count] % len(relative)
        rates = (rate * relative / relative.mean())[demonstrator][demonstrations.episodes]
        return _with_errors(demonstrations, rates, self.mistakes, seed, stream)


def _with_errors(
    demonstrations: "Demonstrations",
    rates: np.ndarray,
    mistakes: Mistakes,
    seed: int,
    stream: np.random.Generator,
) -> "Demonstrations":
    """Each row's label is wrong with its own probability."""
    true, flips = demonstrations.actions.astype(np.int64), stream.random(len(rates)) < rates
    noise = Symmetric() if mistakes == "symmetric" else Pairflip()
    labels = noise.with_mistakes(demonstrations, true, flips, seed, stream)
    return replace(demonstrations, actions=labels)
