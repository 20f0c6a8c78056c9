"""Labels that are wrong one row at a time, whatever the state."""

from dataclasses import replace
from math import isclose
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, model_validator

from usn.config.base import Share
from usn.errors import UsnError
from usn.noise.base import Kind, LiveNoise
from usn.noise.episodes import ChannelKind, Target
from usn.noise.faulty import FaultyRecording
from usn.noise.fields import Continuous, Listed, SomeShare
from usn.noise.row_by_row import LabelNoise, Recorded
from usn.runtime.seeds import random_stream

if TYPE_CHECKING:
    from usn.data.value import Demonstrations


class Symmetric(LabelNoise):
    """A label moves to any other action."""

    kind: Literal["symmetric"] = "symmetric"

    def mistakes(self, recording: Recorded, seed: int) -> LiveNoise:
        size = recording.n_actions
        return lambda _, actions, __, stream: (
            (actions + stream.integers(1, size, len(actions))) % size
        )


class Pairflip(LabelNoise):
    """A label moves to the next action."""

    kind: Literal["pairflip"] = "pairflip"

    def mistakes(self, recording: Recorded, seed: int) -> LiveNoise:
        return lambda _, actions, *__: (actions + 1) % recording.n_actions


class Delay(LabelNoise):
    """A label stays as it was a step ago, so labels lag behind changes of action."""

    kind: Literal["delay"] = "delay"

    def mistakes(self, recording: Recorded, seed: int) -> LiveNoise:
        return lambda _, actions, last, __: np.where(last < 0, actions, last)

    def with_mistakes(
        self,
        recording: Recorded,
        true: np.ndarray,
        flips: np.ndarray,
        seed: int,
        stream: np.random.Generator,
    ) -> np.ndarray:
        """Each stale row gets the action of the last row of its episode that was not stale."""
        if (ids := recording.episodes) is not None:
            flips = flips & np.concatenate([[False], ids[1:] == ids[:-1]])
        return true[np.maximum.accumulate(np.where(flips, 0, np.arange(len(true))))]


class Scattered(ChannelKind):
    """With discrete actions, the audit's name for symmetric noise.

    With continuous ones, a `share` of a touched episode's rows gets a value from anywhere in the
    channel's recorded range that is at least `size` standard deviations from the true one.
    """

    takes = ("discrete", "continuous")
    kind: Literal["scattered"] = "scattered"
    share: Continuous[SomeShare] = 0.1
    size: Continuous[NonNegativeFloat] = 0.5

    def add_to(self, recording: FaultyRecording, rate: float, seed: int) -> FaultyRecording:
        if recording.demonstrations.is_continuous:
            return super().add_to(recording, rate, seed)
        return Symmetric().add_to(recording, rate, seed)

    def live(self, recording: Recorded, rate: float, seed: int) -> LiveNoise:
        return Symmetric().live(recording, rate, seed)

    def rewrite(self, target: Target) -> np.ndarray:
        actions, stream = target.actions.copy(), target.places
        rows = stream.permutation(len(actions))[: max(1, round(self.share * len(actions)))]
        low, high = target.channels.low[target.chosen], target.channels.high[target.chosen]
        true, margin = actions[rows], self.size * target.spread
        # Evenly over the room below and above the true value; with no room, the further bound.
        below, above = np.maximum(true - margin - low, 0), np.maximum(high - true - margin, 0)
        place = stream.random(true.shape) * (below + above)
        wrong = np.where(place < below, low + place, high - (place - below))
        further = np.where(true - low > high - true, low, high)
        actions[rows] = np.where(below + above > 0, wrong, further)
        return actions


class Confusion(Kind):
    """With chance `rate`, a label is drawn from its action's row of `matrix`."""

    kind: Literal["confusion"] = "confusion"
    matrix: Annotated[tuple[tuple[Share, ...], ...], Listed, Field(min_length=2)]

    @model_validator(mode="after")
    def _check_matrix(self) -> Self:
        for action, row in enumerate(self.matrix):
            if len(row) != len(self.matrix):
                raise ValueError(
                    f"matrix must be square: it has {len(self.matrix)} rows, "
                    f"and row {action} has {len(row)} values."
                )
            if not isclose(sum(row), 1, abs_tol=0.011):  # Such as three times 0.33.
                raise ValueError(
                    f"row {action} of matrix sums to {sum(row):g}. A row holds the probability of "
                    "each label given one true action, so it must sum to 1."
                )
        return self

    def corrupt(self, demonstrations: "Demonstrations", rate: float, seed: int) -> "Demonstrations":
        actions, size = demonstrations.actions, len(self.matrix)
        if size != demonstrations.n_actions:
            raise UsnError(
                f"the confusion matrix is {size} by {size}, "
                f"but the recording has {demonstrations.n_actions} actions."
            )
        stream = random_stream(seed, "noise", self.kind)
        is_drawn, labels = stream.random(len(actions)) < rate, actions.astype(np.int64)
        for action, row in enumerate(np.array(self.matrix)):
            own = actions == action
            labels[own] = stream.choice(size, own.sum(), p=row / row.sum())
        return replace(demonstrations, actions=np.where(is_drawn, labels, actions))
