"""Gaps in the clock or in the states, and metadata that the data contradicts. None has a fix."""

from collections.abc import Iterator

import numpy as np

from usn.audit.continuous.motion import GAP_FROM, usual_step
from usn.audit.continuous.recording import Recording
from usn.audit.faults import Fault
from usn.data.value import Demonstrations

RATE_TOLERANCE = 0.05
# A slow loop makes many gaps close together, and they are one fault.
JOINED_WITHIN = 5


def metadata(recorded: Demonstrations) -> Iterator[Fault]:
    yield from (Fault("metadata", clause, 1) for clause in recorded.contradictions)
    usual = usual_step(recorded)
    if recorded.timestamps is not None and len(recorded) > recorded.n_episodes and not usual:
        yield Fault("timing", "the timestamps do not advance", 1)
    if usual and recorded.fps and abs(usual * recorded.fps - 1) > RATE_TOLERANCE:
        claim = f"the rate is given as {recorded.fps:g} rows a second"
        message = f"{claim}, and the timestamps show {1 / usual:.3g}"
        yield Fault("metadata", message, 1, size=1 / usual)


def gaps(recorded: Demonstrations) -> Iterator[Fault]:
    if recorded.timestamps is None or not (usual := usual_step(recorded)):
        return
    steps, episodes = np.nan_to_num(np.diff(recorded.timestamps), posinf=0), recorded.episodes
    rows = np.flatnonzero((np.diff(episodes) == 0) & ~((steps > 0) & (steps <= GAP_FROM * usual)))
    is_apart = (np.diff(rows) > JOINED_WITHIN) | (np.diff(episodes[rows]) > 0)
    for own in np.split(rows, 1 + np.flatnonzero(is_apart)) if len(rows) else []:
        worst = float(steps[own][np.abs(steps[own] - usual).argmax()])
        what = f"skips {worst:.3g} s" if worst > 0 else "is missing, stands still or runs back"
        more = f", the worst of {len(own)} such steps" if len(own) > 1 else ""
        message = f"the clock {what} where a step takes {usual:.3g} s{more}"
        score = 1 - usual / worst if worst > 0 else 1
        yield Fault("timing", message, score, (int(own[0]), int(own[-1]) + 1), size=worst)


def resets(recording: Recording) -> Iterator[Fault]:
    for row in recording.motion.resets.tolist():
        yield Fault(
            "reset", "the state jumps after this step, as at an unmarked reset", 1, (row, row + 1)
        )
