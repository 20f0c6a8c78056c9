"""An action that merely repeats the state."""

from collections.abc import Iterator

import numpy as np

from usn.audit.continuous.copies import Copy
from usn.audit.continuous.recording import Recording
from usn.audit.continuous.trace import NEVER, Fix, Trace
from usn.audit.faults import Fault

# Equal digits on row after row leave no doubt.
STRENGTH = 100.0


def in_episode(trace: Trace) -> Fix | None:
    """Where most episodes are no copies, the model knows what the command would have been."""
    recording = trace.recording
    episode = recording.episodes[trace.start]
    copies = [c for c in recording.copies if c.in_episodes[episode] and not c.is_the_rule]
    if not copies:
        return None
    is_copy = np.isin(np.arange(len(trace.is_sure)), [copy.channel for copy in copies])
    is_sure = (is_copy & trace.is_sure).any()
    is_lost = np.broadcast_to(is_copy & trace.is_sure if is_sure else is_copy, trace.actions.shape)
    channel = copies[0].channel if is_copy.sum() == 1 else None
    needed = 1 if is_sure else NEVER
    return Fix(
        "copy", _words(recording, copies), trace.filled(is_lost), channel, applied_from=needed
    )


def in_whole_file(recording: Recording) -> Iterator[Fault]:
    rule = [copy for copy in recording.copies if copy.is_the_rule]
    leaks = [copy for copy in rule if "action" in recording.state_name(copy.column).lower()]
    if leaks:
        message = f"{_words(recording, leaks)}, which therefore proves nothing"
        yield Fault("leak", message, 1, channel=leaks[0].column)
    if copies := [copy for copy in rule if copy not in leaks]:
        message = (
            f"{_words(recording, copies)}. That is right for a robot guided by hand; otherwise "
            "the commands were lost"
        )
        yield Fault("copy", message, 1, channel=copies[0].channel if len(copies) == 1 else None)


def _words(recording: Recording, copies: list[Copy]) -> str:
    first, others = copies[0], len({copy.channel for copy in copies}) - 1
    state = f"the {'next ' * first.offset}state's {recording.state_name(first.column)}"
    more = f", and {others} more likewise" if others else ""
    return f"{recording.names[first.channel]} is an exact copy of {state}{more}"
