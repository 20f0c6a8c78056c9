"""Waiting at an episode's start or end, which teaches a policy to stand still."""

from collections.abc import Iterator

import numpy as np

from usn.audit.detectors.base import Detector, Values
from usn.audit.episode import Hypothesis
from usn.audit.faults import count_of

# As a share of the furthest that the episode gets: nothing has happened yet.
STILL_WITHIN = 0.02
SHORTEST_ROWS, KEPT_ROWS = 10, 2


class Idle(Detector):
    def in_channels(self, episode: Values) -> Iterator[Hypothesis]:
        evidence, length = episode.evidence, len(episode)
        shortest = max(SHORTEST_ROWS, round(1 / episode.period) if episode.period else 0)
        if length <= shortest:
            return
        values = np.hstack([evidence.states, evidence.actions]) / evidence.channels.stillness
        parts = np.hsplit(values, [evidence.states.shape[1]])
        # A first reading may be left over from the episode before.
        at_start = 1 + min(_still_rows(part[1:]) for part in parts) - KEPT_ROWS
        at_end = min(_still_rows(part[::-1]) for part in parts) - KEPT_ROWS
        if at_start + at_end + 2 * KEPT_ROWS >= length:
            return
        for end, is_there, count, span in [
            ("start", episode.has_start, at_start, (0, at_start)),
            ("end", episode.has_end, at_end, (length - at_end, length)),
        ]:
            if is_there and count >= shortest:
                message = f"nothing moves for {count_of(count, 'row')} at the {end}"
                yield Hypothesis("idle", message, span, size=count)


def _still_rows(values: np.ndarray) -> int:
    """How many of the first rows stay where the first is, but for jitter."""
    distances = np.linalg.norm(values - values[0], axis=1)
    if not distances.any():
        return len(values)
    still = STILL_WITHIN * distances.max()
    moved = int(np.argmax(distances > 3 * still))
    jitter = max(still, 1.5 * np.median(distances[: max(moved // 2, 1)]))
    return int(np.flatnonzero(distances[:moved] <= jitter)[-1]) + 1
