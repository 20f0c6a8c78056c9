"""Where rival explanations of an episode are weighed.

Real robots never fit a model exactly, so each test's evidence is held against a bar that this
recording's own episodes set. Of the tests that clear theirs, the one that removes most misfit wins.
Its fix is made, and the episode is tested again.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from usn.audit.continuous.detectors import calibration, lag, scattered, stuck, swapped, unreached
from usn.audit.continuous.trace import Fix, Scan, Trace

DETECTORS = (calibration, swapped, lag, stuck, unreached, scattered)
USUAL_QUANTILE = 0.85
MOST_FIXES = 60


@dataclass(frozen=True, eq=False)
class Finding:
    """A fix to `trace`, which has the earlier fixes in it. A `strength` of 1 just clears the bar."""

    trace: Trace
    fix: Fix
    strength: float

    @property
    def is_applied(self) -> bool:
        return self.strength >= self.fix.applied_from

    def afterwards(self) -> Trace:
        """The trace with the fix, or else with the values in question set aside."""
        if self.is_applied:
            return replace(self.trace, actions=self.fix.actions)
        is_settled = self.fix.actions == self.trace.actions
        return replace(self.trace, weights=self.trace.weights * is_settled)


def weigh(
    traces: Sequence[Trace], is_sound: np.ndarray, advance: Callable[[], None]
) -> tuple[list[Finding], np.ndarray]:
    """The findings, and each trace's greatest strength. `is_sound` is (traces, C)."""
    evidence, bars = [], {}
    for trace in traces:
        scans = list(_scans(trace))
        evidence.append({scan.name: scan.evidence for scan in scans})
        bars |= {scan.name: scan.bar for scan in scans}
        advance()
    usual = _usual_evidence(evidence, is_sound)
    heights = {
        name: bar.least + np.minimum(bar.multiple * usual[name], bar.most)
        for name, bar in bars.items()
    }
    strengths = np.array([max((own[n] / heights[n]).max() for n in own) for own in evidence])
    findings: list[Finding] = []
    for trace, strength in zip(traces, strengths, strict=True):
        findings += _explain(trace, heights) if strength >= 1 else []
        advance()
    return findings, strengths


def _scans(trace: Trace) -> Iterator[Scan]:
    return (scan for detector in DETECTORS for scan in detector.scan(trace))


def _usual_evidence(
    evidence: Sequence[dict[str, np.ndarray]], is_sound: np.ndarray
) -> dict[str, np.ndarray]:
    by_name = defaultdict(list)
    for own, sound in zip(evidence, is_sound, strict=True):
        for name, values in own.items():
            counts = sound if len(values) == len(sound) else sound.all()
            by_name[name].append(np.where(counts, values.clip(min=0), np.nan))
    # The row of zeros answers for a test that no sound episode had.
    return {
        name: np.nanquantile([*rows, np.zeros(len(rows[0]))], USUAL_QUANTILE, axis=0)
        for name, rows in by_name.items()
    }


def _explain(trace: Trace, heights: dict[str, np.ndarray]) -> Iterator[Finding]:
    for _ in range(MOST_FIXES):
        rivals = [
            (scan.nats[entry], scan.evidence[entry] / heights[scan.name][entry], scan, int(entry))
            for scan in _scans(trace)
            for entry in np.flatnonzero(scan.evidence >= heights[scan.name])
        ]
        if not rivals:
            return
        _, strength, scan, entry = max(rivals, key=lambda rival: rival[0])
        fix = scan.fix(entry)
        yield (finding := Finding(trace, fix, float(strength)))
        if np.array_equal(fix.actions, trace.actions):
            return
        trace = finding.afterwards()
