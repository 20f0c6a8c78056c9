"""From a fitted model and its explanation to the probability of each row's true action."""

from dataclasses import replace

import numpy as np
from scipy import stats

from usn.audit.models.categorical import findings
from usn.audit.models.categorical.examples import Examples
from usn.audit.models.categorical.explaining import Explanation
from usn.audit.models.categorical.features import Features
from usn.audit.models.categorical.fitting import FoldModels, fit
from usn.audit.options import Options
from usn.audit.sampling import NO_LABEL
from usn.audit.thresholds import FALSE_ALARM_RATE

# The states at an episode's end are unusual, so a policy errs more often there.
DOUBT = 0.15


def over_sequences(
    features: Features, found: Explanation, in_sample: np.ndarray, options: Options
) -> tuple[np.ndarray, list[str]]:
    """(N, K) probabilities given all of each episode, and findings."""
    labels, timeline = found.alignment.labels, found.alignment.timeline
    chain, notes = found.chain.blurred(), []
    mistakes, left_alone = found.models.mistakes(features.examples(labels)), found.gaps.is_gap
    # Where the label is lost, no member has learned it, and all may have a say.
    lost = np.flatnonzero((labels == NO_LABEL) & found.logits.any(axis=1))
    chain.probabilities[lost] += (in_sample[lost] - chain.probabilities[lost]) / 2
    last = np.flatnonzero(~features.is_usable & ~features.is_unexecuted)
    if len(last) and not (features.uses_window or options.latency):
        repaired = chain.posterior(labels, mistakes, timeline).argmax(axis=1)
        expected = expected_by_policy(features, repaired, labels, last, options.seed)
        if expected is None:
            left_alone[last] = True
            notes.append(findings.UNEXECUTED)
        else:
            chain.probabilities[last] = expected
            notes.append(findings.some_without_next_states(len(last)))
    probabilities = chain.posterior(labels, mistakes, timeline)
    _keep(probabilities, labels, left_alone)
    _keep(probabilities, features.labels, features.is_unexecuted)
    return probabilities, notes


def row_by_row(features: Features, models: FoldModels) -> tuple[np.ndarray, list[str]]:
    """The same for images, on which the model is too weak to overrule a whole span."""
    labels, recorded = features.labels, features.examples(features.labels)
    probabilities = models.posterior(replace(recorded, actions=labels.clip(min=0)))
    if (is_lost := labels == NO_LABEL).any():
        probabilities[is_lost] = models.from_transitions(recorded)[is_lost]
    _keep(probabilities, labels, ~features.is_usable)
    count = int((~features.is_usable).sum())
    return probabilities, [findings.some_left_alone(count)] if count else []


def merge_lookalikes(probabilities: np.ndarray, labels: np.ndarray, pair: tuple[int, int]) -> None:
    """Count a lookalike's probability towards the label."""
    for label, other in [pair, pair[::-1]]:
        rows = labels == label
        probabilities[rows, label] += probabilities[rows, other]
        probabilities[rows, other] = 0


def _keep(probabilities: np.ndarray, labels: np.ndarray, is_kept: np.ndarray) -> None:
    rows = np.flatnonzero(is_kept & (labels != NO_LABEL))
    probabilities[rows] = 0
    probabilities[rows, labels[rows]] = 1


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
