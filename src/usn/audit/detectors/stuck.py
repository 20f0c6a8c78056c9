"""Spans in which the label stays the same, whatever was done: a stuck key, or lost input."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from usn.audit.alignment import Alignment
from usn.audit.evidence import Evidence
from usn.audit.examples import NO_LABEL, commonest
from usn.audit.faults import Fault, count_of
from usn.audit.outcome import Outcome

# A label that sticks is a common one, if only because it sticks.
MOST_LABELS = 16
FLAT_DENIAL = 4.0  # In nats.
OFTEN = 0.035  # Of all rows, flatly denied.
FEWEST_DENIALS, FLAT_SHARE = 2, 0.3


def log_likelihoods(evidence: Evidence, labels: np.ndarray) -> np.ndarray:
    """(N, stuck labels): how well each row's label fits a logger that is stuck on that one."""
    fits = np.log(evidence.confusion[commonest(labels, MOST_LABELS)].T + 1e-12)[labels]
    fits[labels == NO_LABEL] = evidence.usual_log_likelihood
    return fits


def beyond_doubt(evidence: Evidence, found: Alignment) -> Alignment:
    """Without the stuck spans whose labels are not flatly denied, unless such spans are common.

    A model that is merely unsure of an action errs for as long as that action is held.
    """
    denials = evidence.log_odds_against(found.renamed, slice(None))
    is_flat = found.is_stuck & (denials > FLAT_DENIAL)
    if is_flat.mean() > OFTEN:
        return replace(found, is_often_stuck=True)
    is_stuck = found.is_stuck.copy()
    for start, stop in found.timeline.spans(found.is_stuck):
        needed = max(FEWEST_DENIALS, FLAT_SHARE * np.count_nonzero(denials[start:stop]))
        is_stuck[start:stop] = is_flat[start:stop].sum() >= needed
    return replace(found, is_stuck=is_stuck)


def describe(outcome: Outcome, found: Alignment) -> Iterator[Fault]:
    for start, stop in found.timeline.spans(found.is_stuck):
        if len(rows := outcome.claim(start, stop)):
            # The span may run on for as long as the label happens to be right.
            start, stop = int(rows[0]), int(rows[-1]) + 1
            label = outcome.quoted(commonest(outcome.labels[start:stop], 1)[0])
            message = (
                f"the label stays {label}, but {len(rows):,} of these "
                f"{count_of(stop - start, 'transition')} show other actions"
            )
            yield outcome.fault("stuck", message, (start, stop), rows, size=stop - start)
