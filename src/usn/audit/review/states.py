"""Which state columns the page plots, and how."""

from typing import Any

import numpy as np
import pandas as pd

from usn.audit.models.categorical.findings import INCOMPLETE_STATE
from usn.audit.result import Results
from usn.audit.sampling import NO_LABEL, commonest, evenly
from usn.repair.conversions import STATE

MOST_COLUMNS, PLOTTED_AT_ONCE = 12, 3
# The share of rows in which the nearest guide line must be the right action's, for any to be drawn.
GUIDES_RIGHT = 0.7


def choose_states(audit: Results) -> tuple[np.ndarray, dict[str, Any]]:
    """The state columns that give an action away, and what the page needs to know of them."""
    recorded = audit.relabelled
    names = list(recorded.observation_space.feature_names)
    if recorded.observation_space.is_image:
        return np.empty(0, np.int64), {"names": [], "columns": []}
    columns, more = _by_effect(audit) if audit.channels is None else (_of_a_robot(audit, names), {})
    return columns, {"names": [names[at] for at in columns], "columns": columns.tolist(), **more}


def _of_a_robot(audit: Results, names: list[str]) -> np.ndarray:
    """Those that follow a channel or have a fault, and the first few."""
    assert audit.channels is not None
    followers = [names.index(name) for name in audit.channels["follower"].dropna()]
    faulty = audit.faults.loc[audit.faults["stream"] == STATE, "channel"].dropna()
    rules = audit.conversions[audit.conversions["stream"] == STATE]
    first = range(min(len(names), MOST_COLUMNS))
    return pd.unique(np.array([*followers, *faulty, *rules["column"], *rules["source"], *first]))


def _by_effect(audit: Results) -> tuple[np.ndarray, dict[str, Any]]:
    """Those whose change depends most on the action, with its median and spread under each.

    Where the audit read a window of states, a column's `view` may be -1 or 1: the difference
    between its change and the one before, or the one after.
    """
    recorded, views = audit.relabelled, [0, -1, 1] if INCOMPLETE_STATE in audit.findings else [0]
    states, steps = np.asarray(recorded.states), recorded.steps
    is_inner = (steps >= -min(views)) & (
        steps + max(views) + 1 < recorded.lengths[recorded.episodes]
    )
    if not len(rows := evenly(np.flatnonzero(is_inner & recorded.sequential))):
        return np.arange(min(states.shape[1], MOST_COLUMNS)), {}

    def change(by: int) -> np.ndarray:
        return np.subtract(states[rows + by + 1], states[rows + by], dtype=float)

    seen = [by * (change(by) - change(0)) if by else change(0) for by in views]
    changes, actions = pd.DataFrame(np.hstack(seen)), recorded.actions[rows]
    if (is_labelled := actions != NO_LABEL).sum() < 2:
        # An action's effect comes and goes from step to step, where a position drifts on.
        jerks = changes.diff().abs().quantile(0.9) / (changes.abs().quantile(0.9) + 1e-12)
        columns = np.argsort(-jerks.to_numpy()[: states.shape[1]], kind="stable")[:MOST_COLUMNS]
        return columns, {"views": [0] * len(columns)}
    changes, actions = changes[is_labelled], actions[is_labelled]
    usual = changes.groupby(actions).median()
    left = (changes - usual.loc[actions].to_numpy()).abs()
    spread = left.median() + 0.1 * left.mean() + 1e-12
    ranked = np.argsort(-(usual.std(ddof=0) / spread).to_numpy(), kind="stable")
    best = ranked[~pd.Series(ranked % states.shape[1]).duplicated()][:MOST_COLUMNS]
    more: dict[str, Any] = {"views": [views[at] for at in best // states.shape[1]]}
    shown, common = best[:PLOTTED_AT_ONCE], np.sort(commonest(actions))
    gaps = np.abs(changes[shown].to_numpy()[:, None] - usual.loc[common, shown].to_numpy())
    nearest = common[(gaps / spread[shown].to_numpy()).sum(axis=2).argmin(axis=1)]
    if (nearest == actions).mean() >= GUIDES_RIGHT:
        more["effects"] = {int(own): usual.loc[own, best].tolist() for own in common}
        more["spread"] = spread[best].tolist()
    return best % states.shape[1], more


def ranges(audit: Results, columns: np.ndarray) -> dict[str, Any]:
    """For each continuous channel, its least and greatest value; and for it and each plotted
    column, what is usual in the less damaged half of the episodes."""
    recorded, scores = audit.recorded, audit.episodes["score"].to_numpy()
    if not recorded.is_continuous or not (is_labelled := recorded.is_labelled).any():
        return {}
    is_sound = (scores <= np.median(scores))[recorded.episodes] & is_labelled
    rows = evenly(np.flatnonzero(is_sound if is_sound.any() else is_labelled))
    streams = {"action": recorded.actions[rows], STATE: recorded.observations[rows][:, columns]}
    usual = {
        name: np.quantile(own, [0.01, 0.99], axis=0).T.tolist() for name, own in streams.items()
    }
    bounds = np.transpose(
        [np.nanmin(recorded.actions, axis=0), np.nanmax(recorded.actions, axis=0)]
    )
    return {"usual": usual, "bounds": bounds.tolist()}
