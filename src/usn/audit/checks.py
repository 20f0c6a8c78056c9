"""Faults of a whole file, under which no single row can be blamed."""

from itertools import combinations

import numpy as np
from scipy import stats

from usn.audit.effects import Drift, association, separations
from usn.audit.examples import Examples
from usn.audit.features import at_most
from usn.noise.measures import confusion_matrix

SAMPLE_ROWS = 6000
LONGEST_SHIFT = 10
# A player who holds keys down makes every nearby shift fit almost as well as the right one.
SHIFT_ADVANTAGE = 1.1
NEARLY_ALL = 0.8
SIGNIFICANT_Z = 3.0
STRETCHES = 30
LEAST_KAPPA = 0.02
# This much agreement counts even where a few stretches hold it all.
PLAIN_KAPPA = 0.5
# In median errors of the forward model, whose misfit alone can set twins this far apart.
LEAST_SEPARATION = 2.0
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

    shifts = range(-reach, reach + 1)
    labels = {shift: np.eye(n_actions)[recorded.actions[rows + shift]] for shift in shifts}
    # The state gives most of an expert's action away, so only the rest can meet the surprises.
    unforeseen = drift.unexplained(states[rows], np.hstack(list(labels.values())))
    fits = {
        shift: association(surprises, columns)
        for shift, columns in zip(shifts, np.hsplit(unforeseen, len(shifts)), strict=True)
    }
    best = max(fits, key=fits.__getitem__)
    # Unrelated columns reach about a quarter of this.
    chance = (4 * changes.shape[1] * (n_actions - 1) + 20) / len(rows)
    if fits[best] < SHIFT_ADVANTAGE * fits[0] + chance:
        return 0
    # A later label also follows from the later state, by way of the demonstrator's policy. That
    # cannot be why if it explains nearly all of an effect, or says more than that state does.
    if fits[0] > chance and fits[best] > NEARLY_ALL * (n_actions - 1):
        return best
    beyond_policy = drift.unexplained(states[rows + best], labels[best])
    return best if association(surprises, beyond_policy) > chance else 0


def holds_nothing_to_learn(choices: np.ndarray, labels: np.ndarray, n_actions: int) -> bool:
    """Whether out-of-fold choices agree with the labels no more than chance would have it."""
    return not _beats_chance(choices, labels, n_actions)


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

    def labels_follow_choices(pair: tuple[int, int]) -> bool:
        within = np.isin(choices, pair) & np.isin(recorded.actions, pair)
        return _beats_chance(choices[within], recorded.actions[within], n_actions)

    return [
        pair
        for pair in combinations(common, 2)
        if _gather_in(counts, list(pair))
        and (gaps[pair] < LEAST_SEPARATION or not labels_follow_choices(pair))
    ]


def _gather_in(counts: np.ndarray, pair: list[int]) -> bool:
    """Whether both labels are much commoner among the pair's rows than among the others.

    A label that is spread evenly is noise for an action that is hardly ever taken.
    """
    inside = counts[pair].sum(axis=0)
    outside = counts.sum(axis=0) - inside
    return bool(
        inside.any() and (inside[pair] * outside.sum() >= 2 * outside[pair] * inside.sum()).all()
    )


def _beats_chance(choices: np.ndarray, labels: np.ndarray, n_actions: int) -> bool:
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
