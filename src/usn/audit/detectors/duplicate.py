"""Episodes that repeat an earlier one, to the last digit."""

from collections.abc import Iterator
from hashlib import blake2b

import numpy as np

from usn.audit.detectors.base import Screen
from usn.audit.faults import Fault
from usn.audit.models.copies import FEWEST_CHANGES
from usn.audit.screening import Screening
from usn.repair.episodes import EpisodeIds
from usn.repair.kinds import DUPLICATE


class Duplicate(Screen):
    def before_fitting(self, screening: Screening) -> Iterator[Fault]:
        recorded, first_with = screening.recorded, dict[bytes, int]()
        if recorded.observations.dtype.kind != "f" or not recorded.sequential:
            return
        names = EpisodeIds(recorded)
        for episode in np.flatnonzero(recorded.lengths >= FEWEST_CHANGES).tolist():
            span = screening.span_of(episode)
            states, actions = recorded.observations[slice(*span)], recorded.actions[slice(*span)]
            digest = blake2b(states.tobytes() + actions.tobytes()).digest()
            # On a grid, two attempts may well take the same path.
            is_on_a_grid = not (recorded.is_continuous or (states % 1).any())
            if (first := first_with.setdefault(digest, episode)) != episode and not is_on_a_grid:
                yield Fault(
                    DUPLICATE,
                    f"it is a copy of episode {names.name(first)}",
                    span=span,
                    size=first,
                    objection="it may be repeated on purpose",
                    damage=len(states),
                )
