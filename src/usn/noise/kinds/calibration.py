"""A channel with the wrong zero, scale or direction for a whole episode."""

from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from usn.noise.episodes import ChannelKind, Target


class Offset(ChannelKind):
    """A channel is `size` standard deviations too high or too low. By default the seed picks."""

    kind: Literal["offset"] = "offset"
    size: PositiveFloat = 0.5
    direction: Literal["up", "down"] | None = None

    def rewrite(self, target: Target) -> np.ndarray:
        signs = {"up": [1], "down": [-1], None: [1, -1]}[self.direction]
        drawn = target.draws.choice(signs, len(target.chosen))
        return target.actions + drawn * self.size * target.spread


class Gain(ChannelKind):
    """A channel is multiplied by `size`, `about` zero or its mean."""

    kind: Literal["gain"] = "gain"
    size: PositiveFloat = 1.5
    about: Literal["zero", "mean"] = "zero"

    def rewrite(self, target: Target) -> np.ndarray:
        return _scaled(target, self.size, self.about)


class Sign(ChannelKind):
    """A channel is reversed, `about` zero or its mean."""

    kind: Literal["sign"] = "sign"
    about: Literal["zero", "mean"] = "zero"

    def rewrite(self, target: Target) -> np.ndarray:
        return _scaled(target, -1, self.about)


def _scaled(target: Target, factor: float, about: str) -> np.ndarray:
    centre = target.channels.mean[target.chosen] if about == "mean" else 0
    return centre + factor * (target.actions - centre)
