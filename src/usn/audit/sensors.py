"""Where the action and the state disagree and the state is the odd one, the fault is a sensor's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from usn.audit.episode import Span
from usn.audit.faults import LONGEST_FILLED, Fault, alike, count_of
from usn.audit.models.base import ActionModel
from usn.audit.summing_up import SENSOR
from usn.audit.timeline import spans_of
from usn.data.value import Demonstrations
from usn.repair.conversions import STATE, Conversion

STATES_STAY = "no state is changed unasked"


def withdraw_beside(
    screened: Sequence[Fault], faults: Sequence[Fault], model: ActionModel, recorded: Demonstrations
) -> None:
    """Beside a sensor's fault, a fault like it is the sensor's too.

    In its own episode, a fix would rest on a guess at what the sensor should have read.
    """
    episodes = recorded.episodes
    known = [own for own in screened if own.span and own.objection == STATES_STAY]
    guessed = {episodes[own.span[0]] for own in known if own.span}
    blanks = spans_of(~recorded.is_labelled & recorded.is_continuous)
    with_gaps = {e for a, b in blanks if b - a > LONGEST_FILLED for e in episodes[a:b].tolist()}
    causes = {of_state: own for own in faults if (of_state := _of_state(own, model))}
    for group in alike([*known, *causes]):
        if any(own not in causes or causes[own].objection == SENSOR for own in group):
            for own in filter(None, map(causes.get, group)):
                own.objection = SENSOR
    for fault in faults:
        episode = episodes[fault.span[0]] if fault.span and fault.is_applied else None
        if episode in guessed:
            fault.objection = "a sensor is at fault in its episode"
        elif episode in with_gaps and fault.kind == "lag":
            fault.objection = "it would move stand-ins for missing actions"


def lay_to_sensors(
    faults: Sequence[Fault], model: ActionModel, suspicion: np.ndarray
) -> Iterator[Fault]:
    """The faults, with each such one as the state's. Its actions are then no longer suspect."""
    for fault in faults:
        # No logger can write one channel before it is commanded.
        is_sensors = fault.objection if fault.kind == "lag" else fault.objection == SENSOR
        if of_state := is_sensors and _of_state(fault, model):
            suspicion[fault.rows] = 0
        yield of_state or fault


def _of_state(fault: Fault, model: ActionModel) -> Fault | None:
    """What the state's fault would be, if the actions were right."""
    if not (fault.span and fault.size and fault.channel in model.followers):
        return None
    names = model.sample.recorded.observation_space.feature_names
    (column, is_matched), size = model.followers[fault.channel], fault.size
    name, rule = f"the state's {names[column]!r}", Conversion(STATE, column, column)
    if fault.kind == "lag" and size < 0:
        # Friction holds a joint back too, so it is no surer than the model's finding.
        return replace(late_joint(fault.span, names, column, int(-size)), score=fault.score)
    if fault.kind == "swapped" and int(size) in model.followers:
        size = other = model.followers[int(size)][0]
        rules = [rule._replace(source=other), rule._replace(column=other)]
        message = f"{name} and {names[other]!r} are swapped"
    elif fault.kind == "offset" and is_matched:
        size, rules = -size, [rule._replace(shift=size)]
        message = f"{name} reads {abs(size):.3g} too {'high' if size > 0 else 'low'}"
    elif fault.kind in ("gain", "sign"):
        size, rules = 1 / size, []
        message = f"{name} moves {size:.2f} times as far as it is commanded"
    else:
        return None
    return _sensors_fault(fault.kind, message, fault.span, column, size, rules)


def late_joint(span: Span, names: Sequence[str], column: int, rows: int) -> Fault:
    how = f"answers {count_of(rows, 'row')} later than in the other episodes"
    rules = [Conversion(STATE, column, column, delay=rows)]
    return _sensors_fault("lag", f"the state's {names[column]!r} {how}", span, column, rows, rules)


def _sensors_fault(
    kind: str, message: str, span: Span, column: int, size: float, rules: Sequence[Conversion]
) -> Fault:
    fault = Fault(kind, message, 1, span, column, size, objection=STATES_STAY * bool(rules))
    return replace(fault, stream=STATE, conversions=rules, damage=span[1] - span[0])
