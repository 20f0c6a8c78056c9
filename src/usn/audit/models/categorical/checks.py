"""Faults of a whole file, under which no single row can be blamed."""

from itertools import combinations

import numpy as np
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_predict

from usn.audit.models.categorical.examples import Examples
from usn.audit.models.categorical.features import Features
from usn.audit.models.categorical.forward_model import ForwardModel, Smoother
from usn.audit.sampling import FEWEST_ROWS, MOST_LABELS, NO_LABEL, STRETCHES, at_most, commonest
from usn.audit.thresholds import FALSE_ALARM_RATE
from usn.noise.measures import confusion_matrix

SIGNIFICANT_Z = stats.norm.isf(FALSE_ALARM_RATE / MOST_LABELS)
LEAST_KAPPA = 0.02
# This much agreement counts even where a few stretches hold it all.
PLAIN_KAPPA = 0.5
# In median errors of the forward model, whose misfit alone can set twins this far apart.
LEAST_SEPARATION = 2.0


def looks_random(features: Features, actions: np.ndarray, stream: np.random.Generator) -> bool:
    """Whether neither the state nor the previous action says anything of the next action."""
    rows, size = at_most(features.rows, stream), features.encoder.state_size
    if not features.encoder.are_effects or len(rows) < FEWEST_ROWS * size:
        return False
    previous = features.timeline.later(actions, -1, NO_LABEL)
    common = commonest(actions)
    bases = Smoother(size, len(rows), stream).bases(features.values[rows, :size])
    design = np.hstack([bases, previous[rows, None] == common])
    taken = 1.0 * (actions[rows, None] == common)
    predicted = cross_val_predict(Ridge(), design, taken, cv=KFold(4))
    scores = stats.pearsonr(predicted, taken).statistic * len(rows) ** 0.5
    return len(common) > 1 and bool(scores.max() < SIGNIFICANT_Z)


def find_lookalikes(
    recorded: Examples,
    choices: np.ndarray,
    state_size: int,
    n_actions: int,
    stream: np.random.Generator,
) -> list[tuple[int, int]]:
    """The pairs of actions whose effects do not tell them apart."""
    counts = confusion_matrix(choices, recorded.actions, n_actions)
    states, changes = np.hsplit(recorded.features, [state_size])
    gaps = ForwardModel(states, changes, choices, n_actions, stream).separations()
    totals = counts.sum(axis=0)
    common = np.flatnonzero(totals >= FEWEST_ROWS).tolist()

    def labels_follow_choices(pair: tuple[int, int]) -> bool:
        within = np.isin(choices, pair) & np.isin(recorded.actions, pair)
        return beats_chance(choices[within], recorded.actions[within], n_actions)

    return [
        pair
        for pair in combinations(common, 2)
        if _gather_in(counts, totals, list(pair))
        and (gaps[pair] < LEAST_SEPARATION or not labels_follow_choices(pair))
    ]


def _gather_in(counts: np.ndarray, totals: np.ndarray, pair: list[int]) -> bool:
    """Whether both labels are much commoner among the pair's rows than among the others.

    A label that is spread evenly is noise for an action that is hardly ever taken.
    """
    inside = counts[pair].sum(axis=0)
    outside = totals - inside
    is_commoner = inside[pair] * outside.sum() >= 2 * outside[pair] * inside.sum()
    return bool(inside.any() and is_commoner.all())


def beats_chance(choices: np.ndarray, labels: np.ndarray, n_actions: int) -> bool:
    """Whether Cohen's kappa is above 0, both significantly and by enough to matter."""
    if len(labels) < 2:
        return False
    chosen = np.bincount(choices, minlength=n_actions) / len(labels)
    labelled = np.bincount(labels, minlength=n_actions) / len(labels)
    expected = chosen @ labelled
    excess = (choices == labels) - labelled[choices] - chosen[labels] + expected
    # Neighbouring rows are alike, so the error is taken over long stretches of them.
    stretches = np.array_split(excess, min(STRETCHES, len(excess)))
    error = stats.sem([stretch.mean() for stretch in stretches])
    beyond_doubt = min(SIGNIFICANT_Z * error, PLAIN_KAPPA * (1 - expected))
    # A rare action cannot add more agreement than its share.
    room = min(1 - expected, 2 * (1 - chosen.max()))
    return bool(excess.mean() > max(beyond_doubt, LEAST_KAPPA * room, 1e-9))
