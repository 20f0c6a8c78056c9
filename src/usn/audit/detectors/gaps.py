"""Rows whose next state is not the one that they led to. Their actions are right."""

from collections.abc import Iterator

import numpy as np

from usn.audit.detectors.base import Detector, Labels, Values
from usn.audit.episode import Hypothesis
from usn.audit.faults import count_of

JUMPS = "the state jumps as it does between episodes, so a new one starts at the next row"


class Gaps(Detector):
    def in_labels(self, episode: Labels) -> Iterator[Hypothesis]:
        yield from self.in_channels(episode)
        for row in np.flatnonzero(dropped := episode.evidence.dropped).tolist():
            message = (
                f"the state moves about {dropped[row] + 1} times as far as in one step, so the "
                f"recording seems to lack {count_of(dropped[row], 'row')} here"
            )
            yield Hypothesis("dropped_rows", message, (row, row + 1), size=int(dropped[row]))

    def in_channels(self, episode: Labels | Values) -> Iterator[Hypothesis]:
        for row in np.flatnonzero(episode.evidence.is_reset).tolist():
            yield Hypothesis("reset", JUMPS, (row, row + 1))
