"""Single values that neither the states nor their neighbours bear out."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from usn.audit.continuous.trace import NEVER, Bar, Fix, Scan, Trace, is_one_channel
from usn.audit.faults import count_of

BAR = Bar(least=15, multiple=5, most=30)
WILD_FROM, SMALLEST_ERROR = 6.0, 0.15
# Where this share of the values is wild, less evidence will do, and neighbours are no guide.
DENSE_FROM, WILD_AMONG_MANY_FROM = 0.15, 3.0
NEIGHBOURS = 7
# The action must stand out from its neighbours by this share of its error. If only the prediction
# does, the state is what is odd.
STANDS_OUT = 0.5


def scan(trace: Trace) -> Iterator[Scan]:
    errors = np.abs(trace.residuals)
    may_be_wild = (errors > SMALLEST_ERROR) & (trace.is_sure | trace.is_switch)
    is_wild = may_be_wild & (trace.misfit > WILD_FROM)
    for channel in np.flatnonzero(is_wild.any(axis=0)):
        for values, share in [(trace.residuals, 0.7), (trace.actions, STANDS_OUT)]:
            own = values[:, channel]
            usual = ndimage.median_filter(own, NEIGHBOURS, mode="mirror")
            is_wild[:, channel] &= np.abs(own - usual) > share * errors[:, channel]
    nats = np.sum(trace.misfit[is_wild] - WILD_FROM / 2, keepdims=True)
    are_dense = (is_wild.mean(axis=0) >= DENSE_FROM) & ~trace.is_switch
    is_wild |= are_dense & may_be_wild & (trace.misfit > WILD_AMONG_MANY_FROM)

    def fix(_: int) -> Fix:
        rows, channels = np.nonzero(is_wild)
        channel = int(channels[0]) if len(set(channels)) == 1 else None
        where = "" if channel is None else f" of {trace.recording.names[channel]}"
        message = f"the states contradict {count_of(len(rows), 'single value')}{where}"
        span = int(rows[0]), int(rows[-1]) + 1
        actions, needed = trace.filled(is_wild), NEVER if is_one_channel(is_wild) else 1
        return Fix("scattered", message, actions, channel, len(set(rows)), span, needed)

    yield Scan("scattered", BAR, nats, nats, fix)
