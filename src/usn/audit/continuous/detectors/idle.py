"""Waiting at an episode's start or end, which teaches a policy to stand still."""

from collections.abc import Iterator

import numpy as np

from usn.audit.continuous.recording import Recording
from usn.audit.faults import Fault, count_of

# As shares of the furthest that the episode gets: nothing has happened yet, and something has.
STILL_WITHIN, MOVED_FROM = 0.02, 0.06
SHORTEST_SECONDS, SHORTEST_ROWS = 1.0, 10
KEPT_ROWS = 2
PER_JITTER = 30


def find(recording: Recording) -> Iterator[Fault]:
    recorded, motion = recording.demonstrations, recording.motion
    shortest = max(SHORTEST_ROWS, SHORTEST_SECONDS * (recorded.fps or 0))
    state_scale, action_scale = _scale(motion.states), _scale(recording.actions)
    for start, stop in zip(
        recording.timeline.starts.tolist(), recording.timeline.stops.tolist(), strict=True
    ):
        if stop - start <= shortest:
            continue
        parts = [
            motion.states[motion.of_rows[start:stop]] / state_scale,
            recording.actions[start:stop] / action_scale,
        ]
        # A first reading may be left over from the episode before.
        at_start = 1 + min(_still_rows(part[1:]) for part in parts) - KEPT_ROWS
        at_end = min(_still_rows(part[::-1]) for part in parts) - KEPT_ROWS
        if at_start + at_end + 2 * KEPT_ROWS >= stop - start:
            continue
        ends = [
            ("start", at_start, (start, start + at_start)),
            ("end", at_end, (stop - at_end, stop)),
        ]
        for end, count, span in ends:
            if count >= shortest:
                yield Fault(
                    "idle",
                    f"nothing moves for {count_of(count, 'row')} at the {end}",
                    1,
                    span,
                    size=count,
                )


def _scale(values: np.ndarray) -> np.ndarray:
    """Each column's deviation, or far more for one that is only jitter."""
    rows = np.arange(0, len(values), 1 + len(values) // 20_000)
    jitter = np.median(
        np.abs(values[rows] - 2 * values[rows - 1] + values.take(rows - 2, 0, mode="clip")), axis=0
    )
    return np.maximum(values[rows].std(axis=0), PER_JITTER * jitter) + 1e-12


def _still_rows(values: np.ndarray) -> int:
    """How many of the first rows stay where the first is, but for jitter."""
    distances = np.linalg.norm(values - values[0], axis=1)
    if not distances.any():
        return len(values)
    moved = int(np.argmax(distances > MOVED_FROM * distances.max()))
    jitter = max(STILL_WITHIN * distances.max(), 1.5 * np.median(distances[: max(moved // 2, 1)]))
    return int(np.flatnonzero(distances[:moved] <= jitter)[-1]) + 1
