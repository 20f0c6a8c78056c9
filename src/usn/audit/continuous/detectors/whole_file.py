"""What is off in every episode. It may be a convention, so it is reported and not applied."""

from collections.abc import Iterator

import numpy as np

from usn.audit.continuous.couplings import TWIN_WITHIN
from usn.audit.continuous.recording import Recording
from usn.audit.faults import Fault, count_of

SAME_QUANTITY_FROM, SAME_SCALE_WITHIN = 0.9, 0.2


def against_the_state(recording: Recording, repaired: np.ndarray) -> Iterator[Fault]:
    """An offset or a sign between a channel of the (N, C) actions and a state just like it."""
    rows = recording.rows_to_learn_from
    rows = rows[:: 1 + len(rows) // 20_000]
    for channel, coupling in enumerate(recording.couplings):
        if recording.twins[channel] or not coupling or coupling.relation != "position":
            continue
        command = repaired[rows, channel].astype(np.float64)
        state = recording.motion.later(rows, coupling.lag, coupling.column).astype(np.float64)
        if recording.periods[channel] or not (command.std() and state.std()):
            continue
        correlation, ratio = np.corrcoef(command, state)[0, 1], command.std() / state.std()
        if abs(correlation) < SAME_QUANTITY_FROM or abs(np.log(ratio)) > SAME_SCALE_WITHIN:
            continue
        sign, scale = np.sign(correlation), recording.scale[channel]
        offset = float(np.median(command - sign * state))
        offset *= abs(offset) > TWIN_WITHIN * scale
        if sign > 0 and not offset:
            continue
        name = recording.state_name(recording.columns[coupling.column])
        how = (
            f"{abs(offset):.3g} {'above' if offset > 0 else 'below'}"
            if sign > 0
            else "the reverse of"
        )
        yield Fault(
            "offset" if sign > 0 else "sign",
            f"{recording.names[channel]} is {how} the state's {name}, which follows it. Accept "
            "this fault if the two should agree",
            float(abs(correlation)),
            channel=channel,
            size=offset if sign > 0 else -1,
            rows=np.arange(len(repaired)),
            actions=sign * (repaired[:, channel] - offset),
            channels=np.full(len(repaired), channel),
        )


def ahead_of_the_command(recording: Recording) -> Iterator[Fault]:
    """A state that trails its command is dynamics. One that leads it cannot be."""
    couplings = [coupling for coupling in recording.couplings if coupling]
    if couplings and (lead := -max(coupling.lag for coupling in couplings)) > 0:
        message = (
            f"the states move {count_of(lead, 'row')} before their commands, so the actions were "
            f"logged late. If the robot answers within a row, audit again with --shift {lead + 1}"
        )
        yield Fault("lag", message, min(c.correlation for c in couplings), size=lead + 1)
