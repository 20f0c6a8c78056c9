"""What holds for a file of continuous actions as a whole, in sentences."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from usn.audit.faults import Fault, count_of
from usn.data.value import Demonstrations
from usn.repair.episodes import source_episodes

EPISODE_LONG = ("offset", "gain", "sign", "swapped", "lag", "copy")
FEWEST_IN_A_GROUP = 3
ALIKE_WITHIN = 0.3
LISTED = 6

NOTHING_TO_LEARN = (
    "The actions were not judged: there are too few rows, or no state column but copies of them."
)
FEW_EPISODES = "There are too few episodes to tell a miscalibrated one from the rest."


def about_channels(channels: pd.DataFrame) -> Iterator[str]:
    if len(lags := channels["lag"].dropna()) and lags.min() >= 0:
        low, high = lags.min(), lags.max()
        rows = count_of(high, "row") if low == high else f"{low} to {high} rows"
        yield f"The states follow their commands after {rows}. That lag is normal, and no fault."
    reasons = {
        "constant": "never change, so cannot be judged",
        "values only": "do not show in the states, so are checked only for unusual values",
        "no": "do not show in the states, so cannot be judged",
    }
    for judged, reason in reasons.items():
        if names := channels.loc[channels["judged"] == judged, "name"].tolist():
            yield f"Channels that {reason}: {_listed([repr(name) for name in names])}."


def shared_faults(recorded: Demonstrations, faults: Sequence[Fault]) -> Iterator[str]:
    """A sentence for each fault that several episodes share."""
    ids, by_kind = source_episodes(recorded), defaultdict(list)
    for fault in faults:
        if fault.span and fault.kind in EPISODE_LONG:
            by_kind[fault.kind, fault.channel].append(fault)
    for alike in (group for own in by_kind.values() for group in _by_size(own)):
        episodes = np.unique([recorded.episodes[fault.span[0]] for fault in alike if fault.span])
        if len(episodes) < FEWEST_IN_A_GROUP:
            continue
        first, last = episodes[[0, -1]]
        if len(episodes) <= last - first:
            place = f"In {len(episodes)} episodes ({_listed(ids[episodes].tolist())})"
        elif last == recorded.n_episodes - 1:
            place = f"From episode {ids[first]} on"
        else:
            place = f"In episodes {ids[first]} to {ids[last]}"
        yield f"{place}, {alike[len(alike) // 2].message}."


def _by_size(faults: list[Fault]) -> Iterator[list[Fault]]:
    faults, start = sorted(faults, key=lambda fault: fault.size or 0), 0
    for at, fault in enumerate(faults):
        size, before = fault.size or 0, faults[max(at - 1, 0)].size or 0
        tolerance = 0 if fault.kind in ("swapped", "lag") else ALIKE_WITHIN
        if size - before > tolerance * abs(size - (fault.kind == "gain")):
            yield faults[start:at]
            start = at
    yield faults[start:]


def _listed(names: list[object]) -> str:
    more = f" and {len(names) - LISTED} more" if len(names) > LISTED else ""
    return ", ".join(map(str, names[:LISTED])) + more
