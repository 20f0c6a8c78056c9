"""Labels that are left out, and simulated annotators who each give their own."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

from usn.config.base import Share
from usn.noise.base import Kind
from usn.noise.fields import SomeShare
from usn.noise.kinds.flips import Symmetric
from usn.runtime.seeds import random_stream

if TYPE_CHECKING:
    from usn.data.value import Demonstrations


class Unlabelled(Kind):
    """A share `rate` of the steps, chosen at random, has no label."""

    kind: Literal["unlabelled"] = "unlabelled"

    @property
    def leaves_blanks(self) -> bool:
        return True

    def corrupt(self, demonstrations: "Demonstrations", rate: float, seed: int) -> "Demonstrations":
        from usn.spaces.actions import NO_LABEL

        order = random_stream(seed, "noise", self.kind).permutation(len(demonstrations))
        actions = demonstrations.actions.astype(np.int64)
        actions[order[: round(rate * len(order))]] = NO_LABEL
        return replace(demonstrations, actions=actions, has_blanks=True)


class Annotators(Kind):
    """`count` annotators, who err on `rate - spread` to `rate + spread` of their labels.

    The recorded label becomes their majority vote.

    Attributes:
        labelled: the share of the steps that each one labels, chosen at random.
        mistakes: `symmetric` ones fall on any step and any other action. Those `by_state` fill a
            region of the states that is each annotator's own, where they give the next action.
            With `shared`, the two worst do that in regions of which one lies in the other, and the
            others err symmetrically.
    """

    kind: Literal["annotators"] = "annotators"
    count: Annotated[int, Field(ge=2, le=1000)] = 3
    spread: Share = 0.2
    labelled: SomeShare = 1.0
    mistakes: Literal["symmetric", "by_state", "shared"] = "symmetric"

    @property
    def leaves_blanks(self) -> bool:
        return self.labelled < 1

    def corrupt(self, demonstrations: "Demonstrations", rate: float, seed: int) -> "Demonstrations":
        from usn.data.annotations import Annotations
        from usn.spaces.actions import NO_LABEL

        true, stream = demonstrations.actions, random_stream(seed, "noise", self.kind)
        rates = np.linspace(rate - self.spread, rate + self.spread, self.count).clip(0, 1)
        seeds, labels = stream.integers(2**32, size=self.count).tolist(), []
        for at, own in enumerate(rates.tolist()):
            is_sharing = self.mistakes == "shared" and at >= self.count - 2
            if is_sharing or self.mistakes == "by_state":
                depths = _depths(demonstrations, seeds[-1 if is_sharing else at])
                given = np.where(depths < own, (true + 1) % demonstrations.n_actions, true)
            else:
                given = Symmetric().labels(demonstrations, own, seeds[at])
            labels.append(np.where(stream.random(len(true)) < self.labelled, given, NO_LABEL))
        names = tuple(f"simulated {number + 1}" for number in range(self.count))
        votes = Annotations(names, np.transpose(labels).astype(np.int16))
        majority = votes.majority(stream)
        return replace(demonstrations, actions=majority, has_blanks=True, annotations=votes)


def _depths(demonstrations: "Demonstrations", seed: int) -> np.ndarray:
    """(N,) each state's quantile along a random direction."""
    states = demonstrations.observations.reshape(len(demonstrations), -1)
    sample = states[:: 1 + len(states) // 2000].astype(np.float32)
    direction = np.random.default_rng(seed).normal(size=states.shape[1]) / (sample.std(0) + 1e-6)
    return np.einsum("ns,s->n", states, direction).argsort(kind="stable").argsort() / len(states)
