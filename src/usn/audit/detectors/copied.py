"""A state column that repeats the action, or an action that merely repeats the state."""

from collections.abc import Iterator, Sequence

import numpy as np

from usn.audit.detectors.base import Detector, Values
from usn.audit.episode import Hypothesis
from usn.audit.faults import Fault, count_of
from usn.audit.models.base import ActionModel
from usn.audit.models.copies import FEWEST_CHANGES, MOST_MISSES, Copy, is_echo


class Copied(Detector):
    def in_file(self, model: ActionModel) -> Iterator[Fault]:
        columns = model.sample.recorded.observation_space.feature_names
        named = [(own, columns[own.column]) for own in model.copies if own.share >= 0.5]
        for copy, name in [(own, name) for own, name in named if own.channel is None]:
            delay = count_of(copy.delay, "row")
            which = f"the label of {delay} before" if copy.delay else "its row's label"
            message = (
                f"column '{name}' copies {which} in {copy.share:.1%} of the rows, so it would "
                "vouch for wrong labels too. It was set aside. If the logger put it there, drop it "
                "before you train; if the demonstrator could see it, keep it"
            )
            yield Fault("leak", message, copy.share, channel=copy.column, size=copy.delay)
        named = [(own, name) for own, name in named if own.channel is not None]
        if leaks := [(own, name) for own, name in named if is_echo(name)]:
            message = f"{_in_words(leaks, model.names)}, which therefore proves nothing"
            yield Fault("leak", message, channel=leaks[0][0].column)
        if copies := [own for own in named if own not in leaks]:
            message = (
                f"{_in_words(copies, model.names)}. That is right for a robot guided by hand; "
                "otherwise the commands were lost"
            )
            yield Fault("copy", message, channel=copies[0][0].channel if len(copies) == 1 else None)

    def in_channels(self, episode: Values) -> Iterator[Hypothesis]:
        """Where most episodes are no copies, the model knows what the command would have been."""
        evidence = episode.evidence
        if not (copies := [own for own in evidence.channels.copies if _holds(own[0], episode)]):
            return
        is_copy = np.isin(np.arange(len(episode.names)), [own.channel or 0 for own, _ in copies])
        fix = evidence.filled(episode.actions, np.broadcast_to(is_copy, episode.actions.shape))
        channel = copies[0][0].channel if is_copy.sum() == 1 else None
        objection = "the commands are lost, so the fix can only guess at them"
        message = _in_words(copies, episode.names)
        # Equal digits on row after row leave no doubt.
        yield Hypothesis("copy", message, channel=channel, fix=fix, objection=objection)


def _holds(copy: Copy, episode: Values) -> bool:
    values = episode.actions[: len(episode) - copy.delay, copy.channel].astype(np.float32)
    states = episode.observations.reshape(len(episode), -1)[copy.delay :, copy.column]
    is_equal = (states.astype(np.float32) == values)[1:][np.diff(values) != 0]
    return len(is_equal) >= FEWEST_CHANGES and (~is_equal).sum() <= 1 + MOST_MISSES * len(is_equal)


def _in_words(copies: Sequence[tuple[Copy, str]], names: Sequence[str]) -> str:
    (first, column), others = copies[0], len({own.channel for own, _ in copies}) - 1
    state = f"the {'next ' * bool(first.delay)}state's '{column}'"
    more = f", and {others} more likewise" if others else ""
    return f"{names[first.channel or 0]} is an exact copy of {state}{more}"
