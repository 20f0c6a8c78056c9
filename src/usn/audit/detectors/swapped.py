"""Episodes in which actions have one another's names."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from scipy.optimize import linear_sum_assignment

from usn.audit.alignment import Alignment
from usn.audit.evidence import Evidence
from usn.audit.examples import NO_LABEL
from usn.audit.faults import Fault, count_of
from usn.audit.outcome import Outcome

FEWEST_DISAGREEMENTS = 3
# In nats: for each label that keeps its name, and for renaming an episode at all.
KEEPING_BONUS, LEAST_COST = 1.0, 2.0
UNSEEN = 0.002


def propose(evidence: Evidence, found: Alignment) -> dict[int, np.ndarray]:
    """By run, the label permutation that fits its transitions best, unless that changes nothing."""
    timeline, probabilities = found.timeline, evidence.label_probabilities
    # The lags and stuck spans that were found may be a swap that was misread.
    readings = [found.recorded, timeline.later(found.recorded, found.lags, NO_LABEL)]
    choices = probabilities.argmax(axis=1)
    disagreements = np.bincount(timeline.runs, found.recorded != choices)
    proposed = {}
    for run in np.flatnonzero(disagreements >= FEWEST_DISAGREEMENTS).tolist():
        rows = slice(timeline.starts[run], timeline.stops[run])
        fits = [_best_permutation(labels[rows], probabilities[rows]) for labels in readings]
        _, permutation = max(fits, key=lambda fit: fit[0])
        if (permutation != np.arange(len(permutation))).any():
            proposed[run] = permutation
    return proposed


def _best_permutation(labels: np.ndarray, probabilities: np.ndarray) -> tuple[float, np.ndarray]:
    """And the mean log-likelihood of the labels under it."""
    permutation, is_labelled = np.arange(probabilities.shape[1]), labels != NO_LABEL
    if not is_labelled.any():
        return -np.inf, permutation
    labels, probabilities = labels[is_labelled], probabilities[is_labelled]
    present = np.union1d(labels, probabilities.argmax(axis=1))
    totals = (labels == present[:, None]) @ np.log(probabilities[:, present] + 1e-12)
    old, new = linear_sum_assignment(totals + KEEPING_BONUS * np.eye(len(present)), maximize=True)
    permutation[present] = present[new]
    return totals[old, new].sum() / len(labels), permutation


def worth_their_cost(proposed: dict[int, np.ndarray], gains: np.ndarray) -> dict[int, np.ndarray]:
    """A permutation that other episodes show too needs less evidence.

    Args:
        gains: by run, how much likelier its labels are once renamed, in nats.
    """
    likely = {run: names for run, names in proposed.items() if gains[run] > LEAST_COST}
    counts = Counter(names.tobytes() for names in likely.values())
    return {
        run: names
        for run, names in likely.items()
        if gains[run] > LEAST_COST + np.log(len(gains) / (counts[names.tobytes()] - 1 + UNSEEN))
    }


def describe(outcome: Outcome, found: Alignment) -> Iterator[Fault]:
    is_renamed = outcome.suggested == found.renamed
    for run, permutation in found.permutations.items():
        span = int(found.timeline.starts[run]), int(found.timeline.stops[run])
        if len(rows := outcome.claim(*span, among=is_renamed)):
            message = f"{in_words(permutation, outcome)}, in {count_of(len(rows), 'label')}"
            yield outcome.fault("swapped", message, span, rows, size=len(rows))


def in_words(permutation: np.ndarray, outcome: Outcome) -> str:
    moved = np.flatnonzero(permutation != np.arange(len(permutation))).tolist()
    if len(moved) == 2:
        return f"{outcome.quoted(moved[0])} and {outcome.quoted(moved[1])} are swapped"
    return ", ".join(
        f"{outcome.quoted(label)} stands for {outcome.quoted(permutation[label])}"
        for label in moved
    )
