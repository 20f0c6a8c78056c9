"""A repair for a learner to train on."""

from collections.abc import Callable

import numpy as np

from usn.audit.judging import Effort, Extras, Judge
from usn.audit.proposals import propose_rows
from usn.config.tasks import EnvironmentSettings
from usn.demonstrations.value import Demonstrations
from usn.errors import UsnError

# A study repairs hundreds of label sets, and a learner forgives the few more mistakes.
REPAIR_EFFORT = Effort(folds=2, updates=800)


def repair_labels(
    demonstrations: Demonstrations,
    *,
    ask: Callable[[np.ndarray], np.ndarray] | None = None,
    trusted_rows: int = 0,
    probe: EnvironmentSettings | None = None,
    probe_steps: int = 0,
    assume_uniform_rate: bool = False,
    seed: int = 0,
) -> np.ndarray:
    """The (N,) actions that an audit would suggest, from fewer folds and shorter training.

    Args:
        ask: returns the true actions of the rows that it is given. It is called once, with at
            most `trusted_rows` rows: those that an audit would propose.
        probe: a simulator of the recorded task, in which `probe_steps` steps are taken.
        assume_uniform_rate: in place of those, name the actions by assuming that a label is
            right equally often in every state and for every action.
    """
    if trusted_rows < 0:
        raise UsnError(f"trusted_rows cannot be negative; got {trusted_rows}.")
    judge = Judge(demonstrations, REPAIR_EFFORT, seed)
    rows = actions = np.empty(0, np.int64)
    if trusted_rows:
        if ask is None:
            raise UsnError(
                "trusted rows need someone to ask. Give `ask`, or set trusted_rows to 0."
            )
        rows = propose_rows(judge.features, judge.rows, trusted_rows, seed)
        actions = np.asarray(ask(rows.copy()))
        if (
            actions.shape != rows.shape
            or not np.isin(actions, range(demonstrations.n_actions)).all()
        ):
            raise UsnError(
                f"`ask` must return {len(rows)} actions from 0 to {demonstrations.n_actions - 1}, "
                "one for each row that it is given."
            )
    extras = Extras(rows, actions.astype(np.int64), probe, probe_steps, assume_uniform_rate)
    return judge.verdict(extras).chances.argmax(axis=1)
