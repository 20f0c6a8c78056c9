"""Recordings of one task as one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from usn.data.value import Demonstrations


def end_to_end(parts: Sequence[Demonstrations]) -> Demonstrations:
    """They must have the same spaces, but for the count of plain actions."""

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(part, name) for part in parts])

    offsets = np.cumsum([0, *(part.n_episodes for part in parts[:-1])]).tolist()
    shifted = list(zip(offsets, parts, strict=True))
    rewards = [np.full(len(p), np.nan) if p.rewards is None else p.rewards for p in parts]
    given = [part.annotations for part in parts if part.annotations]
    who = [
        np.full(len(p), "", object) if p.demonstrators is None else p.demonstrators for p in parts
    ]
    return replace(
        max(parts, key=lambda part: part.n_actions),
        observations=joined("observations"),
        actions=joined("actions"),
        episodes=np.concatenate([part.episodes + offset for offset, part in shifted]),
        terminated=joined("terminated"),
        truncated=joined("truncated"),
        rewards=None if all(part.rewards is None for part in parts) else np.concatenate(rewards),
        final_observations={
            episode + offset: state
            for offset, part in shifted
            for episode, state in part.final_observations.items()
        },
        timestamps=None if any(p.timestamps is None for p in parts) else joined("timestamps"),
        has_blanks=True,
        annotations=replace(given[0], labels=np.vstack([g.labels for g in given]))
        if given
        else None,
        demonstrators=np.concatenate(who)
        if any(p.demonstrators is not None for p in parts)
        else None,
        fps=parts[0].fps if len({part.fps for part in parts}) == 1 else None,
    )
