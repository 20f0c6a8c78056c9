"""Gaps in the clock, and metadata that the data contradicts. Neither has a fix."""

from collections.abc import Iterator

import numpy as np

from usn.audit.detectors.base import Detector
from usn.audit.episode import Episode, Hypothesis
from usn.audit.faults import Fault
from usn.audit.models.base import ActionModel

RATE_TOLERANCE = 0.05
# A slow loop makes many gaps close together, and they are one fault.
JOINED_WITHIN = 5


class Clock(Detector):
    def in_file(self, model: ActionModel) -> Iterator[Fault]:
        recorded, usual = model.sample.recorded, model.period
        yield from (Fault("metadata", clause) for clause in recorded.contradictions)
        has_steps = recorded.sequential and len(recorded) > recorded.n_episodes
        if recorded.timestamps is not None and has_steps and not usual:
            yield Fault("timing", "the timestamps do not advance")
        if usual and recorded.fps and abs(usual * recorded.fps - 1) > RATE_TOLERANCE:
            claim, rate = f"the rate is given as {recorded.fps:g} rows a second", 1 / usual
            yield Fault("metadata", f"{claim}, and the timestamps show {rate:.3g}", size=rate)

    def find(self, episode: Episode) -> Iterator[Hypothesis]:
        if episode.times is None or not (usual := episode.period):
            return
        steps = np.nan_to_num(np.diff(episode.times), posinf=0)
        rows = np.flatnonzero((steps <= 0) | (np.rint(steps / usual) > 1))
        cuts = 1 + np.flatnonzero(np.diff(rows) > JOINED_WITHIN)
        for own in np.split(rows, cuts) if len(rows) else []:
            worst = float(steps[own][np.abs(steps[own] - usual).argmax()])
            what = f"skips {worst:.3g} s" if worst > 0 else "is missing, stands still or runs back"
            more = f", the worst of {len(own)} such steps" if len(own) > 1 else ""
            message = f"the clock {what} where a step takes {usual:.3g} s{more}"
            yield Hypothesis("timing", message, (int(own[0]), int(own[-1]) + 1), size=worst)
