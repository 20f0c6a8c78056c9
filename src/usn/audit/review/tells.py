"""Which state columns give an action away, and so are worth showing beside it."""

from typing import Any

import numpy as np
import pandas as pd

from usn.audit.result import Results
from usn.audit.sampling import commonest, evenly

MOST_COLUMNS = 12


def choose_states(audit: Results) -> tuple[np.ndarray, dict[str, Any]]:
    """The columns to show, and what the page needs to know of them."""
    recorded = audit.relabelled
    names = list(recorded.observation_space.feature_names)
    if recorded.observation_space.is_image:
        return np.empty(0, np.int64), {"names": []}
    if audit.channels is None:
        columns, more = _by_effect(audit)
    else:
        followers = [names.index(n) for n in audit.channels["follower"].dropna()]
        columns, more = pd.unique(np.array([*followers, *range(min(len(names), MOST_COLUMNS))])), {}
    return columns, {"names": [names[column] for column in columns], **more}


def _by_effect(audit: Results) -> tuple[np.ndarray, dict[str, Any]]:
    """Those whose change depends most on the action, with its median and spread under each."""
    recorded = audit.relabelled
    states = np.asarray(recorded.states)
    rows = (
        np.flatnonzero(np.diff(recorded.episodes) == 0) if recorded.sequential else np.empty(0, int)
    )
    rows = evenly(rows)
    if not len(rows):
        return np.arange(min(states.shape[1], MOST_COLUMNS)), {}
    changes, actions = (
        pd.DataFrame(states[rows + 1] - states[rows], dtype=float),
        recorded.actions[rows],
    )
    usual = changes.groupby(actions).median()
    left = (changes - usual.loc[actions].to_numpy()).abs()
    spread = left.median() + 0.1 * left.mean() + 1e-12
    columns = np.argsort(-(usual.std(ddof=0) / spread).to_numpy(), kind="stable")[:MOST_COLUMNS]
    effects = {
        int(action): usual.loc[action, columns].tolist() for action in sorted(commonest(actions))
    }
    return columns, {"effects": effects, "spread": spread[columns].tolist()}
