"""Wrong labels that no fault of a span or an episode accounts for."""

from collections.abc import Iterator

from usn.audit.faults import Fault
from usn.audit.outcome import Outcome
from usn.audit.timeline import Timeline


def describe(outcome: Outcome, timeline: Timeline) -> Iterator[Fault]:
    """A fault for each stretch of neighbouring rows."""
    for start, stop in timeline.spans(outcome.is_unclaimed):
        rows = outcome.claim(start, stop)
        message = f"{len(rows):,} labels in a row look wrong"
        if len(rows) == 1:
            recorded, suggested = outcome.labels[start], outcome.suggested[start]
            message = f"{outcome.quoted(recorded)} looks like {outcome.quoted(suggested)}"
        yield outcome.fault("scattered", message, (start, stop), rows, size=len(rows))
