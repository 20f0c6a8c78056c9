"""A camera's faults: a video that is absent, of the wrong length, blank, frozen, late or not its
episode's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import ndimage, special

from usn.audit.detectors.clock import RATE_TOLERANCE
from usn.audit.detectors.frozen import SHORTEST
from usn.audit.faults import Fault, count_of
from usn.audit.models.camera import CameraModel, Match, Take
from usn.audit.sampling import FEWEST_EPISODES, FEWEST_ROWS
from usn.audit.timeline import spans_of
from usn.repair.kinds import MISSING
from usn.video.footage import goes_by_row
from usn.video.viewing import ABSENT, CELLS, Viewing

FEWEST_VIDEOS = 2 * FEWEST_EPISODES
BLANK_BELOW = 2.0  # In grey levels.
STILL_BELOW = 0.1  # Of the change that the camera usually shows while the joints move.
# A camera that is this many seconds behind the joints is a usual one.
USUAL_DELAY = 0.15
CUTS_ROWS = "moving the video cuts off the rows that are left without a frame"


@dataclass(frozen=True, eq=False)
class Shot:
    """One camera's video of one episode, with that episode's rows."""

    span: tuple[int, int]
    states: np.ndarray
    times: np.ndarray | None
    is_stale: np.ndarray
    viewing: Viewing

    @property
    def is_by_row(self) -> bool:
        return goes_by_row(len(self.viewing), len(self.states))

    @cached_property
    def rows(self) -> np.ndarray:
        """The row at each frame's time, as a fraction, for as long as the episode lasts."""
        rows, fps = np.arange(len(self.states)), self.viewing.fps
        if self.is_by_row or self.times is None or not fps:
            return rows.astype(float)
        count = min(round(self.times[-1] * fps) + 1, 100 * len(rows))
        return np.interp(np.arange(count) / fps, self.times, rows)

    @cached_property
    def speeds(self) -> np.ndarray:
        before, share = self.rows.astype(int), self.rows[:, None] % 1
        after = np.ceil(self.rows).astype(int)
        states = (1 - share) * self.states[before] + share * self.states[after]
        speeds = np.diff(states, axis=0, prepend=states[:1]).astype(np.float32)
        speeds[:2] = speeds[2:3] if len(speeds) > 2 else 0  # A first reading may be an old one.
        return speeds * ~ndimage.binary_dilation(self.is_stale)[before, None]

    @cached_property
    def change(self) -> np.ndarray:
        """(F,) in the cell that changes most."""
        return self.viewing.motion[:, 0].max(axis=1)

    @property
    def can_be_matched(self) -> bool:
        return min(len(self.viewing), len(self.rows)) >= FEWEST_ROWS and bool(self.speeds.any())

    def take(self, is_lost: np.ndarray | None = None) -> Take:
        motion, speeds = self.viewing.motion.reshape(len(self.viewing), -1), self.speeds
        if is_lost is not None and is_lost.any():
            is_kept = ~ndimage.binary_dilation(is_lost)[:, None]
            motion = motion * is_kept
            speeds = speeds * is_kept.take(range(len(speeds)), axis=0, mode="clip")
        return Take(motion, speeds)

    def rows_of(self, start: int, stop: int) -> tuple[int, int]:
        first, last = np.rint(self.rows.take([start, stop - 1], mode="clip")).astype(int).tolist()
        return self.span[0] + first, self.span[0] + last + 1


class Camera:
    """It learns what is usual from a sample of its shots."""

    def __init__(self, name: str, sample: Sequence[Shot]) -> None:
        self.name, self.model, self._matches = name, None, dict[Shot, Match]()
        self._n_absent = 0
        shown = [own for own in sample if len(own.viewing)]

        def usual(values: Sequence[Any], otherwise: Any = 0.0) -> Any:
            return np.median(values, axis=0) if len(values) else otherwise

        self.fps = float(usual([own.viewing.fps for own in shown]))
        self.scene = usual([own.viewing.scene for own in shown], np.full(CELLS, np.inf))
        self._frames_a_row = usual([len(own.viewing) / len(own.states) for own in shown], 1)
        self._is_by_row = bool(usual([own.is_by_row for own in shown], 1))
        self._length = usual([len(own.viewing) / len(own.rows) for own in shown], 1)
        self._still = self._fast = 0.0
        if not (moving := [own for own in shown if own.can_be_matched]):
            return
        self._scale = np.mean([np.abs(own.speeds).mean(axis=0) for own in moving], axis=0) + 1e-30
        self._fast = usual([np.median(self._pace(own)) for own in moving])
        changes = [own for own in (own.change[self._moves(own)] for own in moving) if len(own)]
        self._change = usual([np.median(own) for own in changes])
        self._still = STILL_BELOW * self._change
        self._is_seldom_still = usual([np.mean(own < self._still) for own in changes]) < 0.02
        if len(moving) >= FEWEST_VIDEOS:
            self.model = CameraModel([own.take() for own in moving], self.fps)
            self._matches = dict(zip(moving, self.model.matches, strict=True))

    @property
    def can_judge(self) -> bool:
        return self.model is not None and self.model.can_judge

    def faults_in(self, shot: Shot, scenes: Mapping[str, np.ndarray]) -> Iterator[Fault]:
        viewing = shot.viewing
        if viewing.problem:
            self._n_absent += viewing.problem == ABSENT
            yield self._fault(MISSING, viewing.problem, shot.span)
            return
        if wrong := self._wrong_length(shot):
            yield self._fault("mismatch", wrong, shot.span, len(viewing))
        is_blank = viewing.contrast < BLANK_BELOW
        is_frozen = self._is_frozen(shot) & ~is_blank
        for kind, how, is_inside in [("blank", "blank", is_blank), ("stuck", "frozen", is_frozen)]:
            for start, stop in spans_of(is_inside):
                what = f"is {how} for {count_of(stop - start, 'frame')}"
                yield self._fault(kind, what, shot.rows_of(start, stop), stop - start)
        if 2 * (is_lost := is_blank | is_frozen).sum() >= len(viewing):
            return
        distances = {name: np.abs(viewing.scene - own).mean() for name, own in scenes.items()}
        nearest = min(distances, key=distances.__getitem__)
        if 2 * distances[nearest] < distances[self.name]:
            yield self._fault("mismatch", f"looks like those of {nearest!r}", shot.span)
        elif self.can_judge and shot.can_be_matched:
            faults = self._against_the_joints(shot, is_lost)
            yield from (own for own in faults if not (wrong and own.kind == "mismatch"))

    def faults_of_all(
        self, found: list[Fault], n_episodes: int, is_for_each_row: bool
    ) -> Iterator[Fault]:
        """Those of the camera as a whole, and then those that were `found` in single episodes."""
        if self._n_absent == n_episodes:
            yield self._fault(MISSING, f"{ABSENT} in every episode")
            return
        if is_for_each_row and abs(self._frames_a_row - 1) > RATE_TOLERANCE:
            rates = (
                f"{self.fps:.3g} frames a second, and the rows {self.fps / self._frames_a_row:.2g}"
            )
            what = f"has {rates}: the layout needs a frame for each row"
            yield self._fault("mismatch", what, size=self.fps)
        if self.model and self.can_judge:
            delay = round(self.model.delay)
            if abs(delay) > max(USUAL_DELAY * self.fps, 1):
                yield self._fault("lag", f"is {_in_words(delay)} throughout", size=delay)
        yield from found

    def summary(self) -> dict[str, Any]:
        model = self.model if self.can_judge else None
        return {
            "name": self.name,
            "judged": self.can_judge,
            "delay": model and round(model.delay, 1),
            "fps": self.fps or None,
            "correlation": self.model and round(self.model.correlation, 2),
        }

    def in_words(self) -> str:
        """To follow its name."""
        if self.model and self.can_judge:
            delay = round(self.model.delay)
            how = f"{_in_words(delay)} against" if delay else "in step with"
            return f"usually {how} the joints"
        why = "the motion does not follow the joints' closely enough"
        if not self.model:
            why = f"that takes {FEWEST_VIDEOS} readable videos in which the joints move"
        return f"cannot be judged for delays or wrong videos, since {why}"

    def _wrong_length(self, shot: Shot) -> str:
        viewing, frames = shot.viewing, len(shot.viewing)
        if abs(viewing.fps - self.fps) > RATE_TOLERANCE * self.fps:
            return f"has {viewing.fps:.3g} frames a second, where the others have {self.fps:.3g}"
        due = len(shot.states) if self._is_by_row else round(self._length * len(shot.rows))
        # A camera with a rate of its own keeps no exact count.
        is_near = not self._is_by_row and abs(frames - due) < 2 * RATE_TOLERANCE * due
        if is_near or goes_by_row(frames, due):
            return ""
        return f"has {count_of(frames, 'frame')} for {count_of(len(shot.states), 'row')}"

    def _pace(self, shot: Shot) -> np.ndarray:
        return np.arcsinh(np.abs(shot.speeds) / self._scale).mean(axis=1)

    def _moves(self, shot: Shot) -> np.ndarray:
        """(F,) where the joints move faster than they mostly do."""
        moves = self._pace(shot)[: len(shot.viewing)] > self._fast
        return np.pad(moves, (0, len(shot.viewing) - len(moves)))

    def _is_frozen(self, shot: Shot) -> np.ndarray:
        """An arm may leave the picture, but comes back into it gently."""
        is_frozen = np.zeros(len(shot.viewing), bool)
        if not (self._still and shot.can_be_matched):
            return is_frozen
        # A key frame differs a little from the same picture before it.
        is_still = ndimage.minimum_filter1d(shot.change, 2) < self._still
        is_still &= shot.change < self._change
        moves = self._moves(shot)
        for start, stop in spans_of(is_still):
            jump, *next_ones = np.append(shot.change[stop : stop + 3], [0, 0])
            jumps = jump > 2 * max(self._change, *next_ones)
            is_plain = self._is_seldom_still and shot.change[start:stop].max() < 5 * self._still
            fewest = SHORTEST // 2 if jumps else 2 * SHORTEST
            is_frozen[start:stop] = (jumps or is_plain) and moves[start:stop].sum() >= fewest
        return is_frozen

    def _against_the_joints(self, shot: Shot, is_lost: np.ndarray) -> Iterator[Fault]:
        model = self.model
        assert model is not None
        match = self._matches.pop(shot, None) or model.match(shot.take(is_lost))
        if not model.moves_enough(match):
            return
        # 0 is a match by chance, and 1 a usual one.
        share = (match.correlation - model.chance) / (model.correlation - model.chance)
        late = round(match.delay - model.delay)
        if share < 1 / 3:
            fault = self._fault("mismatch", "does not show what the joints did", shot.span)
            fault.score = float(special.expit(10 * (1 / 3 - share)))
            yield fault
        elif abs(late) > 1 and match.is_borne_out_against(model.delay):
            what = f"is {_in_words(late)}, beside its other episodes"
            yield self._fault("lag", what, shot.span, late)

    def _fault(
        self, kind: str, what: str, span: tuple[int, int] | None = None, size: float | None = None
    ) -> Fault:
        return Fault(
            kind,
            f"the video of {self.name!r} {what}",
            1,
            span,
            size=size,
            objection=CUTS_ROWS if kind == "lag" else "",
            stream=self.name,
            damage=span[1] - span[0] if span else 0,
        )


def _in_words(delay: int) -> str:
    return f"{count_of(abs(delay), 'frame')} {'late' if delay > 0 else 'early'}"
