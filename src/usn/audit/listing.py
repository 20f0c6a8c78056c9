"""From an opinion of each row to the faults that account for it."""

from collections.abc import Iterator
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
    # Where the audit repairs, a trusted row is part of whatever fault its step has.
    if not repairs or opinion.explanation is None:
        asked += _by_trusted_rows(subject, outcome, trusted)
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


def _by_trusted_rows(subject: Subject, outcome: Outcome, trusted: np.ndarray) -> Iterator[Fault]:
    is_trusted = np.isin(np.arange(len(outcome.labels)), trusted)
    for start, stop in subject.timeline.spans(is_trusted & outcome.is_unclaimed):
        message = f"trusted rows correct {stop - start:,} labels"
        if stop == start + 1:
            message = f"a trusted row says {outcome.quoted(outcome.suggested[start])}"
        rows = outcome.claim(start, stop)
        yield outcome.fault("scattered", message, (start, stop), rows, size=len(rows))
