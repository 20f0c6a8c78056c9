"""How far an audit can be trusted, by held-out predictability and by trusted rows."""

from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

Reliability = Literal["good", "limited", "poor"]
_WORST_FIRST: tuple[Reliability, ...] = ("poor", "limited", "good")

WELL_PREDICTED, BARELY_PREDICTED = 0.8, 0.25
# Below this share of right labels, the labels do not name the actions.
RELIABLE_LABELS = 0.6
# A trusted row may be wrong itself, or be one that the audit cannot be expected to get right.
EXCUSED = 0.04
SIGNIFICANCE = 0.02
FEWEST_TO_OVERTURN, FEWEST_TO_COUNT = 4, 20


class Estimate(NamedTuple):
    """The share of wrong labels, and its 95% interval if there are trusted rows."""

    rate: float
    interval: tuple[float, float] | None = None


def worst(*verdicts: Reliability) -> Reliability:
    return min(verdicts, key=_WORST_FIRST.index)


def predictability(probabilities: np.ndarray) -> float:
    """The share of a constant guess's errors that (N, K) calibrated probabilities avoid."""
    by_guessing = probabilities.mean(axis=0, dtype=np.float64).max()
    by_model = probabilities.max(axis=1).mean(dtype=np.float64)
    return float((by_model - by_guessing) / max(1 - by_guessing, 1e-9))


def by_predictability(share: float) -> Reliability:
    return "good" if share >= WELL_PREDICTED else "limited" if share >= BARELY_PREDICTED else "poor"


def are_mostly_wrong(is_right: np.ndarray) -> bool:
    """Whether trusted rows show beyond doubt that the labels cannot name the actions."""
    unlikely = stats.binom.cdf(is_right.sum(), len(is_right), RELIABLE_LABELS) < 0.05
    return bool(unlikely and (~is_right).sum() >= FEWEST_TO_OVERTURN)


def by_trusted_rows(probabilities: np.ndarray, actions: np.ndarray) -> Reliability:
    """Whether the audit, before it is told their answers, misses more of them than it expects to.

    Args:
        probabilities: (n, K), of the trusted rows' actions.
    """
    if not len(actions):
        return "good"
    misses = int((probabilities.argmax(axis=1) != actions).sum())
    expected = min(1 - probabilities.max(axis=1).mean() + EXCUSED, 1)
    if stats.binom.sf(misses - 1, len(actions), expected) >= SIGNIFICANCE:
        return "good"
    return "poor" if misses >= FEWEST_TO_OVERTURN else "limited"


def estimate_noise(
    suspicion: np.ndarray, trusted_rows: np.ndarray, is_wrong: np.ndarray
) -> Estimate:
    """The mean suspicion, unless the trusted rows rule that out.

    People check suspect rows first, so those and the others are counted apart.

    Args:
        suspicion: (N,), from before the trusted rows' answers were filled in.
        is_wrong: for each trusted row, whether its label is.
    """
    rate = float(suspicion.mean(dtype=np.float64))
    if not len(trusted_rows):
        return Estimate(rate)
    low = high = counted = 0.0
    for is_inside in (suspicion > 0.5, suspicion <= 0.5):
        share, checked = is_inside.mean(), is_wrong[is_inside[trusted_rows]]
        if len(checked):
            bounds = stats.binomtest(int(checked.sum()), len(checked)).proportion_ci()
            low, high = low + share * bounds.low, high + share * bounds.high
            counted += share * checked.mean()
        else:
            high, counted = high + share, counted + (suspicion * is_inside).mean()
    is_overruled = not low <= rate <= high and len(trusted_rows) >= FEWEST_TO_COUNT
    bounded = counted if is_overruled else np.clip(rate, low, high)
    return Estimate(float(bounded), (float(low), float(high)))
