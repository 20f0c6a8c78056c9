"""The states that a logger can be in: some rows out of step, stuck, or with labels renamed."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from usn.audit.batches import BATCH_VALUES
from usn.audit.episode import COST_OF_A_NUMBER, LONGEST_LAG
from usn.audit.models.categorical.alignment import Alignment
from usn.audit.models.categorical.chain import Chain
from usn.audit.sampling import NO_LABEL, commonest
from usn.audit.thresholds import FALSE_ALARM_RATE
from usn.audit.timeline import Timeline, spans_of

LAGS = np.arange(-LONGEST_LAG, LONGEST_LAG + 1)
# In nats, beyond a usual row's cost. Without it, a lag could push hard rows off an episode's end.
LOST_LABEL_COST = 0.3
# If this share of the episodes is in step anywhere, the others cannot blame the actuator.
IN_STEP = 0.1
SHORTEST_LAG = 4  # In rows for each row of its size.
FLAT_DENIAL = 4.0  # In nats.
OFTEN = 0.035  # Of all rows, flatly denied.


def log_likelihoods(chain: Chain, labels: np.ndarray, timeline: Timeline) -> np.ndarray:
    """(N, regimes): how well each transition fits the label at each of LAGS, and then how well
    its label fits a logger that is stuck on each common one."""
    small = labels.astype(np.int16)
    moved = np.column_stack([timeline.later(small, by, NO_LABEL) for by in LAGS.tolist()])
    at_once = max(1, BATCH_VALUES // (len(LAGS) * len(timeline.starts) * len(chain.shares)))
    groups = np.hsplit(moved, range(at_once, len(LAGS), at_once))
    lagging = np.hstack([chain.log_likelihoods(group, timeline) for group in groups])
    lagging[moved == NO_LABEL] = chain.usual_log_likelihood - LOST_LABEL_COST
    # A label that sticks is a common one, if only because it sticks.
    stuck = np.log(chain.confusion[commonest(labels)].T + 1e-12)[labels]
    stuck[labels == NO_LABEL] = chain.usual_log_likelihood
    return np.hstack([lagging, stuck])


def without_doubtful_lags(chain: Chain, found: Alignment) -> Alignment:
    """A lag stands where moving a label gains a nat, on average over its episode."""
    labels, runs = found.labels, found.timeline.runs
    rows = np.flatnonzero((labels != found.renamed) & (labels != NO_LABEL))
    before, after = (chain.log_odds_against(own[rows], rows) for own in (found.renamed, labels))
    surplus = np.bincount(runs[rows], before - after - 1, minlength=runs[-1] + 1)
    return replace(found, lags=np.where(surplus[runs] > 0, found.lags, 0))


def without_brief_lags(found: Alignment) -> Alignment:
    """A lag lasts, through stuck spans too, for several times its size or for a whole episode.

    Among so many lags, one fits any few rows that the model gets wrong.
    """
    timeline, is_off = found.timeline, (found.lags != 0) | found.is_stuck
    stretches = np.cumsum(timeline.is_first | (is_off != np.roll(is_off, 1)))
    sizes = pd.Series(np.abs(found.lags)).groupby(stretches).transform("max").to_numpy()
    lengths = np.bincount(stretches, found.lags != 0)[stretches]
    is_whole = np.bincount(stretches)[stretches] == np.bincount(timeline.runs)[timeline.runs]
    return replace(found, lags=found.lags * (is_whole | (lengths >= SHORTEST_LAG * sizes)))


def without_doubtful_spans(chain: Chain, found: Alignment) -> Alignment:
    """A stuck span stands where a third of its denials are flat, or if such spans are common.

    A model that is merely unsure of an action errs for as long as that action is held.
    """
    denials, is_stuck = chain.log_odds_against(found.renamed, slice(None)), found.is_stuck.copy()
    if (is_flat := is_stuck & (denials > FLAT_DENIAL)).mean() > OFTEN:
        return replace(found, is_often_stuck=True)
    for start, stop in spans_of(found.is_stuck):
        needed = max(2, int(np.count_nonzero(denials[start:stop])) / 3)
        is_stuck[start:stop] = is_flat[start:stop].sum() >= needed
    return replace(found, is_stuck=is_stuck)


def shared_lag(found: Alignment) -> int:
    """The lag that nearly every episode has throughout, or more. It is 0 if some are in step."""
    timeline = found.timeline
    # A lag shows only where the label changes.
    changes = found.labels != timeline.later(found.labels, -1, found.labels)
    rows = np.flatnonzero(changes & ~found.is_stuck)
    if not len(rows):
        return int(found.lags[0])
    lags = pd.Series(found.lags[rows])
    if (lags != (usual := lags.mode()[0])).mean() < IN_STEP:
        return int(usual)
    by_run = lags.groupby(timeline.runs[rows])
    least = by_run.transform("min").quantile(IN_STEP, "lower")
    most = by_run.transform("max").quantile(1 - IN_STEP, "higher")
    return int(least if least > 0 else most if most < 0 else 0)


def propose_renamings(chain: Chain, found: Alignment) -> dict[int, np.ndarray]:
    """By run, the label permutation that fits its transitions best, unless that changes nothing."""
    timeline, probabilities = found.timeline, chain.label_probabilities
    # The lags and stuck spans that were found may be a swap that was misread.
    readings = [found.recorded, timeline.later(found.recorded, found.lags, NO_LABEL)]
    disagreements = np.bincount(timeline.runs, found.recorded != probabilities.argmax(axis=1))
    proposed = {}
    for run in np.flatnonzero(disagreements > 2).tolist():
        rows = slice(timeline.starts[run], timeline.stops[run])
        fits = [_best_permutation(labels[rows], probabilities[rows]) for labels in readings]
        _, permutation = max(fits, key=lambda fit: fit[0])
        if (permutation != np.arange(len(permutation))).any():
            proposed[run] = permutation
    return proposed


def _best_permutation(labels: np.ndarray, probabilities: np.ndarray) -> tuple[float, np.ndarray]:
    """And the mean log-likelihood of the labels under it."""
    permutation, is_labelled = np.arange(probabilities.shape[1]), labels != NO_LABEL
    if not is_labelled.any():
        return -np.inf, permutation
    labels, probabilities = labels[is_labelled], probabilities[is_labelled]
    present = np.union1d(labels, probabilities.argmax(axis=1))
    totals = (labels == present[:, None]) @ np.log(probabilities[:, present] + 1e-12)
    # A nat for each label that keeps its name.
    old, new = linear_sum_assignment(totals + np.eye(len(present)), maximize=True)
    permutation[present] = present[new]
    return totals[old, new].sum() / len(labels), permutation


def worth_their_cost(proposed: dict[int, np.ndarray], gains: np.ndarray) -> dict[int, np.ndarray]:
    """A permutation that other episodes show too needs less evidence.

    Args:
        gains: by run, how much likelier its labels are once renamed, in nats.
    """
    gains = gains - COST_OF_A_NUMBER
    likely = {run: names for run, names in proposed.items() if gains[run] > 0}
    counts = Counter(names.tobytes() for names in likely.values())
    return {
        run: names
        for run, names in likely.items()
        if gains[run] > np.log(len(gains) / (counts[names.tobytes()] - 1 + FALSE_ALARM_RATE))
    }
