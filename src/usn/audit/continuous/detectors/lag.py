"""Actions that stand earlier or later, against the states, than in the other episodes."""

from collections.abc import Iterator

import numpy as np

from usn.audit.continuous.trace import Bar, Fix, Scan, Trace, decisive
from usn.audit.faults import count_of

BAR = Bar(least=0.12, multiple=8, most=0.5, quantile=0.5)
CHANNEL_BAR = Bar(least=2.0, multiple=5)
# Each is a lag at the episode's first row and at its last.
LAGS = [(rows, rows) for rows in range(-12, 13) if rows]
LAGS += [(0, rows) for rows in (-8, -6, -4, -3, -2, 2, 3, 4, 5, 6, 8, 10, 12)]
FEWEST_ROWS = 20
# One channel must beat all of them by this factor, or the others merely stood still.
ALONE_COST = 0.7


def scan(trace: Trace) -> Iterator[Scan]:
    if len(trace) < FEWEST_ROWS:
        return
    # A small bias would hide a small lag.
    expected = trace.predicted + np.median(trace.residuals, axis=0)

    weights = trace.timed_weights * trace.is_free

    def misfit(lag: tuple[int, int]) -> np.ndarray:
        moved = trace.actions.take(_sources(len(trace), lag), axis=0, mode="clip")
        return np.einsum("nc,nc->c", np.abs(moved - expected), weights) / len(trace)

    before, after = misfit((0, 0)), np.array([misfit(lag) for lag in LAGS])
    best = int(after.sum(axis=1).argmin())
    removed = len(trace) * np.sum(before - after[best], keepdims=True)
    n_judged = max(trace.timed_weights.any(axis=0).sum(), 1)
    evidence = (decisive(before, after[best]) - decisive(after[best], before)).sum(keepdims=True)
    yield Scan(
        "lag", BAR, evidence / np.sqrt(n_judged), removed, lambda _: _undo(trace, LAGS[best], None)
    )
    if n_judged > 1:
        own, least = after.argmin(axis=0), after.min(axis=0)
        yield Scan(
            "channel lag",
            CHANNEL_BAR,
            decisive(before, least),
            ALONE_COST * len(trace) * (before - least),
            lambda channel: _undo(trace, LAGS[own[channel]], channel),
        )


def _sources(n_rows: int, lag: tuple[int, int]) -> np.ndarray:
    """The row in which each row's action was written, which may be past the episode."""
    rows = np.arange(n_rows)
    if lag[0] == lag[1]:
        return rows + lag[0]
    return np.rint(rows / (1 - lag[1] / (n_rows - 1))).astype(np.int64)


def _undo(trace: Trace, lag: tuple[int, int], channel: int | None) -> Fix:
    sources, first, last = _sources(len(trace), lag), *lag
    is_moved = np.arange(trace.actions.shape[1]) == channel if channel is not None else True
    moved = np.where(is_moved, trace.actions.take(sources, axis=0, mode="clip"), trace.actions)
    is_lost = ((sources < 0) | (sources >= len(trace)))[:, None] & is_moved
    subject = "the actions are" if channel is None else f"{trace.recording.names[channel]} is"
    amount = f"{count_of(abs(last), 'row')} {'late' if last > 0 else 'early'}"
    message = (
        f"{subject} {amount}"
        if first == last
        else f"{subject} in step at first, and {amount} by the end"
    )
    return Fix(
        "lag", message, trace.filled(np.broadcast_to(is_lost, moved.shape), moved), channel, last
    )
