"""Rows with no next state, which only the demonstrator's policy can speak for."""

import numpy as np
from scipy import stats

from usn.audit.examples import NO_LABEL, Examples
from usn.audit.explaining import ROUGH_EFFORT, fit
from usn.audit.fitting import Guidance
from usn.audit.subject import Subject

SIGNIFICANCE = 1e-3
# The states at an episode's end are unusual, so a policy errs more often there.
DOUBT = 0.15


def expected_by_policy(
    subject: Subject, actions: np.ndarray, labels: np.ndarray, rows: np.ndarray, seed: int
) -> np.ndarray | None:
    """(rows, K) a policy's probabilities, or None if the rows' labels follow it unusually seldom.

    Args:
        actions: (N,) the repaired actions, from which the policy is learned.
    """
    states = subject.features[:, : subject.state_size]
    repaired = Examples.unordered(states, np.where(subject.is_usable, actions, NO_LABEL))
    policies = fit(subject, repaired, Guidance(repaired[:0]), ROUGH_EFFORT, seed)
    expected = policies.from_transitions(repaired)
    differs = (expected.argmax(axis=1) != labels) & (labels != NO_LABEL)
    usual = min(differs[subject.rows].mean() + DOUBT, 1)
    if stats.binom.sf(differs[rows].sum() - 1, len(rows), usual) < SIGNIFICANCE:
        return None
    doubt = max(DOUBT, (expected.argmax(axis=1) != actions)[subject.rows].mean())
    return (1 - doubt) * expected[rows] + doubt / subject.n_actions
