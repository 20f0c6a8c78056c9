"""An audit for a learner: only the repaired actions."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from usn.audit.continuous import judging as continuous
from usn.audit.extras import Extras
from usn.audit.faults import apply_fixes
from usn.audit.fitting import Effort
from usn.audit.judging import judge
from usn.audit.limits import check_size
from usn.audit.proposals import propose_rows
from usn.audit.subject import Timing, read_subject
from usn.config.tasks import EnvironmentSettings
from usn.data.value import Demonstrations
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
    """The actions that an audit would suggest, from fewer folds and shorter training.

    Args:
        ask: returns the true actions of the rows that it is given. It is called once, with at
            most `trusted_rows` rows: those that an audit would propose.
        probe: a simulator of the recorded task, in which `probe_steps` steps are taken.
        assume_uniform_rate: in place of those, name the actions by assuming that a label is
            right equally often in every state and for every action.
    """
    if trusted_rows < 0:
        raise UsnError(f"trusted_rows cannot be negative; got {trusted_rows}.")
    if demonstrations.is_continuous:
        continuous.refuse(
            trusted_rows=trusted_rows, probe=probe_steps, assume_uniform_rate=assume_uniform_rate
        )
        return apply_fixes(
            demonstrations.actions, continuous.judge(demonstrations, seed=seed).faults
        )
    if trusted_rows and ask is None:
        raise UsnError("trusted rows need someone to ask. Give `ask`, or set trusted_rows to 0.")
    check_size(len(demonstrations), demonstrations.n_actions)
    extras = Extras(probe=probe, probe_steps=probe_steps, assume_uniform_rate=assume_uniform_rate)
    extras.check_against(demonstrations)
    subject = read_subject(demonstrations, Timing(), REPAIR_EFFORT, not probe_steps, seed)
    if trusted_rows and ask is not None:
        rows = propose_rows(subject.features, subject.rows, trusted_rows, seed)
        actions = np.asarray(ask(rows.copy()))
        if (
            actions.shape != rows.shape
            or not np.isin(actions, range(demonstrations.n_actions)).all()
        ):
            raise UsnError(
                f"`ask` must return {len(rows)} actions from 0 to {demonstrations.n_actions - 1}, "
                "one for each row that it is given."
            )
        extras = replace(
            extras,
            trusted_rows=rows,
            trusted_actions=actions.astype(np.int64),
            are_representative=True,
        )
    return apply_fixes(demonstrations.actions, judge(subject, extras, REPAIR_EFFORT, seed).faults)
