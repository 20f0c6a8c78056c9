"""What a noise is: a built-in kind, or the user's own class."""

from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, Protocol, Self

import numpy as np
from pydantic import model_validator

from usn.config.base import Settings
from usn.noise.faulty import FaultyRecording
from usn.noise.fields import Length

if TYPE_CHECKING:
    from usn.data.value import Demonstrations

# For one step of N episodes: (observations, actions, the last labels or -1, a stream) to labels.
LiveNoise = Callable[[np.ndarray, np.ndarray, np.ndarray, np.random.Generator], np.ndarray]


class OwnNoise(Protocol):
    def __call__(
        self, demonstrations: "Demonstrations", rate: float, seed: int
    ) -> "Demonstrations":
        """The demonstrations with some labels made wrong. The given ones are the truth."""


class Kind(Settings):
    """A built-in kind: its keys, and what it does. Unless it says so, it changes only labels.

    A subclass names itself in `kind`, and defines `corrupt`. One that touches single episodes of
    continuous actions starts from a class in `usn.noise.episodes`.

    Attributes:
        takes: the sorts of actions that it works on.
        needs_order: it refuses a recording whose rows are unrelated samples.
        leaves_gaps: a row may then be followed by one that is not its successor.
        adds_columns: it widens the observations.
    """

    takes: ClassVar[tuple[str, ...]] = ("discrete",)
    needs_order: ClassVar[bool] = False
    leaves_gaps: ClassVar[bool] = False
    adds_columns: ClassVar[bool] = False
    kind: str

    @property
    def spoils_labels(self) -> bool:
        """Otherwise it is a fault of the states or the files, which no study's learner sees."""
        return True

    @property
    def leaves_blanks(self) -> bool:
        return False

    def corrupt(self, demonstrations: "Demonstrations", rate: float, seed: int) -> "Demonstrations":
        """The demonstrations as a logger with this fault would have written them."""
        raise NotImplementedError

    def add_to(self, recording: FaultyRecording, rate: float, seed: int) -> FaultyRecording:
        return recording.through(self.kind, lambda given: self.corrupt(given, rate, seed))


class SpanKind(Kind):
    """Spans of `shortest` to `longest` rows.

    With discrete actions they hold a share `rate` of the rows. With continuous ones, each touched
    episode has one.
    """

    shortest: Length = 20
    longest: Length = 100

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if self.shortest > self.longest:
            raise ValueError(f"shortest is {self.shortest}, more than longest, {self.longest}.")
        return self


Noise = Kind | OwnNoise
