"""Merged sets: episodes with other units, another zero or direction, or deltas for positions.

If the state alone has another zero or order, that is a sensor's fault.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from usn.audit.batches import Batch
from usn.audit.detectors.base import Screen
from usn.audit.faults import Fault
from usn.audit.models import groups
from usn.audit.models.continuous.couplings import MATCHED_WITHIN, STRIDE, WEAK
from usn.audit.models.continuous.robot import Robot
from usn.audit.models.courses import Courses
from usn.audit.sampling import FEWEST_EPISODES, FEWEST_ROWS, evenly
from usn.audit.screening import Screening
from usn.audit.sensors import STATES_STAY
from usn.audit.summing_up import listed
from usn.repair.conversions import ACTION, STATE, Conversion

MOST_GROUPS = 6
NEVER_UNASKED = "only you can say which convention the robot needs"


class Group(NamedTuple):
    episodes: np.ndarray
    conversions: Sequence[Conversion]


class Convention(Screen):
    def before_fitting(self, screening: Screening) -> Iterator[Fault]:
        episodes = np.flatnonzero(screening.recorded.lengths >= FEWEST_ROWS)
        if not screening.is_of_a_robot or len(episodes) < FEWEST_EPISODES:
            return
        for _ in range(MOST_GROUPS):
            search = Search(screening, episodes)
            if (group := search.in_deltas() or search.in_other_terms()) is None:
                return
            screening.undo(faults := list(_as_faults(group, screening)))
            yield from faults


class Search:
    """For one group among some episodes. It numbers the state's columns, and then the action's."""

    def __init__(self, screening: Screening, episodes: np.ndarray) -> None:
        self._screening, self._episodes = screening, episodes
        self._courses = Courses(screening.judged, episodes)
        self._width = self._courses.states.shape[2]

    def in_deltas(self) -> Group | None:
        """Where a channel is near its state in some episodes, and near zero in the others."""
        courses = self._courses
        channels, columns = courses.matched()
        if not len(channels):
            return None
        actions, states = courses.actions[:, :, channels], courses.states[:, :, columns]
        to_zero, to_state = np.abs(actions).mean(axis=1), np.abs(actions - states).mean(axis=1)
        is_delta = (2 * to_zero < to_state).sum(axis=1) >= (len(channels) + 2) // 3
        if is_delta.all() or not is_delta.any():
            return None
        is_own = np.median(to_zero[is_delta] - to_state[is_delta], axis=0) < 0
        is_own &= np.median(to_state[~is_delta] - to_zero[~is_delta], axis=0) < 0
        # Lost commands are near zero too, but say nothing of where the state goes.
        later = self._screening.judged.observations[courses.rows[is_delta] + STRIDE][:, :, columns]
        changes, deltas = (
            own[..., is_own].reshape(is_delta.sum() * own.shape[1], -1)
            for own in (later - states[is_delta], actions[is_delta])
        )
        if not is_own.any() or np.quantile(groups.correlations(changes, deltas), 3 / 4) < WEAK:
            return None
        sign = 1 if 2 * is_delta.sum() <= len(is_delta) else -1
        conversions = [
            Conversion(ACTION, channel, channel, state_gain=sign, state_column=column)
            for channel, column in np.transpose([channels, columns])[is_own].tolist()
        ]
        return Group(self._episodes[is_delta == (sign > 0)], conversions)

    def in_other_terms(self) -> Group | None:
        courses = np.concatenate([self._courses.states, self._courses.actions], axis=2)
        places = list(map(self._place, range(courses.shape[2])))
        is_action = np.arange(len(places)) >= self._width
        wraps = np.array([place in self._screening.wraps for place in places])
        is_fixed = (is_action != is_action[:, None]) | wraps | wraps[:, None]
        best, found = 0.0, None
        for is_in_group in groups.splits(courses):
            pair = courses[is_in_group], courses[~is_in_group]
            lines = groups.other_units(*pair)
            is_several = is_in_group.sum() > 1
            if not lines and is_several and (lines := groups.other_zeros(*pair, is_fixed)):
                lines = self._with_their_partners(lines, is_in_group, pair[1])
            gains = groups.gains(courses, is_in_group, lines) if lines else np.zeros(1)
            if gains.clip(min=0).sum() > best and 2 * (gains > 0).sum() <= len(gains):
                best = gains.clip(min=0).sum()
                conversions = [
                    Conversion(*places[line.column], places[line.source][1], line.gain, line.shift)
                    for line in lines
                ]
                found = Group(self._episodes[gains > 0], conversions)
        return found

    def _place(self, column: int) -> tuple[str, int]:
        return (STATE, column) if column < self._width else (ACTION, column - self._width)

    def _with_their_partners(
        self, lines: list[groups.Line], is_in_group: np.ndarray, others: np.ndarray
    ) -> list[groups.Line]:
        """A command and the reading that it matches get one mapping, or else only one gets any.

        The two then disagree, and are left to the model, which measures that more finely.
        """
        judged = self._screening.judged
        few = judged.take(np.isin(judged.episodes, evenly(self._episodes[~is_in_group], 20)))
        is_any = np.ones(len(few), bool)
        followers = Robot(Batch(few, np.arange(len(few)), is_any, ~is_any), 0).followers
        kept, paired = {line.column: line for line in lines}, set[int]()
        for channel, (column, is_matched) in followers.items():
            own, of_state = kept.get(place := self._width + channel), kept.get(column)
            if of_state is None:
                kept.pop(place, None)
            elif own and is_matched and of_state.source == column:
                kept[place] = of_state._replace(column=place, source=place)
                paired |= {place, column}
            elif is_matched and of_state.source == column:
                del kept[column]
        streams = {place < self._width for place in kept}

        def stands_alone(line: groups.Line) -> bool:
            """A goal or a start in another place shifts or mirrors one stream too."""
            if line.column < self._width:
                return line.source != line.column or line.is_of_quarter_turns
            # Only a gripper that the state lacks: other faults can hide any command's follower.
            values = others[:, :, line.column]
            low, high, reach = values.min(), values.max(), np.ptp(values)
            is_switch = (np.minimum(values - low, high - values) < reach / 100).mean() > 3 / 4
            is_mirror = line.gain < 0 and abs(line.shift - low - high) < MATCHED_WITHIN * reach
            return is_switch and is_mirror

        def has_company(line: groups.Line) -> bool:
            """A goal on the other side mirrors both a speed and the way that is left."""
            return line.column in paired or (len(streams) > 1 and line.gain > 0)

        lines = [line for line in kept.values() if has_company(line) or stands_alone(line)]
        return [line for line in lines if line.source in kept]


def _as_faults(group: Group, screening: Screening) -> Iterator[Fault]:
    rules, recorded = group.conversions, screening.recorded
    names = {STATE: recorded.observation_space.feature_names, ACTION: recorded.label_names}
    first, clauses = rules[0], []
    for how, alike in groupby(sorted(rules, key=_in_words), _in_words):
        own = list(alike)
        subjects = [
            f"the {stream}'s {_some([repr(names[stream][rule.column]) for rule in part])}"
            for stream in (STATE, ACTION)
            if (part := [rule for rule in own if rule.stream == stream])
        ]
        clauses.append(f"{' and '.join(subjects)} {'is' if len(own) == 1 else 'are'} {how}")
    size: float | None = None
    kind, objection = "convention", NEVER_UNASKED
    stream = ACTION if any(rule.stream == ACTION for rule in rules) else STATE
    if stream == STATE and abs(first.gain) == 1:
        is_swap = first.source != first.column
        kind, size = ("swapped", first.source) if is_swap else ("offset", -first.shift)
        objection = STATES_STAY
    for episode in group.episodes.tolist():
        start, stop = span = screening.span_of(episode)
        yield Fault(
            kind,
            "; ".join(clauses),
            1,
            span,
            None if kind == "convention" else first.column,
            size,
            objection=objection,
            stream=stream,
            conversions=rules,
            damage=stop - start,
        )


def _in_words(rule: Conversion) -> str:
    """What a column is, which the rule undoes."""
    if rule.state_gain:
        own, usual = ["a delta", "a position"][:: int(rule.state_gain)]
        return f"given as {own}, where the other episodes give {usual}"
    if rule.source != rule.column:
        return "swapped"
    if rule.gain < 0:
        return "reversed" + f", about {rule.shift / 2:.3g}" * bool(rule.shift)
    if rule.gain == 1:
        return f"{abs(rule.shift):.4g} too {'low' if rule.shift > 0 else 'high'}, from another zero"
    if np.isclose(max(rule.gain, 1 / rule.gain), groups.DEGREES):
        own, usual = ["degrees", "radians"][:: 1 if rule.gain < 1 else -1]
        return f"in {own}, where the other episodes have {usual}"
    return f"in other units, {1 / rule.gain:.4g} times the other episodes' numbers"


def _some(names: list[str]) -> str:
    return " and ".join(names) if len(names) == 2 else listed(names, 2)
