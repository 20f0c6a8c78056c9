"""A recording with faults, and the truth beside it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import numpy as np

if TYPE_CHECKING:
    from usn.data.value import Demonstrations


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

    demonstrations: "Demonstrations"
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
    def of_clean(cls, clean: "Demonstrations") -> Self:
        return cls(clean, clean.actions, np.arange(len(clean)))

    @property
    def is_wrong(self) -> np.ndarray:
        """(M,) where the label is not the true action, in any channel."""
        from usn.spaces.comparing import rows_that_differ

        return rows_that_differ(self.demonstrations.actions, self.true_actions)

    def through(self, kind: str, corrupt: Callable[["Demonstrations"], "Demonstrations"]) -> Self:
        """With one more fault, which `corrupt` makes. It may drop rows, but not add any."""
        before = self.demonstrations
        # A copy, so that a noise which writes into its labels cannot change the truth; and
        # numbered, to learn which rows it keeps.
        given = replace(before, actions=before.actions.copy(), source_rows=np.arange(len(before)))
        noisy = corrupt(given)
        return self.after(kind, noisy, None if len(noisy) == len(given) else noisy.source_rows)

    def after(
        self,
        kind: str,
        noisy: "Demonstrations",
        rows: np.ndarray | None = None,
        is_added: np.ndarray | None = None,
        touched: Iterable[int] = (),
    ) -> Self:
        """With one more fault, which made `noisy` from these `rows`. An added row is right.

        The `touched` episodes have the fault even if no number in them has changed.
        """
        from usn.spaces.comparing import rows_that_differ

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
        differs = is_added | rows_that_differ(noisy.actions, before.actions[rows])
        if noisy.is_continuous and noisy.observation_shape == before.observation_shape:
            differs |= rows_that_differ(noisy.observations, before.observations[rows])
        is_hit[noisy.episodes[differs]] = True
        is_hit[list(touched)] = True
        kinds = []
        for first, last, hit in zip(
            sources[noisy.first_rows], sources[noisy.last_rows], is_hit.tolist(), strict=True
        ):
            earlier = [name for names in self.kinds[first : last + 1] for name in names]
            kinds.append(tuple(dict.fromkeys(earlier + [kind] * hit)))
        return type(self)(
            noisy, true_actions, self.rows[rows], tuple(kinds), self.is_added[rows] | is_added
        )
