"""From a fitted model and its explanation to the probability of each row's true action."""

from dataclasses import replace

import numpy as np
from scipy import stats
from sklearn.isotonic import IsotonicRegression

from usn.audit.models.categorical import findings
from usn.audit.models.categorical.examples import Examples
from usn.audit.models.categorical.explaining import Explanation
from usn.audit.models.categorical.features import Features
from usn.audit.models.categorical.fitting import FoldModels, fit
from usn.audit.models.categorical.readers import label_chances
from usn.audit.options import Options
from usn.audit.sampling import FEWEST_ROWS, NO_LABEL
from usn.audit.thresholds import FALSE_ALARM_RATE
from usn.noise.measures import confusion_matrix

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
    """The same for images and RAM, on which the model is too weak to overrule a whole span."""
    labels, recorded = features.labels, features.examples(features.labels)
    probabilities = models.posterior(replace(recorded, actions=labels.clip(min=0)))
    if (is_lost := labels == NO_LABEL).any():
        probabilities[is_lost] = models.from_transitions(recorded)[is_lost]
    _keep(probabilities, labels, ~features.is_usable)
    count = int((~features.is_usable).sum())
    return probabilities, [findings.some_left_alone(count)] if count else []


def defer_to_labels(
    probabilities: np.ndarray, features: Features, found: Explanation, is_weak: bool
) -> None:
    """Let a label stand against a guess that the labels of like transitions do not bear out.

    Wherever a model cannot tell the action, the commonest mistake wins. An action is taken to be
    labelled right on at least half of its rows. So a guess is likelier than not if its label stands
    on a quarter of like rows, beyond those that get it by mistake.
    """
    rows, guess, size = found.judged_rows, probabilities.argmax(axis=1), features.n_actions
    labels, scores = found.alignment.labels[rows], found.chain.probabilities
    if not features.encoder.are_effects:
        scores = label_chances(features.as_read.features)
    counts = confusion_matrix(found.choices[rows], labels, size)
    totals, is_doubted = counts.sum(axis=1), np.zeros(len(guess), bool)
    by_mistake = (counts * (1 - np.eye(size)) / (totals[:, None] + FEWEST_ROWS)).max(axis=0)
    is_outvoted = stats.binom.cdf(counts.diagonal(), totals, 1 / 2) < FALSE_ALARM_RATE / size
    for action in np.unique(guess[(is_weak | is_outvoted)[guess]]).tolist():
        curve = IsotonicRegression(out_of_bounds="clip").fit(scores[rows, action], labels == action)
        shares = curve.predict(scores[guess == action, action])
        is_doubted[guess == action] = shares <= min(1 / 4 + by_mistake[action], 1 / 2)
    kept = np.flatnonzero(is_doubted & (guess != features.labels) & (features.labels != NO_LABEL))
    # They keep nearly half of their doubt, and so are still the first to check.
    probabilities[kept] *= 0.49
    probabilities[kept, features.labels[kept]] += 0.51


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
