"""Labels that have one another's names, or two channels that stand in each other's place."""

from collections.abc import Iterator

import numpy as np

from usn.audit.detectors.base import Detector, Labels, Values
from usn.audit.episode import Episode, Hypothesis
from usn.audit.faults import count_of


class Swapped(Detector):
    def in_labels(self, episode: Labels) -> Iterator[Hypothesis]:
        evidence = episode.evidence
        if (is_swapped := evidence.causes == "swapped").any():
            renaming = dict(zip(evidence.actions.tolist(), evidence.renamed.tolist(), strict=True))
            count = int(is_swapped.sum())
            message = f"{in_words(renaming, episode)}, in {count_of(count, 'label')}"
            fix = evidence.filled(episode.actions, is_swapped)
            yield episode.propose("swapped", message, fix, size=count)

    def in_channels(self, episode: Values) -> Iterator[Hypothesis]:
        actions, evidence = episode.actions, episode.evidence
        before = evidence.misfits(actions).sum(axis=0)
        if len(before) < 2:
            return
        first = int(before.argmax())
        in_other = evidence.misfits(np.broadcast_to(actions[:, [first]], actions.shape)).sum(axis=0)
        in_first = evidence.weights[:, first] @ np.abs(actions - evidence.guess[:, [first]])
        gains = before[first] + before - in_first - in_other
        # Both must be wrong. Anything fits in a channel that is loosely judged.
        gains[before <= 2 * in_other] = gains[first] = -np.inf
        if gains.max() <= 0:
            return
        first, second = sorted([first, int(gains.argmax())])
        fix = actions.copy()
        fix[:, [first, second]] = actions[:, [second, first]]
        message = f"{episode.names[first]} and {episode.names[second]} are swapped"
        yield episode.propose("swapped", message, fix, 0, channel=first, size=second)


def in_words(renaming: dict[int, int], episode: Episode) -> str:
    names = episode.names
    moved = {old: new for old, new in sorted(renaming.items()) if old != new}
    if len(pair := sorted({*moved, *moved.values()})) == 2:
        return f"{names[pair[0]]} and {names[pair[1]]} are swapped"
    return ", ".join(f"{names[old]} stands for {names[new]}" for old, new in moved.items())
