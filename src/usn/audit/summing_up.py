"""What the faults of single episodes say of the recording as a whole."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

import numpy as np

from usn.audit.episode import PHYSICS, PHYSICS_SHARE
from usn.audit.faults import Fault, alike
from usn.audit.trust import Grade
from usn.data.value import Demonstrations
from usn.repair.conversions import STATE
from usn.repair.episodes import source_episodes

LISTED = 6

SENSOR = "the state departs from the other episodes and the action does not, so it may be a sensor"
EITHER_SIDE = "neither the action nor the state departs from the other episodes"
LIKE_UNSAFE_ONES = "most faults like it, or most in its episode, are not safe to fix"
HALF_UNDERSTOOD = "most episodes depart from the model in that channel, so the model may be wrong"


def withdraw_by_groups(faults: Sequence[Fault], episodes: np.ndarray, model: Grade) -> None:
    """Faults of continuous actions that may share a cause stand or fall together."""
    local = [own for own in faults if own.span and own.channels is not None and len(own.rows)]
    for group in alike([fault for fault in local if np.isfinite(fault.blame)]):
        blame = sum(fault.blame for fault in group)
        # One cause makes them alike, so many faint signs are no surer than one.
        for fault in group if blame <= len(group) * np.log(1.1) else []:
            fault.objection = SENSOR if blame < -np.log(2) else EITHER_SIDE
    groups = defaultdict[object, list[Fault]](list)
    for fault in local:
        groups["offset" if fault.kind == "gain" else fault.kind, fault.channel].append(fault)
        if fault.objection != PHYSICS:
            groups[int(episodes[fault.rows[0]])].append(fault)
    unsafe = [own for own in groups.values() if 2 * sum(bool(f.objection) for f in own) > len(own)]
    for fault in chain(*unsafe):
        fault.objection = fault.objection or LIKE_UNSAFE_ONES
    touched = [(own, set(np.unique(np.asarray(own.channels)).tolist())) for own in local]
    departures = {(channel, episodes[fault.rows[0]]) for fault, own in touched for channel in own}
    counts = Counter(channel for channel, _ in departures)
    for fault, own in touched if model.reliability != "good" else []:
        if all(2 * counts[channel] > episodes[-1] + 1 for channel in own):
            fault.objection = fault.objection or HALF_UNDERSTOOD


def grades(recorded: Demonstrations, faults: Sequence[Fault]) -> Iterator[Grade]:
    """A repair takes most of the recording for right, and so cannot vouch for rewriting most."""
    is_changed = np.zeros(len(recorded), bool)
    for fault in faults:
        is_changed[fault.rows] |= fault.is_applied and not fault.is_asked_for
    if 2 * is_changed.sum() > len(recorded):
        reason = f"The repair changes {is_changed.mean():.0%} of the rows, so it rests on a"
        yield Grade("limited", [f"{reason} minority. Review it before you use it."])


def discount_offers(suspicion: np.ndarray, faults: Sequence[Fault]) -> None:
    """A fault that is only offered has another explanation, in which the action is right.

    Physics is the likelier one, and more so if many episodes show it in the same channel.
    """
    offered = [fault for fault in faults if fault.objection]
    stalls = Counter(fault.channel for fault in offered if fault.objection == PHYSICS)
    for fault in offered:
        ceiling = PHYSICS_SHARE / stalls[fault.channel] if fault.objection == PHYSICS else 1 / 2
        suspicion[fault.rows] = np.minimum(suspicion[fault.rows], ceiling)
        fault.score = min(fault.score, ceiling)
    for fault in faults if offered else []:
        if fault.is_applied and fault.channels is not None:
            suspicion[fault.rows] = np.maximum(suspicion[fault.rows], fault.score)


def shared_faults(recorded: Demonstrations, faults: Sequence[Fault]) -> Iterator[str]:
    """A sentence for each convention, and each fault of a channel that several episodes share."""
    ids = source_episodes(recorded)
    spans = pairwise([*recorded.first_rows.tolist(), len(recorded)])
    whole = {span: episode for episode, span in enumerate(spans)}
    of_episodes = [fault for fault in faults if fault.span in whole]
    by_rule = defaultdict[str, list[Fault]](list)
    for fault in of_episodes:
        if fault.kind == "convention":
            by_rule[fault.message].append(fault)
    of_channels = [
        own
        for own in of_episodes
        if (own.channels is not None and len(own.rows)) or own.stream == STATE
        if own.kind not in ("convention", "wrap", "missing")
    ]
    for group in [*by_rule.values(), *alike(of_channels)]:
        episodes = np.unique([whole[fault.span] for fault in group if fault.span])
        if len(episodes) <= 2 and group[0].kind != "convention":
            continue
        first, last = episodes[[0, -1]]
        if len(episodes) <= last - first:
            place = f"In {len(episodes):,} episodes ({listed(ids[episodes].tolist())})"
        elif first == last:
            place = f"In episode {ids[first]}"
        elif last == recorded.n_episodes - 1 and group[0].kind != "convention":
            place = f"From episode {ids[first]} on"
        else:
            place = f"In episodes {ids[first]} to {ids[last]}"
        yield f"{place}, {group[len(group) // 2].message}."


def listed(names: Sequence[object], most: int = LISTED) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more
