"""Two channels that stand in each other's place."""

from collections.abc import Iterator

import numpy as np

from usn.audit.continuous.trace import Bar, Fix, Scan, Trace, decisive

BAR = Bar(least=1.0, multiple=5, most=2)
SUSPECTS = 2
# In nats a row. Two offsets can mimic a swap of two still channels, and the swap is simpler.
SIMPLICITY = 2.0


def scan(trace: Trace) -> Iterator[Scan]:
    before, recording = (np.abs(trace.residuals) * trace.weights).mean(axis=0), trace.recording
    if len(before) < 2:
        return
    own_units = trace.actions * recording.scale + recording.centre
    expected = trace.predicted * recording.scale + recording.centre
    weights = trace.weights / recording.scale
    trials = []
    for first in np.argsort(-before)[:SUSPECTS].tolist():
        in_first = (np.abs(own_units - expected[:, [first]]) * weights[:, [first]]).mean(axis=0)
        in_other = (np.abs(own_units[:, [first]] - expected) * weights).mean(axis=0)
        together, after = before[first] + before, in_first + in_other
        other = int(np.where(np.arange(len(before)) == first, np.inf, after - together).argmin())
        trials.append((together[other] - after[other], together[other], first, other))
    removed, together, *pair = max(trials)
    first, second = sorted(pair)

    def fix(_: int) -> Fix:
        actions, both = trace.actions.copy(), [first, second]
        actions[:, both] = (own_units[:, both[::-1]] - recording.centre[both]) / recording.scale[
            both
        ]
        message = f"{recording.names[first]} and {recording.names[second]} are swapped"
        return Fix("swapped", message, actions, first, second)

    nats = len(trace) * (removed + SIMPLICITY)
    yield Scan(
        "swapped", BAR, np.array([decisive(together, together - removed)]), np.array([nats]), fix
    )
