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
from usn.audit.continuous.trace import Bar, Fix, Scan, Trace

DETECTORS = (calibration, swapped, lag, stuck, unreached, scattered)
MOST_FIXES = 60


@dataclass(frozen=True, eq=False)
class Finding:
    """A fix to `trace`, which has the earlier ones. A `strength` of 1 just clears the bar."""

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
    evidence = []
    bars: dict[str, Bar] = {}
    for trace in traces:
        scans = list(_scans(trace))
        evidence.append({scan.name: scan.evidence for scan in scans})
        bars |= {scan.name: scan.bar for scan in scans}
        advance()
    heights = _heights(bars, evidence, is_sound)
    strengths = np.array([max((own[n] / heights[n]).max() for n in own) for own in evidence])
    findings: list[Finding] = []
    for trace, strength in zip(traces, strengths, strict=True):
        findings += _explain(trace, heights) if strength >= 1 else []
        advance()
    return findings, strengths


def _scans(trace: Trace) -> Iterator[Scan]:
    return (scan for detector in DETECTORS for scan in detector.scan(trace))


def _heights(
    bars: dict[str, Bar], evidence: Sequence[dict[str, np.ndarray]], is_sound: np.ndarray
) -> dict[str, np.ndarray]:
    by_name = defaultdict(list)
    for own, sound in zip(evidence, is_sound, strict=True):
        for name, values in own.items():
            counts = sound if len(values) == len(sound) else sound.all()
            by_name[name].append(np.where(counts, values.clip(min=0), np.nan))
    heights = {}
    for name, bar in bars.items():
        # The row of zeros answers for a test that no sound episode had.
        rows = [*by_name[name], np.zeros(len(by_name[name][0]))]
        usual = np.nanquantile(rows, bar.quantile, axis=0)
        heights[name] = bar.least + np.minimum(bar.multiple * usual, bar.most)
    return heights


def _explain(trace: Trace, heights: dict[str, np.ndarray]) -> Iterator[Finding]:
    settled: set[tuple[str, int]] = set()
    for _ in range(MOST_FIXES):
        rivals = [
            (scan, entry)
            for scan in _scans(trace)
            for entry in np.flatnonzero(scan.evidence >= heights[scan.name]).tolist()
            if (scan.name, entry) not in settled
        ]
        for scan, entry in sorted(rivals, key=lambda rival: -rival[0].nats[rival[1]]):
            fix = scan.fix(entry)
            helps = _helps(trace, fix)
            # A second fix of the same kind to a whole episode would only chase the model's errors.
            if fix.span is None or not helps:
                settled.add((scan.name, entry))
            if helps:
                break
        else:
            return
        strength = float(scan.evidence[entry] / heights[scan.name][entry])
        yield (finding := Finding(trace, fix, strength))
        trace = finding.afterwards()


def _helps(trace: Trace, fix: Fix) -> bool:
    """Whether it brings the actions closer, counting the rows of wide spread in full."""
    change = replace(trace, actions=fix.actions).errors - trace.errors
    return bool(change[trace.weights > 0].sum() < 0)
