"""Labels that stand some rows away from the transitions that they describe."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from usn.audit.alignment import Alignment
from usn.audit.evidence import Evidence
from usn.audit.examples import NO_LABEL
from usn.audit.faults import Fault, count_of
from usn.audit.outcome import Outcome
from usn.audit.timeline import Timeline

LONGEST_LAG = 12
LAGS = np.arange(-LONGEST_LAG, LONGEST_LAG + 1)
# In nats, beyond a usual row's cost. Without it, a lag could push hard rows off an episode's end.
LOST_LABEL_COST = 0.3
# If this share of the episodes is in step anywhere, the others cannot blame the actuator.
IN_STEP = 0.1
MOST_BELIEFS = 4_000_000  # For each episode, action and lag that are followed at once.
NEARLY_ALL = 0.9
CLEAR_GAIN = 1.0  # In nats.


def log_likelihoods(evidence: Evidence, labels: np.ndarray, timeline: Timeline) -> np.ndarray:
    """(N, len(LAGS)): how well each transition fits the label that stands so many rows later."""
    moved = np.column_stack(
        [timeline.later(labels.astype(np.int16), by, NO_LABEL) for by in LAGS.tolist()]
    )
    at_once = max(1, MOST_BELIEFS // (len(timeline.lockstep[0]) * len(evidence.shares)))
    groups = np.hsplit(moved, range(at_once, len(LAGS), at_once))
    fits = np.hstack([evidence.log_likelihoods(group, timeline) for group in groups])
    fits[moved == NO_LABEL] = evidence.usual_log_likelihood - LOST_LABEL_COST
    return fits


def beyond_doubt(evidence: Evidence, found: Alignment) -> np.ndarray:
    """(N,) the lags of the episodes in which moving a label is, on average, a clear gain."""
    labels, runs = found.labels, found.timeline.runs
    rows = np.flatnonzero((labels != found.renamed) & (labels != NO_LABEL))
    before, after = (evidence.log_odds_against(own[rows], rows) for own in (found.renamed, labels))
    surplus = np.bincount(runs[rows], before - after - CLEAR_GAIN, minlength=runs[-1] + 1)
    return np.where(surplus[runs] > 0, found.lags, 0)


def shared_by_all(found: Alignment) -> int:
    """The lag that nearly every episode has throughout, or more. It is 0 if some are in step."""
    timeline = found.timeline
    # A lag shows only where the label changes.
    rows = np.flatnonzero(
        ~found.is_stuck & (found.labels != timeline.later(found.labels, -1, found.labels))
    )
    if not len(rows):
        return int(found.lags[0])
    lags = pd.Series(found.lags[rows])
    if (lags == (usual := lags.mode()[0])).mean() > NEARLY_ALL:
        return int(usual)
    by_run = lags.groupby(timeline.runs[rows])
    least = by_run.transform("min").quantile(IN_STEP, "lower")
    most = by_run.transform("max").quantile(1 - IN_STEP, "higher")
    return int(least if least > 0 else most if most < 0 else 0)


def describe(outcome: Outcome, found: Alignment) -> Iterator[Fault]:
    timeline, is_lagging = found.timeline, found.lags != 0
    is_moved = is_lagging & ((found.labels == NO_LABEL) | (outcome.suggested == found.labels))
    for run in np.unique(timeline.runs[is_lagging]).tolist():
        first = int(timeline.starts[run])
        inside = first + np.flatnonzero(is_lagging[first : timeline.stops[run]])
        span = int(inside[0]), int(inside[-1]) + 1
        if len(rows := outcome.claim(*span, among=is_moved)):
            lags = found.lags[rows]
            nearest, farthest = (int(lags[pick(np.abs(lags))]) for pick in (np.argmin, np.argmax))
            message = f"the labels are {_in_words(farthest)}"
            if nearest != farthest:
                message = f"the labels go from {_in_words(lags[0])} to {_in_words(lags[-1])}"
            if nearest != farthest and lags[0] == lags[-1]:
                message = f"the labels are up to {_in_words(farthest)}"
            message += f", which makes {len(rows):,} of them wrong"
            yield outcome.fault("lag", message, span, rows, size=farthest)


def describe_shift(
    recorded: np.ndarray, shifted: np.ndarray, rows_late: int, is_asked_for: bool
) -> Fault:
    """The fault of a whole column, whose fix gives the `shifted` labels."""
    rows = np.flatnonzero(shifted != recorded)
    message = f"every label is {_in_words(rows_late)}"
    message += ", as you said" if is_asked_for else " for its effect, which need not be an error"
    return Fault("lag", message, 1.0, size=rows_late, rows=rows, actions=shifted[rows])


def _in_words(lag: int) -> str:
    return f"{count_of(abs(lag), 'row')} {'late' if lag > 0 else 'early'}"
