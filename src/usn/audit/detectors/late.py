"""A joint that answers later than it does in the other episodes, while the rest keep their time."""

from collections.abc import Iterator

import numpy as np

from usn.audit.detectors.base import Screen
from usn.audit.episode import LONGEST_LAG
from usn.audit.faults import Fault
from usn.audit.models.continuous.couplings import STRIDE, WEAK
from usn.audit.models.courses import Courses
from usn.audit.sampling import FEWEST_EPISODES, FEWEST_ROWS, evenly
from usn.audit.screening import Screening
from usn.audit.sensors import late_joint

LAGS = np.arange(2 * LONGEST_LAG)
FEWEST_LATE = 3  # In rows. Friction makes a row or two.
ROWS_COMPARED = 200


class Late(Screen):
    """A model would learn a lag that many episodes share, and then blame the others' commands."""

    def before_fitting(self, screening: Screening) -> Iterator[Fault]:
        judged = screening.judged
        episodes = np.flatnonzero(judged.lengths >= len(LAGS) + FEWEST_ROWS)
        if not screening.is_of_a_robot or len(episodes) < FEWEST_EPISODES:
            return
        channels, columns = Courses(judged, episodes).matched()
        if len(channels) < 3:
            return
        errors = np.ma.array(
            [_errors(screening, own, channels, columns) for own in episodes.tolist()]
        )
        lags = np.ma.masked_where(errors.min(axis=1) > 1 - WEAK, errors.argmin(axis=1))
        usual = np.ma.median(lags, axis=0).filled(0).astype(int)
        delays, at_usual = lags - usual, errors[:, usual, range(len(usual))]
        is_late = (delays >= FEWEST_LATE) & (errors.min(axis=1) < at_usual / 2)
        in_step = (np.abs(delays) < FEWEST_LATE).filled(False).sum(axis=1, keepdims=True)
        is_late = is_late.filled(False) & (lags.count(axis=0) >= FEWEST_EPISODES)
        is_late &= in_step > is_late.sum(axis=1, keepdims=True)
        names, faults = judged.observation_space.feature_names, []
        for at, pair in np.argwhere(is_late).tolist():
            span, delay = screening.span_of(episodes[at]), int(delays[at, pair])
            faults.append(late_joint(span, names, int(columns[pair]), delay))
            screening.is_stale[span[1] - delay : span[1]] = True
        screening.undo(faults)
        yield from faults


def _errors(
    screening: Screening, episode: int, channels: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """(lags, pairs) the share of the commands' changes that the states' changes leave over."""
    start, stop = screening.span_of(episode)
    actions, states = (
        screening.judged.actions[start:stop],
        screening.judged.observations[start:stop],
    )
    commands, answers = (
        own[STRIDE:] - own[:-STRIDE]
        for own in (actions[:, channels], states[:, columns].astype(np.float32))
    )
    rows = evenly(np.arange(1, len(commands) - LAGS[-1]), ROWS_COMPARED)
    sizes = np.abs(commands[rows]).sum(axis=0)
    left = np.abs(answers[rows + LAGS[:, None]] - commands[rows]).sum(axis=1)
    return np.divide(left, sizes, out=np.ones_like(left), where=sizes > 0)
