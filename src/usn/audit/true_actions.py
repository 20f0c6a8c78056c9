"""From a fitted model and its explanation to the probability of each row's true action."""

from dataclasses import replace

import numpy as np

from usn.audit import findings, trust
from usn.audit.examples import NO_LABEL
from usn.audit.explaining import Explanation
from usn.audit.fitting import FoldModels
from usn.audit.last_rows import expected_by_policy
from usn.audit.subject import Subject

# In a state that no other episode visits, a held-out model can be sure and wrong. The members that
# trained there know better, and seldom learn a stray label by heart, so they get a small say.
IN_SAMPLE_SHARE = 0.1
# Past this share of wrong labels, what they do learn by heart matters more, and their say fades.
FADES_FROM = 0.005
# The share of rows wrongly denied for each unit of unpredictability, as in clean LunarLander play.
SURE_MISTAKES = 0.08
FEWEST_OWN_ERRORS, MOST_OF_THE_LEAD = 2, 0.8


def over_sequences(
    subject: Subject, models: FoldModels, found: Explanation, seed: int
) -> tuple[np.ndarray, list[str]]:
    """(N, K) probabilities given all of each episode, and findings."""
    labels, timeline = found.alignment.labels, found.alignment.timeline
    aligned, evidence, notes = subject.examples(labels), found.evidence.blurred(), []
    is_judged = subject.is_usable & ~found.gaps.is_gap & (labels != NO_LABEL)
    fading = FADES_FROM / max(evidence.scattered_rate, FADES_FROM)
    shares = np.float32(IN_SAMPLE_SHARE * fading) * is_judged[:, None]
    evidence.probabilities[:] += shares * (models.in_sample(aligned) - evidence.probabilities)
    mistakes = models.mistakes(aligned)
    probabilities = evidence.posterior(labels, mistakes, timeline)

    left_alone = found.gaps.is_gap
    last = np.flatnonzero(~subject.is_usable & ~subject.is_unexecuted)
    if len(last) and not (subject.uses_window or subject.timing.latency):
        expected = expected_by_policy(subject, probabilities.argmax(axis=1), labels, last, seed)
        if expected is None:
            left_alone[last] = True
            notes.append(findings.UNEXECUTED)
        else:
            evidence.probabilities[last] = expected
            probabilities = evidence.posterior(labels, mistakes, timeline)
            notes.append(findings.some_without_next_states(len(last)))
    _allow_for_own_errors(probabilities, subject, found)
    _keep(probabilities, labels, left_alone)
    _keep(probabilities, subject.labels, subject.is_unexecuted)
    return probabilities, notes


def row_by_row(subject: Subject, models: FoldModels) -> tuple[np.ndarray, list[str]]:
    """The same for images, on which the model is too weak to overrule a whole span."""
    labels, recorded = subject.labels, subject.examples(subject.labels)
    probabilities = models.posterior(replace(recorded, actions=labels.clip(min=0)))
    if (is_lost := labels == NO_LABEL).any():
        probabilities[is_lost] = models.from_transitions(recorded)[is_lost]
    _keep(probabilities, labels, ~subject.is_usable)
    count = int((~subject.is_usable).sum())
    return probabilities, [findings.some_left_alone(count)] if count else []


def merge_lookalikes(probabilities: np.ndarray, labels: np.ndarray, pair: tuple[int, int]) -> None:
    """Count a lookalike's probability towards the label."""
    for label, other in [pair, pair[::-1]]:
        rows = labels == label
        probabilities[rows, label] += probabilities[rows, other]
        probabilities[rows, other] = 0


def _allow_for_own_errors(probabilities: np.ndarray, subject: Subject, found: Explanation) -> None:
    """Give some probability back to the denied labels, though never enough to change a suggestion.

    Where few are denied, the model's own sure mistakes are a real share of them. So they are in a
    stuck span where it hesitates, since no label there can correct it.
    """
    labels, evidence = subject.labels, found.evidence
    rows = np.flatnonzero((probabilities.argmax(axis=1) != labels) & (labels != NO_LABEL))
    unpredictability = 1 - trust.predictability(evidence.probabilities[subject.rows])
    own = (SURE_MISTAKES * unpredictability * len(labels) + FEWEST_OWN_ERRORS) / max(len(rows), 1)
    shares = own + evidence.local_doubt[rows, 0] * found.alignment.is_stuck[rows]
    leads = probabilities[rows].max(axis=1) - probabilities[rows, labels[rows]]
    returned = np.minimum(shares, MOST_OF_THE_LEAD * leads / (1 + leads))
    probabilities[rows] *= (1 - returned)[:, None]
    probabilities[rows, labels[rows]] += returned


def _keep(probabilities: np.ndarray, labels: np.ndarray, is_kept: np.ndarray) -> None:
    rows = np.flatnonzero(is_kept & (labels != NO_LABEL))
    probabilities[rows] = 0
    probabilities[rows, labels[rows]] = 1
