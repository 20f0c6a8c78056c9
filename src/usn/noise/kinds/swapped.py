"""Two actions, or two channels, that trade places in some episodes."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import NonNegativeInt, model_validator

from usn.errors import UsnError
from usn.noise.channels import Channels
from usn.noise.checks import check_action
from usn.noise.choosing import choose_share
from usn.noise.episodes import ActionKind, Target
from usn.noise.fields import Channel, Continuous, Discrete, Listed
from usn.runtime.seeds import random_stream

if TYPE_CHECKING:
    from usn.data.value import Demonstrations


class Swapped(ActionKind):
    """Two `actions` or `channels` trade places in a share `rate` of the episodes.

    By default the seed picks them.
    """

    takes = ("discrete", "continuous")
    kind: Literal["swapped"] = "swapped"
    actions: Discrete[Annotated[tuple[NonNegativeInt, ...], Listed] | None] = None
    channels: Continuous[Annotated[tuple[Channel, ...], Listed] | None] = None

    @model_validator(mode="after")
    def _check_pair(self) -> Self:
        if self.actions is not None and not len(self.actions) == len(set(self.actions)) == 2:
            raise ValueError(f"actions must be two different labels; got {list(self.actions)}.")
        if self.channels is not None and not len(self.channels) == len(set(self.channels)) == 2:
            raise ValueError(f"channels must be two different ones; got {list(self.channels)}.")
        return self

    def corrupt(self, demonstrations: "Demonstrations", rate: float, seed: int) -> "Demonstrations":
        stream, actions = random_stream(seed, "noise", self.kind), demonstrations.actions
        is_swapped = choose_share(demonstrations.n_episodes, rate, stream)[demonstrations.episodes]
        first, second = self.actions or _draw_pair(demonstrations, stream)
        check_action(demonstrations, max(first, second), self.kind)
        permutation = np.arange(demonstrations.n_actions)
        permutation[[first, second]] = second, first
        return replace(demonstrations, actions=np.where(is_swapped, permutation[actions], actions))

    def choose(
        self, channels: Channels, moves: np.ndarray, draws: np.random.Generator
    ) -> list[int]:
        if self.channels is None:
            return self.draw_channels(2, np.flatnonzero(channels.spread), moves, draws)
        first, second = (channels.position(channel, self.kind) for channel in self.channels)
        if first == second:
            raise UsnError(f"swapped noise names channel {first} twice.")
        return [first, second]

    def rewrite(self, target: Target) -> np.ndarray:
        return target.actions[:, ::-1]


def _draw_pair(demonstrations: "Demonstrations", stream: np.random.Generator) -> list[int]:
    """Two actions at random, those that occur before those that do not."""
    shuffled = stream.permutation(demonstrations.n_actions)
    is_absent = ~np.isin(shuffled, demonstrations.actions)
    return shuffled[np.argsort(is_absent, kind="stable")[:2]].tolist()
