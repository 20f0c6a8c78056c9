"""One episode as a detector sees it, and what a detector answers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

import numpy as np

# In nats. About what it takes to state a number to one part in twenty.
COST_OF_A_NUMBER = 3.0
# In rows, either way.
LONGEST_LAG = 16

PHYSICS = "a grasp, a contact, a load or a joint's limit would look the same"
PHYSICS_SHARE = 0.1  # Of the faults with that objection, the share that are real.
OUT_OF_RANGE = "the fix would leave the range that the other episodes use"
FRAGILE = "it hangs on which episodes the model learns from"

Span = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """A fault that an episode may have.

    Attributes:
        message: a clause that says what is wrong. Its place is put before it.
        span: its first step and the step after its last; None for the whole episode.
        channel: the action's channel; for a leak or a region, the state's column.
        size: as docs/auditing.md lists for each kind.
        fix: all of the episode's actions, without the fault; None if there is no fix.
        log_ratio: how much likelier the fix is than the actions, in nats, less the cost of its
            free numbers. It is infinite for a fact, which needs no test.
        objection: why the fix must not be applied unasked, if the detector knows a reason.
        is_of_file: every episode proposes its own part of one fault.
        parts: spans and their messages, if each is to be decided on alone.
    """

    kind: str
    message: str
    span: Span | None = None
    channel: int | None = None
    size: float | None = None
    fix: np.ndarray | None = None
    log_ratio: float = np.inf
    objection: str = ""
    is_of_file: bool = False
    parts: Sequence[tuple[Span, str]] = ()


class Evidence(ABC):
    """What an action model makes of n steps, none of which it was trained on.

    Attributes:
        actions: (n,) labels or (n, channels) values, as recorded, but with angles unwrapped.
        guess: likewise, the likeliest actions.
    """

    actions: np.ndarray
    guess: np.ndarray

    @abstractmethod
    def log_probabilities(self, actions: np.ndarray) -> np.ndarray:
        """Of each label or value, given the states, up to a constant; 0 where it cannot say."""

    @abstractmethod
    def filled(self, actions: np.ndarray, is_lost: np.ndarray) -> np.ndarray:
        """The actions, with a guess for each label or value that is lost."""

    @abstractmethod
    def without(self, cells: np.ndarray) -> Self:
        """With nothing to say of the labels or values that the mask marks."""

    @abstractmethod
    def objection(self, before: np.ndarray, hypothesis: Hypothesis) -> str:
        """Why the fix is not safe, or ""."""

    def matters(self, before: np.ndarray, fix: np.ndarray) -> bool:
        """Whether the difference is worth a report."""
        return bool((fix != before).any())

    def blame(self, before: np.ndarray, hypothesis: Hypothesis) -> float:
        """The log odds that it is the action which is wrong, and not a sensor."""
        return np.inf

    def suspicion(self, scores: np.ndarray) -> np.ndarray:
        """(n,) P(the action is wrong), given the best score of the hypotheses that change it."""
        return scores

    def as_stored(self, actions: np.ndarray) -> np.ndarray:
        """As the user's file would hold them."""
        return actions


E = TypeVar("E", bound=Evidence, covariant=True)


@dataclass(frozen=True, eq=False)
class Episode(Generic[E]):
    """n consecutive steps. A very long episode comes in pieces.

    Attributes:
        actions: (n,) labels or (n, channels) values, with the fixes that were found so far.
        observations: (n, ...) as recorded.
        names: of each label or channel, in quotes.
        times: (n,) in seconds, or None.
        period: the recording's usual time between two rows, or 0 if that is unknown.
        first_row: its place in the whole recording.
        has_start, has_end: false where a piece was cut.
    """

    actions: np.ndarray
    observations: np.ndarray
    evidence: E
    names: Sequence[str]
    times: np.ndarray | None = None
    period: float = 0
    first_row: int = 0
    has_start: bool = True
    has_end: bool = True

    def __len__(self) -> int:
        return len(self.actions)

    def propose(
        self, kind: str, message: str, fix: np.ndarray, free_numbers: float = 1, **more: Any
    ) -> Hypothesis:
        """The hypothesis that the true actions are `fix`.

        Args:
            free_numbers: how many numbers were fitted to this episode to make the fix.
            more: other attributes of the `Hypothesis`.
        """
        gains = self.evidence.log_probabilities(fix) - self.evidence.log_probabilities(self.actions)
        log_ratio = float(gains.sum()) - COST_OF_A_NUMBER * free_numbers
        return Hypothesis(kind, message, fix=fix, log_ratio=log_ratio, **more)
