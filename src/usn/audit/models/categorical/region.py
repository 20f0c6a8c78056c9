"""Labels that are wrong throughout one region of the states, or controls that differ there.

The inverse-dynamics model reads the state, so it learns the region's names as readily as the
others. A forward model in which an action's effect varies only linearly cannot, and objects.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from usn.audit.episode import COST_OF_A_NUMBER
from usn.audit.models.categorical.features import Features
from usn.audit.models.categorical.forward_model import SMALLEST_ERROR, ForwardModel
from usn.audit.models.categorical.inverse_dynamics import MOST_ACTIONS_BY_STATE
from usn.audit.sampling import FEWEST_EPISODES, FEWEST_ROWS, NO_LABEL, at_most
from usn.noise.measures import confusion_matrix

MOST_CUTS = 3
# A further cut, or a second end, must raise the region's score by this share.
WORTH_A_CUT = 0.03
# Of a region's labels, this share at least must be denied, and be explained by one permutation.
MOST = 0.65
SMALLER_MISFIT = 0.8  # What mending must shrink a typical misfit to.

Bounds = dict[int, tuple[float, float]]


@dataclass(frozen=True, eq=False)
class Region:
    """A box in the states.

    Attributes:
        bounds: by column, the lowest and highest value inside.
        permutation: (K,) the action that each label stands for there, if one does.
    """

    bounds: Bounds
    permutation: np.ndarray | None
    model: ForwardModel
    in_words: str

    def mended(self, features: Features, labels: np.ndarray) -> np.ndarray:
        """(N,) as the forward model would have them."""
        is_inside = _is_inside(np.asarray(features.recorded.states), self.bounds)
        if self.permutation is not None:
            return np.where(is_inside, self.permutation[labels], labels)
        mended, rows = labels.copy(), np.flatnonzero(is_inside & features.is_usable)
        shown = _decisive_actions(self.model, *features.states_and_changes(rows))
        mended[rows] = np.where(shown == NO_LABEL, labels[rows], shown)
        return mended


def find_region(
    features: Features, choices: np.ndarray, stream: np.random.Generator
) -> Region | None:
    """The region in which a forward model denies most labels, if there is one.

    Args:
        choices: (N,) of the inverse-dynamics model: the labels, less their scattered errors.
    """
    size, rows = features.n_actions, at_most(features.rows, stream)
    states, changes = features.states_and_changes(rows)
    if size > MOST_ACTIONS_BY_STATE or not changes.size:
        return None
    effects = choices[rows]
    for _ in range(2):
        model = ForwardModel(states, changes, effects, size, stream, most_waves=0)
        shown = _decisive_actions(model, states, changes)
        effects = np.where(shown == NO_LABEL, choices[rows], shown)
    rows, shown = rows[shown != NO_LABEL], shown[shown != NO_LABEL]
    if (shown != choices[rows]).sum() < FEWEST_ROWS * size:
        return None

    observed, agrees = np.asarray(features.recorded.states)[rows], shown == choices[rows]
    bounds = _best_box(observed, np.where(agrees, -1.0, 1.0))
    inside = _is_inside(observed, bounds)
    counts = confusion_matrix(choices[rows][inside], shown[inside], size)
    permutation = linear_sum_assignment(counts + 0.5 * np.eye(size), maximize=True)[1]
    if is_renamed := counts[np.arange(size), permutation].sum() >= MOST * counts.sum():
        # Rows whose label keeps its name say nothing of where the region ends.
        bounds = _best_box(observed, 1.0 * (permutation[choices[rows]] == shown) - agrees)
        inside = _is_inside(observed, bounds)
    totals = counts.sum(axis=1)
    is_common = totals >= FEWEST_ROWS
    is_denied = is_common & (np.diag(counts) < (1 - MOST) * totals)
    # A few episodes with a fault of their own can also fill a corner of the states.
    episodes = np.unique(features.recorded.episodes[rows[inside & ~agrees]])
    # Where an action is blocked, as by the ground, its label alone is denied.
    if (
        is_denied.sum() < (2 if is_renamed else max(2, is_common.sum()))
        or (counts.sum(axis=0) >= FEWEST_ROWS).sum() < 2
        or (agrees & ~inside).mean() < 0.5
        or len(episodes) < min(FEWEST_EPISODES, features.recorded.n_episodes)
    ):
        return None
    mended = np.where(inside, permutation[choices[rows]] if is_renamed else shown, choices[rows])
    if not _fits_better(features, rows, mended, choices[rows], stream):
        return None
    names = features.recorded.observation_space.feature_names
    words = " and ".join(f"'{names[column]}' is {_range(*ends)}" for column, ends in bounds.items())
    return Region(bounds, permutation if is_renamed else None, model, words)


def _range(low: float, high: float) -> str:
    if np.isinf(low) or np.isinf(high):
        return f"at most {high:.3g}" if np.isinf(low) else f"at least {low:.3g}"
    return f"between {low:.3g} and {high:.3g}"


def _decisive_actions(model: ForwardModel, states: np.ndarray, changes: np.ndarray) -> np.ndarray:
    fits = model.log_likelihoods(states, changes)
    second, best = np.sort(fits, axis=1)[:, -2:].T
    return np.where(best - second > COST_OF_A_NUMBER, fits.argmax(axis=1), NO_LABEL)


def _fits_better(
    features: Features,
    rows: np.ndarray,
    mended: np.ndarray,
    believed: np.ndarray,
    stream: np.random.Generator,
) -> bool:
    """Whether a model that can follow curved dynamics also prefers the mended actions.

    The linear one blames the actions for what it misses of the state's own course.
    """
    states, changes = features.states_and_changes(rows)
    differs, misfits = mended != believed, []
    for actions in (mended, believed):
        model = ForwardModel(states, changes, actions, features.n_actions, stream)
        misses = changes[differs] - model.predict(states[differs], actions[differs])
        misfits.append(np.log(np.abs(misses) + SMALLEST_ERROR).mean())
    return misfits[0] < np.log(SMALLER_MISFIT) + misfits[1]


def _is_inside(states: np.ndarray, bounds: Bounds) -> np.ndarray:
    is_inside = np.ones(len(states), bool)
    for column, (low, high) in bounds.items():
        is_inside &= (states[:, column] >= low) & (states[:, column] <= high)
    return is_inside


def _best_box(states: np.ndarray, scores: np.ndarray) -> Bounds:
    """Bounds on a few columns, within which the rows' scores have a large sum."""
    bounds: Bounds = {}
    total = 0.0
    for _ in range(MOST_CUTS):
        inside = _is_inside(states, bounds)
        cuts = [_best_interval(values, scores[inside]) for values in states[inside].T]
        column = max(range(len(cuts)), key=lambda column: cuts[column][0])
        if column in bounds or cuts[column][0] <= (1 + WORTH_A_CUT) * total:
            break
        total, bounds[column] = cuts[column]
    return bounds


def _best_interval(values: np.ndarray, scores: np.ndarray) -> tuple[float, tuple[float, float]]:
    distinct, places = np.unique(values.astype(float), return_inverse=True)
    edges = np.concatenate([[-np.inf], (distinct[1:] + distinct[:-1]) / 2, [np.inf]])
    sums = np.append(0, np.cumsum(np.bincount(places, scores)))
    stop = int((sums - np.minimum.accumulate(sums)).argmax())
    start = int(sums[: stop + 1].argmin())
    enough = (sums[stop] - sums[start]) / (1 + WORTH_A_CUT)
    if sums[stop] >= enough:
        start = 0
    elif sums[-1] - sums[start] >= enough:
        stop = len(distinct)
    return float(sums[stop] - sums[start]), (float(edges[start]), float(edges[stop]))
