"""A quick linear test of where the labels' effects show, before any network is trained."""

from typing import NamedTuple

import numpy as np

from usn.audit.episode import LONGEST_LAG
from usn.audit.models.categorical.forward_model import FITTED_ROWS, Smoother, association
from usn.audit.sampling import at_most, commonest
from usn.audit.timeline import Timeline

# A player who holds keys down makes every nearby shift fit almost as well as the right one.
SHIFT_ADVANTAGE = 1.1
NEARLY_ALL = 0.8


class Shift(NamedTuple):
    """Where the labels fit the changes best.

    Attributes:
        rows: how many rows after a transition its label stands: 0 if the column is in step.
        fit: how closely labels and changes go together at that shift, beyond chance.
        fit_in_step: the same with no shift.
    """

    rows: int
    fit: float
    fit_in_step: float


def find_shift(
    features: np.ndarray,
    state_size: int,
    labels: np.ndarray,
    is_usable: np.ndarray,
    timeline: Timeline,
    stream: np.random.Generator,
    reach: int = LONGEST_LAG,
) -> Shift:
    reach = min(reach, int((timeline.stops - timeline.starts).max()) // 4)
    is_inner = is_usable & timeline.reaches(-reach) & timeline.reaches(reach)
    if not len(rows := at_most(np.flatnonzero(is_inner), stream, FITTED_ROWS)):
        return Shift(0, 0.0, 0.0)
    states, changes = np.hsplit(features, [state_size])
    smoother = Smoother(state_size, len(rows), stream)
    surprises = smoother.unexplained(states[rows], changes[rows])

    shifts, common = range(-reach, reach + 1), commonest(labels)
    one_hot = {shift: 1.0 * (labels[rows + shift, None] == common) for shift in shifts}
    # The state gives most of an expert's action away, so only the rest can meet the surprises.
    unforeseen = smoother.unexplained(states[rows], np.hstack(list(one_hot.values())))
    fits = {
        shift: association(surprises, columns)
        for shift, columns in zip(shifts, np.hsplit(unforeseen, len(shifts)), strict=True)
    }
    best = max(fits, key=fits.__getitem__)
    # Unrelated columns reach about a quarter of this.
    chance = (4 * changes.shape[1] * (len(common) - 1) + 20) / len(rows)
    in_step, shifted = (Shift(by, fits[by] - chance, fits[0] - chance) for by in (0, best))
    if fits[best] < SHIFT_ADVANTAGE * fits[0] + chance:
        return in_step
    # A later label also follows from the later state, by way of the demonstrator's policy. That
    # cannot be why if it explains nearly all of an effect, or says more than that state does.
    if fits[0] > chance and fits[best] > NEARLY_ALL * (len(common) - 1):
        return shifted
    beyond_policy = smoother.unexplained(states[rows + best], one_hot[best])
    return shifted if association(surprises, beyond_policy) > chance else in_step
