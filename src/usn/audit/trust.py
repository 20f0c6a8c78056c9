"""How far an audit can be trusted, and what rows with known actions do to it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

from usn.audit.faults import Fault, alike, count_of
from usn.audit.thresholds import FALSE_ALARM_RATE
from usn.repair.trusted import Trusted

Reliability = Literal["good", "limited", "poor"]
_WORST_FIRST: tuple[Reliability, ...] = ("poor", "limited", "good")

# Shares of a constant guess's errors that a model avoids.
WELL_PREDICTED, BARELY_PREDICTED = 0.8, 0.25
# A trusted row may be wrong itself, or be one that the audit cannot be expected to get right.
EXCUSED = 0.04
FEWEST_TO_OVERTURN, FEWEST_TO_COUNT = 4, 20

REFUTED = "trusted rows contradict it, or a fault like it"


class Grade(NamedTuple):
    reliability: Reliability
    reasons: Sequence[str] = ()


class Estimate(NamedTuple):
    """The share of wrong labels, and its 95% interval if there are trusted rows."""

    rate: float
    interval: tuple[float, float] | None = None


def worst(*verdicts: Reliability) -> Reliability:
    return min(verdicts, key=_WORST_FIRST.index)


def predictability(probabilities: np.ndarray) -> float:
    """The share of a constant guess's errors that a model with these (N, K) answers avoids."""
    by_guessing = probabilities.mean(axis=0, dtype=np.float64).max()
    by_model = probabilities.max(axis=1).mean(dtype=np.float64)
    return float((by_model - by_guessing) / max(1 - by_guessing, 1e-9))


def by_misses(is_missed: np.ndarray, doubts: np.ndarray) -> Reliability:
    """Whether the audit, before it is told their answers, misses more rows than it expects to."""
    if not is_missed.any():
        return "good"
    misses, expected = int(is_missed.sum()), min(doubts.mean() + EXCUSED, 1)
    if stats.binom.sf(misses - 1, len(is_missed), expected) >= FALSE_ALARM_RATE:
        return "good"
    return "poor" if misses >= FEWEST_TO_OVERTURN else "limited"


def grade_by_trusted(
    trusted: Trusted, repaired: np.ndarray, suspicion: np.ndarray, differ: Callable[..., np.ndarray]
) -> Grade:
    rows = trusted.rows[trusted.is_sample]
    is_missed = differ(repaired[rows], trusted.actions[trusted.is_sample])
    reliability = by_misses(is_missed, np.minimum(suspicion[rows], 1 - suspicion[rows]))
    if reliability == "good":
        return Grade(reliability)
    then = "Nothing was changed unasked" if reliability == "poor" else "That is too few to act on"
    reason = (
        f"The audit gets {is_missed.sum():,} of the {len(rows):,} trusted rows wrong, which is "
        f"more than it expects to. {then}. Check the `trusted` faults, and add more rows."
    )
    return Grade(reliability, [reason])


def doubted_rows(
    trusted: Trusted, repaired: np.ndarray, differ: Callable[..., np.ndarray], names: Sequence[str]
) -> Iterator[Fault]:
    """The trusted rows that the audit would have got otherwise, for a person to check."""
    is_missed = differ(repaired[trusted.rows], trusted.actions) & trusted.is_sample
    for row, answer in zip(
        trusted.rows[is_missed].tolist(), trusted.actions[is_missed], strict=True
    ):
        message = "the audit reads another action here than the trusted row has"
        if not answer.ndim:
            message = (
                f"the audit reads {names[repaired[row]]}, and the trusted row has {names[answer]}"
            )
        yield Fault("trusted", message, span=(row, row + 1))


def withdraw_refuted(faults: Sequence[Fault], actions: np.ndarray, trusted: Trusted) -> None:
    """A fix that moves trusted rows away from their answers is only offered.

    So are those like it in the same channel, unless trusted rows bear more of them out.
    """

    def harm(fault: Fault) -> float:
        at = np.searchsorted(trusted.rows, fault.rows).clip(max=len(trusted.rows) - 1)
        answers = trusted.actions[at, *fault.cells[1:]]
        before, after = (np.abs(own - answers) for own in (actions[fault.cells], fault.actions))
        if fault.channels is None:
            before, after = np.sign(before), np.sign(after)
        return float(np.nansum(np.sign(after - before)[trusted.rows[at] == fault.rows]))

    for group in alike([own for own in faults if own.is_applied and not own.is_asked_for]):
        harms = list(map(harm, group))
        shared = sum(harms) if np.isfinite(group[0].blame) else 0
        for fault, own in zip(group, harms, strict=True):
            fault.objection = REFUTED if (own or shared) > 0 else ""


def overrule(repaired: np.ndarray, episodes: np.ndarray, trusted: Trusted) -> Iterator[Fault]:
    """Put the trusted rows' answers in. Each stretch that this changes is a fault."""
    if not len(trusted.rows):
        return
    # The review page holds its values in float32.
    differs = trusted.actions.astype(np.float32) != repaired[trusted.rows].astype(np.float32)
    at, *channels = np.nonzero(differs & ~np.isnan(trusted.actions))
    rows, answers = trusted.rows[at], trusted.actions[at, *channels]
    repaired[rows, *channels] = answers
    cuts = 1 + np.flatnonzero((np.diff(rows) > 1) | (np.diff(episodes[rows]) > 0))
    for own in np.split(np.arange(len(rows)), cuts) if len(rows) else []:
        start, stop = int(rows[own[0]]), int(rows[own[-1]]) + 1
        yield Fault(
            "scattered",
            f"trusted rows correct {count_of(stop - start, 'step')}",
            span=(start, stop),
            size=stop - start,
            rows=rows[own],
            actions=answers[own],
            channels=channels[0][own] if channels else None,
            is_asked_for=True,
        )


def estimate_noise(
    suspicion: np.ndarray, is_labelled: np.ndarray, trusted_rows: np.ndarray, is_wrong: np.ndarray
) -> Estimate:
    """The labelled rows' mean suspicion, unless the trusted rows rule that out.

    People check suspect rows first, so those and the others are counted apart.

    Args:
        suspicion: (N,), from before the trusted rows' answers were filled in.
        is_wrong: for each trusted row, whether its label is.
    """
    if not is_labelled.any():
        return Estimate(np.nan)
    if not is_labelled.all():
        suspicion, trusted_rows = suspicion[is_labelled], np.cumsum(is_labelled)[trusted_rows] - 1
    rate = float(suspicion.mean(dtype=np.float64))
    if not len(trusted_rows):
        return Estimate(rate)
    low = high = counted = 0.0
    for is_inside in (suspicion > 0.5, suspicion <= 0.5):
        share, checked = is_inside.mean(), is_wrong[is_inside[trusted_rows]]
        if len(checked):
            bounds = stats.binomtest(int(checked.sum()), len(checked)).proportion_ci()
            low, high = low + share * bounds.low, high + share * bounds.high
            counted += share * checked.mean()
        else:
            high, counted = high + share, counted + (suspicion * is_inside).mean()
    is_overruled = not low <= rate <= high and len(trusted_rows) >= FEWEST_TO_COUNT
    bounded = counted if is_overruled else np.clip(rate, low, high)
    return Estimate(float(bounded), (float(low), float(high)))
