"""Rows with no next state, which only the demonstrator's policy can speak for."""

import numpy as np
from scipy import stats

from usn.audit.models.categorical.examples import Examples
from usn.audit.models.categorical.explaining import fit
from usn.audit.models.categorical.features import Features
from usn.audit.sampling import NO_LABEL
from usn.audit.thresholds import FALSE_ALARM_RATE

# The states at an episode's end are unusual, so a policy errs more often there.
DOUBT = 0.15


def expected_by_policy(
    features: Features, actions: np.ndarray, labels: np.ndarray, rows: np.ndarray, seed: int
) -> np.ndarray | None:
    """(rows, K) a policy's probabilities, or None if the rows' labels follow it unusually seldom.

    Args:
        actions: (N,) the repaired actions, from which the policy is learned.
    """
    states = features.values[:, : features.state_size]
    repaired = Examples.unordered(states, np.where(features.is_usable, actions, NO_LABEL))
    policies = fit(features, repaired, None, seed)
    expected = policies.from_transitions(repaired)
    differs = (expected.argmax(axis=1) != labels) & (labels != NO_LABEL)
    usual = min(differs[features.rows].mean() + DOUBT, 1)
    if stats.binom.sf(differs[rows].sum() - 1, len(rows), usual) < FALSE_ALARM_RATE:
        return None
    doubt = max(DOUBT, (expected.argmax(axis=1) != actions)[features.rows].mean())
    return (1 - doubt) * expected[rows] + doubt / features.n_actions
