"""Several faults in one recording."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from usn.config.base import Share
from usn.noise.applying import add_noise
from usn.noise.base import Kind
from usn.noise.channels import Channels
from usn.noise.checks import check_sequential
from usn.noise.episodes import EpisodeKind
from usn.noise.faulty import FaultyRecording
from usn.runtime.seeds import MAX_SEED, random_stream

if TYPE_CHECKING:
    from usn.noise.registry import KindSettings


class Several(Kind):
    """A kind that is made of other `faults`."""

    faults: Annotated[tuple["KindSettings", ...], Field(min_length=1)]


class Mixture(Several):
    """Several `faults` in turn, each at `rate` times its weight, which is 1 by default."""

    takes = ("discrete", "continuous")
    kind: Literal["mixture"] = "mixture"
    weights: tuple[Share, ...] | None = None

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        if self.weights is not None and len(self.weights) != len(self.faults):
            raise ValueError(
                f"there are {len(self.weights)} weights for {len(self.faults)} faults."
            )
        return self

    def add_to(self, recording: FaultyRecording, rate: float, seed: int) -> FaultyRecording:
        weights = self.weights or [1] * len(self.faults)
        # A seed each, or two faults of one kind would fall on the same rows.
        seeds = random_stream(seed, "noise", self.kind).integers(MAX_SEED, size=len(weights))
        for fault, weight, own_seed in zip(self.faults, weights, seeds.tolist(), strict=True):
            noise = fault if isinstance(fault, Kind) else fault.build()
            recording = add_noise(recording, noise, rate * weight, own_seed)
        return recording


class OneOf(Several, EpisodeKind):
    """The touched episodes are dealt evenly to `faults`, so that each has exactly one."""

    takes = ("continuous",)
    kind: Literal["one_of"] = "one_of"

    @model_validator(mode="after")
    def _check_faults(self) -> Self:
        for fault in self.faults:
            name = fault.kind
            if not isinstance(fault, EpisodeKind):
                raise ValueError(
                    f"one_of takes the built-in kinds that touch single episodes of continuous "
                    f"actions, and {name} is not one. Add it with a mixture."
                )
            if fault.consecutive:
                raise ValueError(f"one_of picks the episodes: set consecutive on it, not {name}.")
        return self

    def add_in(
        self, recording: FaultyRecording, episodes: np.ndarray, channels: Channels, seed: int
    ) -> FaultyRecording:
        stream, count = random_stream(seed, "noise", self.kind, "dealing"), len(self.faults)
        # In a random order, so that any fault may get one of the episodes that are left over.
        dealt = stream.permutation(count)[stream.permutation(len(episodes)) % count]
        for number, fault in enumerate(self.faults):
            assert isinstance(fault, EpisodeKind)
            if fault.needs_order:
                check_sequential(recording.demonstrations, fault.kind)
            own_seed = int(stream.integers(MAX_SEED))
            recording = fault.add_in(recording, episodes[dealt == number], channels, own_seed)
        return recording
