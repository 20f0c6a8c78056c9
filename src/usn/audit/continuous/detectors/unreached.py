"""A span in which the robot did not do what the command says, as when it was clipped or blocked.

That is not repaired unasked. The operator did give the command, and in a grasp it is the force.
"""

from collections.abc import Iterator

import numpy as np

from usn.audit.continuous.detectors.calibration import offset_fix
from usn.audit.continuous.trace import NEVER, Bar, Fix, Scan, Trace, best_spans

BAR = Bar(least=60, multiple=8, most=1500)
# What it costs, in nats, to replace a value. A fix that keeps the values is preferred.
FILLING_COST = 3.0
# Friction and load move a real joint this far from its command.
LEAST_SPREAD = 0.1
SHORTEST_OFFSET, STEADY_WITHIN = 20, 0.15


def scan(trace: Trace) -> Iterator[Scan]:
    misfit = np.minimum(trace.misfit, np.abs(trace.residuals) / LEAST_SPREAD)
    # A few wild rows are scattered errors, and must not carry a span between them.
    ceiling = np.minimum.reduce([np.roll(misfit, by, axis=0) for by in (-1, 0, 1)])
    nats, starts, stops = best_spans(ceiling - FILLING_COST)

    def fix(channel: int) -> Fix:
        return _fix(
            trace,
            channel,
            max(int(starts[channel]) - 1, 0),
            min(int(stops[channel]) + 1, len(trace)),
        )

    yield Scan("unreached", BAR, nats / trace.strangeness**2, nats, fix)


def _fix(trace: Trace, channel: int, start: int, stop: int) -> Fix:
    errors, moves = trace.residuals[start:stop, channel], trace.predicted[start:stop, channel].std()
    # An error that stays the same while the joint moves is a slipped calibration.
    if len(errors) >= SHORTEST_OFFSET and errors.std() < STEADY_WITHIN * min(
        moves, abs(errors.mean())
    ):
        return offset_fix(trace, channel, float(np.median(errors)))
    is_lost = np.zeros(trace.actions.shape, bool)
    is_lost[start:stop, channel] = True
    size = float(errors[np.abs(errors).argmax()] * trace.recording.scale[channel])
    message = (
        f"{trace.recording.names[channel]} is up to {abs(size):.3g} "
        f"{'above' if size > 0 else 'below'} what the states show"
    )
    return Fix("unreached", message, trace.filled(is_lost), channel, size, (start, stop), NEVER)
