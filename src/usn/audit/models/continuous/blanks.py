"""Continuous actions for steps that lack them: from the states, or from the rows beside them."""

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from usn.audit.models.continuous.evidence import SMALLEST_CHANGE
from usn.audit.models.continuous.inverse_dynamics import COLUMNS_READ, OFFSETS
from usn.audit.models.continuous.regression import FOLDS
from usn.audit.sampling import FEWEST_ROWS, SAMPLE_ROWS, evenly
from usn.data.value import Demonstrations

MOST_LABELS, TREES = 1500, 20
GOOD_ENOUGH = 0.95  # The share of near guesses at which no costlier way is tried.
NEAR_OFFSETS = 5  # With few labels, only so many of the offsets are read.


def infer_values(recorded: Demonstrations, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The actions with a guess for each NaN, from whichever source is the surer.

    With them comes (N,) the probability that a row's least sure guess is near the truth: within a
    change too small to matter.
    """
    actions, rows = recorded.actions.copy(), np.flatnonzero(~recorded.is_labelled)
    probabilities, labelled = (
        np.ones(len(actions), np.float32),
        np.flatnonzero(recorded.is_labelled),
    )
    if len(labelled) < 2:
        return actions, np.zeros_like(probabilities)
    deviations = actions[evenly(labelled)].std(axis=0)
    # A channel that hardly moves is judged at the scale of those that do.
    near = SMALLEST_CHANGE * np.maximum(deviations, np.median(deviations) / 2) + 1e-12
    is_blank, windows, taught = (
        np.isnan(actions[rows]),
        _Windows(recorded),
        evenly(labelled, MOST_LABELS),
    )
    taught = taught[windows.has_next(taught)]
    for channel in np.flatnonzero(is_blank.any(axis=0)).tolist():
        own, values = rows[is_blank[:, channel]], recorded.actions[:, channel]
        guess, chances = _from_neighbours(recorded, values, own, near[channel])
        if (
            len(taught) >= FEWEST_ROWS
            and chances.min() < GOOD_ENOUGH
            and not recorded.observation_space.is_image
        ):
            shown, chance = _from_states(windows, values, taught, own, near[channel], seed)
            is_better = chance * windows.has_next(own) > chances
            guess, chances = np.where(is_better, shown, guess), np.where(is_better, chance, chances)
        actions[own, channel] = guess
        probabilities[own] = np.minimum(probabilities[own], chances)
    return actions, probabilities


def _from_neighbours(
    recorded: Demonstrations, values: np.ndarray, rows: np.ndarray, near: float
) -> tuple[np.ndarray, np.ndarray]:
    """A line between the episode's labelled rows on either side, and how often a line that long
    is near a labelled row's own value. A switch takes the nearer side's value."""
    known, episodes = np.flatnonzero(~np.isnan(values)), recorded.episodes
    is_switch = len(np.unique(values[evenly(known)])) <= 3

    def line(at: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        share = (at - before) / np.maximum(after - before, 1)
        share = share.round() if is_switch else share
        return values[before] + share * (values[after] - values[before])

    places = np.searchsorted(known, rows)
    before, after = known[(places - 1).clip(min=0)], known[places.clip(max=len(known) - 1)]
    has_before, has_after = (
        (episodes[side] == episodes[rows]) & is_beside
        for side, is_beside in [(before, before < rows), (after, after > rows)]
    )
    before, after = np.where(has_before, before, after), np.where(has_after, after, before)
    guess, chances = line(rows.clip(before, after), before, after), np.zeros(len(rows))
    # Distances are rounded up to powers of two, so that a few trials serve every gap.
    reaches = [
        np.sign(by) * 2 ** np.ceil(np.log2(np.abs(by))) for by in (before - rows, after - rows)
    ]
    kinds = pd.DataFrame(np.transpose(reaches)).astype(int)[
        (has_before | has_after) & recorded.sequential
    ]
    tried = evenly(known)
    for (back, ahead), own in kinds.groupby([0, 1]):
        ends = [(tried + by).clip(0, len(values) - 1) for by in (back, ahead)]
        errors = np.abs(line(tried.clip(*ends), *ends) - values[tried])
        is_fair = np.isfinite(errors) & (episodes[ends] == episodes[tried]).all(axis=0)
        is_fair &= (ends[0] == tried + back) & (ends[1] == tried + ahead)
        chances[own.index] = (errors[is_fair] <= near).sum() / (is_fair.sum() + 1)
    # Ends that disagree leave a switch's moment open.
    return guess, np.where(is_switch & (values[before] != values[after]), chances / 2, chances)


class _Windows:
    """The state at a row, and its changes up to the rows around it."""

    def __init__(self, recorded: Demonstrations) -> None:
        self._recorded, self._states = recorded, recorded.observations.reshape(len(recorded), -1)
        self._has_final = np.isin(np.arange(recorded.n_episodes), list(recorded.final_observations))

    def has_next(self, rows: np.ndarray) -> np.ndarray:
        own = self._recorded.episodes[rows]
        return (
            (rows < self._recorded.last_rows[own]) & self._recorded.sequential
        ) | self._has_final[own]

    def at(self, rows: np.ndarray, offsets: list[int]) -> np.ndarray:
        """(n, 1 + len(offsets), S)."""
        recorded, here = self._recorded, self._states[rows].astype(np.float32)
        own, parts = recorded.episodes[rows], [here]
        firsts, lasts = recorded.first_rows[own], recorded.last_rows[own]
        firsts, lasts = (firsts, lasts) if recorded.sequential else (rows, rows)
        for by in offsets:
            there = self._states[(rows + by).clip(firsts, lasts)].astype(np.float32)
            for at in np.flatnonzero((rows + by > lasts) & self._has_final[own]).tolist():
                there[at] = recorded.final_observations[own[at]].ravel()
            parts.append(there - here)
        return np.stack(parts, axis=1)


def _from_states(
    windows: _Windows,
    values: np.ndarray,
    taught: np.ndarray,
    rows: np.ndarray,
    near: float,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The simplest regression that will do, and how often it is near on held-out rows like each."""
    offsets = [1, -1, *(by for by in OFFSETS if abs(by) != 1)]
    offsets = offsets if len(taught) > 10 * FEWEST_ROWS else offsets[:NEAR_OFFSETS]
    window, targets = windows.at(taught, offsets), values[taught].astype(np.float64)
    centred = window - window.mean(axis=0)
    relevance = np.abs(np.einsum("n,nos->os", targets - targets.mean(), centred))
    ranked = np.argsort(-(relevance / (centred.std(axis=0) + 1e-12)).max(axis=0))
    folds, trials = np.arange(len(taught)) * FOLDS**2 // len(taught) % FOLDS, []
    for width, has_forest in [(1, False), (COLUMNS_READ, False), (COLUMNS_READ, True)]:
        own, held_out = window[:, :, ranked[:width]], np.empty(len(taught))
        for is_out in (folds == fold for fold in range(FOLDS)):
            model = _Regressor(own[~is_out], targets[~is_out], has_forest, seed)
            held_out[is_out] = model.predict(own[is_out])
        trials.append((np.abs(held_out - targets) <= near, held_out, ranked[:width], has_forest))
        if trials[-1][0].mean() >= GOOD_ENOUGH:
            break
    is_near, held_out, columns, has_forest = max(trials, key=lambda trial: trial[0].sum())
    model = _Regressor(window[:, :, columns], targets, has_forest, seed)
    # It errs in some circumstances more than in others, such as in a grasp.
    judge = ExtraTreesRegressor(TREES, min_samples_leaf=FEWEST_ROWS // 2, random_state=seed)
    judge.fit(np.column_stack([window[:, :, columns[0]], held_out]), is_near)
    guesses, chances = [], []
    for piece in np.array_split(rows, 1 + len(rows) // SAMPLE_ROWS):
        own = windows.at(piece, offsets)[:, :, columns]
        guesses.append(model.predict(own))
        chances.append(judge.predict(np.column_stack([own[:, :, 0], guesses[-1]])))
    return np.concatenate(guesses), np.concatenate(chances) * len(taught) / (len(taught) + 1)


class _Regressor:
    """A ridge regression, and perhaps a forest that is given its answer too."""

    def __init__(
        self, window: np.ndarray, targets: np.ndarray, has_forest: bool, seed: int
    ) -> None:
        features, self._range = window.reshape(len(window), -1), (targets.min(), targets.max())
        self._linear = make_pipeline(StandardScaler(), RidgeCV(np.geomspace(1e-3, 1e3, 7)))
        linear, self._forest = self._linear.fit(features, targets).predict(features), None
        if has_forest:
            forest = ExtraTreesRegressor(
                TREES, min_samples_leaf=2, max_features=0.2, random_state=seed
            )
            self._forest = forest.fit(np.column_stack([features, linear]), targets)

    def predict(self, window: np.ndarray) -> np.ndarray:
        guess = self._linear.predict(features := window.reshape(len(window), -1))
        if self._forest is not None:
            guess = self._forest.predict(np.column_stack([features, guess]))
        return guess.clip(*self._range)
