"""Faults of a whole file, under which no single row can be blamed."""

from itertools import combinations

import numpy as np

from usn.audit.effects import Drift, association, separations
from usn.audit.examples import Examples
from usn.audit.features import at_most
from usn.noise.measures import confusion_matrix

SAMPLE_ROWS = 6000
LONGEST_SHIFT = 10
# A player who holds keys down makes every nearby shift fit almost as well as the right one.
SHIFT_ADVANTAGE = 1.1
SIGNIFICANT_Z = 3.0
LEAST_KAPPA = 0.02
LEAST_SEPARATION = 1.0
FEWEST_LABELS_TO_COMPARE = 20


def find_shift(
    recorded: Examples,
    episodes: np.ndarray,
    state_size: int,
    n_actions: int,
    stream: np.random.Generator,
) -> int:
    """How many rows after a transition its label stands: 0 if the column is in step."""
    reach = min(LONGEST_SHIFT, int(np.bincount(episodes).max()) // 4)
    inner = np.arange(reach, len(recorded) - reach)
    inner = inner[episodes[inner - reach] == episodes[inner + reach]]
    rows = at_most(inner, SAMPLE_ROWS, stream)
    states, changes = np.hsplit(recorded.features, [state_size])
    drift = Drift(state_size, len(rows), stream)
    surprises = drift.unexplained(states[rows], changes[rows])

    def labels(shift: int) -> np.ndarray:
        return np.eye(n_actions)[recorded.actions[rows + shift]]

    fits = {shift: association(surprises, labels(shift)) for shift in range(-reach, reach + 1)}
    best = max(fits, key=fits.__getitem__)
    # Unrelated columns reach about a quarter of this.
    chance = (4 * changes.shape[1] * (n_actions - 1) + 20) / len(rows)
    if fits[best] < SHIFT_ADVANTAGE * fits[0] + chance:
        return 0
    # A later label also follows from the later state, by way of the demonstrator's policy.
    beyond_policy = drift.unexplained(states[rows + best], labels(best))
    return best if association(surprises, beyond_policy) > max(chance, fits[best] / 20) else 0


def holds_nothing_to_learn(choices: np.ndarray, labels: np.ndarray, n_actions: int) -> bool:
    """Whether out-of-fold choices agree with the labels no more than chance would have it."""
    return not _beats_chance(confusion_matrix(choices, labels, n_actions))


def find_lookalikes(
    recorded: Examples,
    choices: np.ndarray,
    state_size: int,
    n_actions: int,
    stream: np.random.Generator,
) -> list[tuple[int, int]]:
    """The pairs of actions whose effects do not tell them apart."""
    counts = confusion_matrix(choices, recorded.actions, n_actions)
    rows = at_most(np.arange(len(recorded)), SAMPLE_ROWS, stream)
    states, changes = np.hsplit(recorded.features[rows], [state_size])
    drift = Drift(state_size, len(rows), stream)
    gaps = separations(drift, states, changes, choices[rows], n_actions)
    common = np.flatnonzero(counts.sum(axis=0) >= FEWEST_LABELS_TO_COMPARE).tolist()
    return [
        pair
        for pair in combinations(common, 2)
        if _gather_in(counts, list(pair))
        and (gaps[pair] < LEAST_SEPARATION or not _beats_chance(counts[np.ix_(pair, pair)]))
    ]


def _gather_in(counts: np.ndarray, pair: list[int]) -> bool:
    """Whether both labels are much commoner among the pair's rows than among the others.

    A label that is spread evenly is noise for an action that is hardly ever taken.
    """
    inside = counts[pair].sum(axis=0)
    outside = counts.sum(axis=0) - inside
    return bool((inside[pair] * outside.sum() >= 2 * outside[pair] * inside.sum()).all())


def _beats_chance(counts: np.ndarray) -> bool:
    """Whether Cohen's kappa is above 0, both significantly and by enough to matter."""
    total = max(int(counts.sum()), 1)
    chosen, labelled = counts.sum(axis=1) / total, counts.sum(axis=0) / total
    expected = chosen @ labelled
    variance = expected + expected**2 - (chosen * labelled) @ (chosen + labelled)
    excess = np.trace(counts) / total - expected
    margin = max(SIGNIFICANT_Z * np.sqrt(abs(variance) / total), 1e-9)
    return bool(excess > margin and excess > LEAST_KAPPA * min(1 - expected, 2 * chosen.min()))
