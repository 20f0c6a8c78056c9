"""A command that stays exactly as it was while the states show another."""

from collections.abc import Iterator

import numpy as np

from usn.audit.continuous.trace import NEVER, Bar, Fix, Scan, Trace, is_one_channel
from usn.audit.faults import count_of

BAR = Bar(least=30, multiple=5, most=60)
# One channel often rests at a bound or at zero, which a linear model smooths over.
CHANNEL_BAR = Bar(least=100, multiple=8, most=600)
# A long hold where holds are rare counts too, but for no more than this share of the bar.
FOR_RARITY = 0.8
SHORTEST = 4
USUAL_MISFIT = 1.0
# In spreads. A channel that would have stayed about where it was is left as it is.
CHANGED_FROM, WRONG_FROM = 1.5, 4.0


def scan(trace: Trace) -> Iterator[Scan]:
    is_held = np.diff(trace.actions, axis=0, prepend=np.nan) == 0
    excess = (trace.misfit - USUAL_MISFIT) * (trace.timed_weights > 0)
    whole_rate, rates = trace.recording.hold_rates
    # A channel that would have stayed there anyway is no argument against it.
    together = np.maximum(excess, -0.1 * USUAL_MISFIT).sum(axis=1, keepdims=True)
    rarity = -0.3 * np.log(whole_rate + 1e-4)
    nats, spans = _worst_holds(is_held.all(axis=1, keepdims=True), together, rarity, BAR)
    yield Scan("stuck", BAR, nats, nats, lambda _: _fill(trace, spans[0], None))
    if is_held.shape[1] > 1:
        is_inside = (trace.actions != trace.recording.bounds[:, None]).all(axis=0)
        rarities = -0.5 * np.log(rates + 1e-4) * is_inside
        own, own_spans = _worst_holds(is_held, excess, rarities, CHANNEL_BAR)
        yield Scan("channel stuck", CHANNEL_BAR, own, own, lambda c: _fill(trace, own_spans[c], c))


def _worst_holds(
    is_held: np.ndarray, excess: np.ndarray, rarity: np.ndarray, bar: Bar
) -> tuple[np.ndarray, np.ndarray]:
    """For each column, the most evidence that one hold has, and that hold's span."""
    rows = np.arange(len(is_held))[:, None]
    began = np.maximum.accumulate(np.where(is_held, 0, rows))
    totals = np.cumsum(excess, axis=0)
    sums = (totals - np.take_along_axis(totals, began, axis=0)).clip(min=0)
    sums += np.minimum((rows - began - SHORTEST) * rarity, FOR_RARITY * bar.least)
    sums *= is_held & ~np.roll(is_held, -1, axis=0) & (rows - began >= SHORTEST)
    ends = sums.argmax(axis=0), np.arange(is_held.shape[1])
    return sums[ends], np.column_stack([began[ends] + 1, ends[0] + 1])


def _fill(trace: Trace, span: np.ndarray, channel: int | None) -> Fix:
    start, stop = span.tolist()
    start -= start == 1  # With nothing before it, the first held value is in doubt too.
    is_lost, misfit = np.zeros(trace.actions.shape, bool), trace.misfit[start:stop].mean(axis=0)
    change = np.abs(trace.predicted - trace.predicted[max(start - 1, 0)]) * trace.timed_weights
    is_stuck = (change[start:stop].mean(axis=0) > CHANGED_FROM) | (misfit > WRONG_FROM)
    if channel is not None:
        is_stuck = np.arange(len(misfit)) == channel
    is_sure = bool((is_stuck & trace.is_sure).any())
    is_lost[start:stop] = is_stuck & trace.is_sure if is_sure else is_stuck
    subject = "the command" if channel is None else trace.recording.names[channel]
    message = (
        f"{subject} is stuck for {count_of(stop - start, 'row')}, but the states show it change"
    )
    return Fix(
        "stuck",
        message,
        trace.filled(is_lost),
        channel,
        stop - start,
        (start, stop),
        1 if is_sure and not is_one_channel(is_lost) else NEVER,
    )
