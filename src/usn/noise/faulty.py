"""A recording with faults, and the truth beside it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from usn.config.noise import FaultSettings, changes_recording
from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.noise.kinds import LabelNoise, Noise
from usn.spaces.comparing import rows_that_differ


@dataclass(frozen=True, eq=False)
class FaultyRecording:
    """M rows as a faulty logger wrote them.

    Attributes:
        demonstrations: all that a user would have.
        true_actions: (M,) or (M, channels), the action that was taken at each of its rows.
        rows: (M,) the row of the clean recording that has each row's observation.
        kinds: for each of its episodes, the kinds that changed it, in order; () if none did.
        is_added: (M,) the rows that the clean recording lacks, such as idle ones.
    """

    demonstrations: Demonstrations
    true_actions: np.ndarray
    rows: np.ndarray
    kinds: tuple[tuple[str, ...], ...] = ()
    is_added: np.ndarray = field(default_factory=lambda: np.empty(0, bool))

    def __post_init__(self) -> None:
        if not self.kinds:
            vars(self)["kinds"] = ((),) * self.demonstrations.n_episodes
        if not len(self.is_added):
            vars(self)["is_added"] = np.zeros(len(self.rows), bool)

    @classmethod
    def of_clean(cls, clean: Demonstrations) -> Self:
        return cls(clean, clean.actions, np.arange(len(clean)))

    @property
    def is_wrong(self) -> np.ndarray:
        """(M,) where the label is not the true action, in any channel."""
        return rows_that_differ(self.demonstrations.actions, self.true_actions)

    def after(
        self,
        kind: str,
        noisy: Demonstrations,
        rows: np.ndarray | None = None,
        is_added: np.ndarray | None = None,
    ) -> Self:
        """With one more fault, which made `noisy` from these `rows`. An added row is right."""
        before = self.demonstrations
        # Gaps in the numbering would give the dropped rows away.
        noisy = replace(noisy, source_rows=before.source_rows if rows is None else None)
        rows = np.arange(len(before)) if rows is None else rows
        is_added = np.zeros(len(rows), bool) if is_added is None else is_added
        true_actions = self.true_actions[rows]
        true_actions[is_added] = noisy.actions[is_added]

        sources = before.episodes[rows]
        is_hit = (
            np.bincount(noisy.episodes) != np.bincount(before.episodes)[sources[noisy.first_rows]]
        )
        is_hit[noisy.episodes[is_added | rows_that_differ(noisy.actions, before.actions[rows])]] = (
            True
        )
        kinds = []
        for first, last, hit in zip(
            sources[noisy.first_rows], sources[noisy.last_rows], is_hit.tolist(), strict=True
        ):
            earlier = [name for names in self.kinds[first : last + 1] for name in names]
            kinds.append(tuple(dict.fromkeys(earlier + [kind] * hit)))
        return type(self)(
            noisy, true_actions, self.rows[rows], tuple(kinds), self.is_added[rows] | is_added
        )


class TrackedNoise(ABC):
    """A built-in noise that keeps account of the truth itself."""

    @abstractmethod
    def add_to(self, recording: FaultyRecording, rate: float, seed: int) -> FaultyRecording: ...

    def __call__(self, demonstrations: Demonstrations, rate: float, seed: int) -> Demonstrations:
        return apply_noise(demonstrations, self, rate, seed).demonstrations


def apply_noise(clean: Demonstrations, noise: Noise, rate: float, seed: int) -> FaultyRecording:
    return add_noise(FaultyRecording.of_clean(clean), noise, rate, seed)


def add_noise(recording: FaultyRecording, noise: Noise, rate: float, seed: int) -> FaultyRecording:
    """Rate 0 is clean under every kind."""
    if rate and isinstance(noise, TrackedNoise):
        return noise.add_to(recording, rate, seed)
    before = recording.demonstrations
    # A copy, so that a noise which writes into its labels cannot change the truth; and numbered,
    # to learn which rows it keeps.
    given = replace(before, actions=before.actions.copy(), source_rows=np.arange(len(before)))
    noisy = _checked(noise(given, rate, seed), given, noise) if rate else given
    is_built_in = isinstance(noise, FaultSettings | LabelNoise)
    kind = getattr(noise, "kind") if is_built_in else type(noise).__name__  # noqa: B009
    return recording.after(kind, noisy, None if len(noisy) == len(given) else noisy.source_rows)


def _checked(noisy: object, given: Demonstrations, noise: Noise) -> Demonstrations:
    name = type(noise).__name__
    if not isinstance(noisy, Demonstrations):
        raise UsnError(
            f"{name} must return Demonstrations; got {type(noisy).__name__}. "
            "Use dataclasses.replace(demonstrations, actions=labels)."
        )
    if changes_recording(noise):
        return noisy
    is_same = noisy.observations is given.observations
    if not (is_same or np.array_equal(noisy.observations, given.observations)):
        raise UsnError(f"{name} changed the observations, and may change only the labels.")
    if noisy.is_continuous != given.is_continuous:
        raise UsnError(f"{name} must keep the actions' shape, {given.actions.shape}, and type.")
    return replace(given, actions=noisy.actions)
