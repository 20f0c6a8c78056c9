"""From an opinion of each row to the faults that account for it."""

from dataclasses import replace

import numpy as np

from usn.audit.detectors import dropped_rows, lag, region, reset, scattered, stuck, swapped
from usn.audit.faults import Fault
from usn.audit.opinion import Opinion
from usn.audit.outcome import Outcome
from usn.audit.subject import Subject


def list_faults(
    subject: Subject, opinion: Opinion, outcome: Outcome, trusted: np.ndarray, repairs: bool
) -> list[Fault]:
    """Each changed row goes to the first fault that accounts for it."""
    asked: list[Fault] = []
    found: list[Fault] = []
    seen = list(subject.leaks)
    recorded, labels = subject.demonstrations.actions, outcome.labels
    if subject.timing.shift:
        asked.append(lag.describe_shift(recorded, labels, subject.timing.shift, is_asked_for=True))
    for row in trusted.tolist():
        if len(rows := outcome.claim(row, row + 1)):
            message = f"a trusted row says {outcome.quoted(outcome.suggested[row])}"
            asked.append(outcome.fault("scattered", message, (row, row + 1), rows, size=1))
    if opinion.shared_lag:
        shifted = subject.timeline.later(labels, opinion.shared_lag, labels)
        seen.append(lag.describe_shift(labels, shifted, opinion.shared_lag, is_asked_for=False))
    if (explanation := opinion.explanation) is not None:
        alignment, gaps = explanation.alignment, explanation.gaps
        # Under a latency, each row was judged by a later transition.
        dropped, is_reset, surprises = (
            np.roll(values, subject.timing.latency)
            for values in (gaps.dropped, gaps.is_reset, gaps.surprises)
        )
        seen += dropped_rows.describe(dropped, surprises)
        seen += reset.describe(is_reset, surprises)
        found += stuck.describe(outcome, alignment)
        if opinion.wrong_region:
            names = subject.demonstrations.observation_space.feature_names
            found += region.describe(outcome, opinion.wrong_region, names)
        found += swapped.describe(outcome, alignment)
        found += lag.describe(outcome, alignment)
        found += scattered.describe(outcome, subject.timeline)
    applied = [replace(fault, is_applied=True) for fault in asked + found * repairs]
    faults = applied + seen + found * (not repairs)
    return sorted(faults, key=lambda fault: fault.span or (-1, -1))
