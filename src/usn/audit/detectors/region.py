"""Labels that are wrong throughout one region of the states.

The inverse-dynamics model reads the state, so it learns the region's wrong names as readily as the
right ones. A forward model in which an action's effect varies only linearly cannot, and objects.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from usn.audit.detectors.swapped import in_words
from usn.audit.examples import NO_LABEL, at_most
from usn.audit.faults import Fault, Kind
from usn.audit.forward_model import SMALLEST_ERROR, ForwardModel
from usn.audit.outcome import Outcome
from usn.audit.subject import Subject
from usn.noise.measures import confusion_matrix

MOST_ACTIONS = 20
SAMPLE_ROWS = 12_000
REFITS = 3
DECISIVE = 3.0  # The lead of the best action's log-likelihood, in nats.
MOST_CUTS = 3
# A further cut, or a second end, must raise the region's score by this share.
WORTH_A_CUT = 0.03
FEWEST_ROWS, FEWEST_OF_A_LABEL, FEWEST_EPISODES = 100, 15, 5
LARGEST_SHARE = 0.45
# Of the decisive rows: the least agreement outside the region, and the most inside.
AGREEMENT, DISAGREEMENT = 0.85, 0.35
PERMUTED = 0.65  # The share inside that one permutation must explain.
SMALLER_MISFIT = 0.8  # What mending must shrink a typical misfit to.


@dataclass(frozen=True, eq=False)
class Region:
    """A box in the states, and the mended labels.

    Attributes:
        bounds: by column, the lowest and highest value inside.
        is_inside: (N,).
        permutation: (K,) the action that each label stands for there, if one does.
        labels: (N,) mended inside; NO_LABEL where that takes the forward model and it is unsure.
    """

    bounds: dict[int, tuple[float, float]]
    is_inside: np.ndarray
    permutation: np.ndarray | None
    labels: np.ndarray


def find(subject: Subject, choices: np.ndarray, stream: np.random.Generator) -> Region | None:
    """The region in which a forward model denies most labels, if there is one.

    Args:
        choices: (N,) of the inverse-dynamics model: the labels, less their scattered errors.
    """
    size, rows = subject.n_actions, at_most(subject.rows, SAMPLE_ROWS, stream)
    states, changes = subject.states_and_changes(rows)
    if size > MOST_ACTIONS or not changes.size:
        return None
    effects = choices[rows]
    for _ in range(REFITS):
        model = ForwardModel(states, changes, effects, size, stream, most_waves=0)
        shown = _decisive_actions(model, states, changes)
        effects = np.where(shown == NO_LABEL, choices[rows], shown)
    rows, shown = rows[shown != NO_LABEL], shown[shown != NO_LABEL]
    if len(rows) < FEWEST_ROWS:
        return None

    observed, agrees = np.asarray(subject.demonstrations.states), shown == choices[rows]
    bounds = _best_box(observed[rows], np.where(agrees, -1.0, 1.0))
    inside = _is_inside(observed[rows], bounds)
    counts = confusion_matrix(choices[rows][inside], shown[inside], size)
    permutation = linear_sum_assignment(counts + 0.5 * np.eye(size), maximize=True)[1]
    if is_renamed := counts[np.arange(size), permutation].sum() >= PERMUTED * counts.sum():
        # Rows whose label keeps its name say nothing of where the region ends.
        bounds = _best_box(observed[rows], 1.0 * (permutation[choices[rows]] == shown) - agrees)
        inside = _is_inside(observed[rows], bounds)
    is_inside, totals = _is_inside(observed, bounds), counts.sum(axis=1)
    is_common = totals >= FEWEST_OF_A_LABEL
    is_denied = is_common & (np.diag(counts) < DISAGREEMENT * totals)
    # Where an action is blocked, as by the ground, its label alone is denied.
    if (
        is_denied.sum() < (2 if is_renamed else max(2, is_common.sum()))
        or (counts.sum(axis=0) >= FEWEST_OF_A_LABEL).sum() < 2
        or (~agrees[inside]).sum() < FEWEST_ROWS
        or is_inside.mean() > LARGEST_SHARE
        or agrees[~inside].mean() < AGREEMENT
        or not _recurs(subject, rows[inside & ~agrees])
    ):
        return None

    mended = np.where(inside, permutation[choices[rows]] if is_renamed else shown, choices[rows])
    if not _fits_better(subject, rows, mended, choices[rows], stream):
        return None

    labels, rows = subject.labels.copy(), np.flatnonzero(is_inside & (subject.labels != NO_LABEL))
    if is_renamed:
        labels[rows] = permutation[labels[rows]]
        return Region(bounds, is_inside, permutation, labels)
    labels[rows] = _decisive_actions(model, *subject.states_and_changes(rows))
    return Region(bounds, is_inside, None, labels)


def describe(outcome: Outcome, region: Region, names: tuple[str, ...]) -> Iterator[Fault]:
    if not len(rows := outcome.claim(0, len(region.is_inside), among=region.is_inside)):
        return
    where = " and ".join(f"'{names[c]}' is {_range(*ends)}" for c, ends in region.bounds.items())
    what = "most labels do not fit their effects"
    if region.permutation is not None:
        what = in_words(region.permutation, outcome)
    message = (
        f"where {where}, {what}, in {len(rows):,} labels. That holds unless the controls "
        "really work differently there"
    )
    kind: Kind = "scattered" if region.permutation is None else "swapped"
    yield outcome.fault(kind, message, None, rows, len(rows), next(iter(region.bounds)))


def _range(low: float, high: float) -> str:
    if np.isinf(low) or np.isinf(high):
        return f"at most {high:.3g}" if np.isinf(low) else f"at least {low:.3g}"
    return f"between {low:.3g} and {high:.3g}"


def _decisive_actions(model: ForwardModel, states: np.ndarray, changes: np.ndarray) -> np.ndarray:
    fits = model.log_likelihoods(states, changes)
    second, best = np.sort(fits, axis=1)[:, -2:].T
    return np.where(best - second > DECISIVE, fits.argmax(axis=1), NO_LABEL)


def _fits_better(
    subject: Subject,
    rows: np.ndarray,
    mended: np.ndarray,
    believed: np.ndarray,
    stream: np.random.Generator,
) -> bool:
    """Whether a model that can follow curved dynamics also prefers the mended actions.

    The linear one blames the actions for what it misses of the state's own course.
    """
    states, changes = subject.states_and_changes(rows)
    differs, misfits = mended != believed, []
    for actions in (mended, believed):
        model = ForwardModel(states, changes, actions, subject.n_actions, stream)
        misses = changes[differs] - model.predict(states[differs], actions[differs])
        misfits.append(np.log(np.abs(misses) + SMALLEST_ERROR).mean())
    return misfits[0] < np.log(SMALLER_MISFIT) + misfits[1]


def _recurs(subject: Subject, rows: np.ndarray) -> bool:
    """A few episodes with a fault of their own can also fill a corner of the states."""
    episodes = subject.demonstrations.episodes
    return len(np.unique(episodes[rows])) >= min(FEWEST_EPISODES, episodes[-1] + 1)


def _is_inside(states: np.ndarray, bounds: dict[int, tuple[float, float]]) -> np.ndarray:
    is_inside = np.ones(len(states), bool)
    for column, (low, high) in bounds.items():
        is_inside &= (states[:, column] >= low) & (states[:, column] <= high)
    return is_inside


def _best_box(states: np.ndarray, scores: np.ndarray) -> dict[int, tuple[float, float]]:
    """Bounds on a few columns, within which the rows' scores have a large sum."""
    bounds: dict[int, tuple[float, float]] = {}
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
