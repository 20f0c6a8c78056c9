"""A span in which the robot did not do what the command says, as when it was clipped or blocked."""

from collections.abc import Iterator

import numpy as np

from usn.audit.continuous.trace import NEVER, Bar, Fix, Scan, Trace

BAR = Bar(least=60, multiple=8, most=1500)
# What it costs, in nats, to replace a value. A fix that keeps the values is preferred.
FILLING_COST = 3.0
# Friction and load move a real joint this far from its command.
LEAST_SPREAD = 0.1
PLAIN_FROM = 0.85


def scan(trace: Trace) -> Iterator[Scan]:
    # A few wild rows are scattered errors, and must not carry a span between them.
    misfit = np.minimum(trace.misfit, np.abs(trace.residuals) / LEAST_SPREAD)
    ceiling = np.minimum.reduce([np.roll(misfit, by, axis=0) for by in (-1, 0, 1)])
    totals = np.cumsum(np.pad(ceiling - FILLING_COST, [(1, 0), (0, 0)]), axis=0)
    rises = totals - np.minimum.accumulate(totals)
    stops, nats = rises.argmax(axis=0), rises.max(axis=0)

    def fix(channel: int) -> Fix:
        start = max(int(totals[: stops[channel] + 1, channel].argmin()) - 1, 0)
        stop = min(int(stops[channel]) + 1, len(trace))
        is_lost = np.zeros(trace.actions.shape, bool)
        is_lost[start:stop, channel] = True
        errors = trace.residuals[start:stop, channel]
        size = float(errors[np.abs(errors).argmax()] * trace.recording.scale[channel])
        message = (
            f"{trace.recording.names[channel]} is up to {abs(size):.3g} "
            f"{'above' if size > 0 else 'below'} what the states show"
        )
        is_sure = _may_be_filled(trace, channel)
        return Fix(
            "unreached",
            message,
            trace.filled(is_lost),
            channel,
            size,
            (start, stop),
            1 if is_sure else NEVER,
        )

    yield Scan("unreached", BAR, nats / trace.strangeness**2, nats, fix)


def _may_be_filled(trace: Trace, channel: int) -> bool:
    """Only where the effect shows plainly, since a model of habits fails in a new situation.

    Never a position: one that is commanded past an obstacle is a force, as in a grasp.
    """
    coupling = trace.recording.couplings[channel]
    is_plain = coupling and coupling.relation == "rate" and coupling.correlation >= PLAIN_FROM
    return bool(is_plain and trace.is_sure[channel] and not trace.recording.twins[channel])
