"""Settings of the label noise."""

from typing import Literal

from usn.config.base import Settings

NoiseKind = Literal["symmetric", "pairflip", "state_dependent", "delay"]


class NoiseSettings(Settings):
    """The variants of state-dependent noise; see `usn.noise.corrupt_actions`."""

    matrices: Literal["one", "per_action"] = "one"
    standardise: bool = False
