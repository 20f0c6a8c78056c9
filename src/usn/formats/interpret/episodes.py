"""Where episodes end, from ids, step numbers, start marks, cut points, lengths or end flags."""

from dataclasses import dataclass

import numpy as np

from usn.formats.interpret.fields import Fields
from usn.formats.interpret.marks import ends_of_lengths, marked_ends
from usn.formats.interpret.order import Order
from usn.formats.source import count

END_FLAGS = ("terminated", "truncated", "done")


@dataclass
class Episodes:
    """One entry per step, in episode order.

    Attributes:
        rows: the source row of each step.
        ends: true on each episode's last step.
        order: what the source says of each of its rows.
    """

    rows: np.ndarray
    ends: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    order: Order

    @property
    def numbers(self) -> np.ndarray:
        return np.cumsum(self.ends) - self.ends

    def cut(self, fields: Fields, after: np.ndarray, reason: str) -> None:
        """End episodes after more steps, and say so."""
        if (new := np.flatnonzero(after & ~self.ends)).size:
            first = fields.source.place(int(self.rows[new[0]]))
            fields.notes.append(
                f"Split episodes at {count(len(new), 'place')} where {reason}; "
                f"the first is after {first}."
            )
            self.ends = self.ends | after

    def keep(self, is_kept: np.ndarray) -> None:
        """Leave out the other steps, and end an episode wherever one is missing."""
        self.ends = self.ends | np.append(~is_kept[1:], False)
        for name in ("rows", "ends", "terminated", "truncated"):
            setattr(self, name, getattr(self, name)[is_kept])


def find_episodes(fields: Fields, has_action: np.ndarray) -> Episodes:
    """Arrange the rows that have an action into episodes."""
    n_rows = len(has_action)
    lengths, marked = fields.source.episode_lengths, marked_ends(fields, n_rows)
    known_ends = (
        ends_of_lengths(lengths, n_rows) if marked is None and lengths is not None else marked
    )
    order = Order(fields, known_ends, n_rows)
    rows = order.arrange(np.flatnonzero(has_action))
    ids, steps = order.ids, order.steps if "step" in fields else None

    def by_step(flags: np.ndarray) -> np.ndarray:
        """A flag on a row that holds only a final observation belongs to the step before."""
        return (flags | np.append(flags[1:] & ~has_action[1:], False))[rows]

    ends = np.zeros(len(rows), dtype=bool)
    # With ids, the file's own divisions may be mere batches, as RLlib's are.
    if (divisions := known_ends if ids is None else marked) is not None:
        ends |= by_step(divisions)
    if ids is not None:
        ends[:-1] |= np.diff(ids[rows]) != 0
    if steps is not None:
        ends[:-1] |= np.diff(steps[rows]) < 0
    is_marked = ids is not None or known_ends is not None or bool(ends.any())
    if ids is None and fields.source.files:
        ends[:-1] |= np.diff(order.runs_of_files()[rows]) != 0
    ends[-1] = True

    every_end = np.zeros(n_rows, dtype=bool)
    every_end[rows[ends]] = True
    flags = {r: by_step(_end_flags(fields, r, every_end)) for r in END_FLAGS if r in fields}
    if fields.source.has_whole_episodes:
        flags = {role: own & ends for role, own in flags.items()}
    episodes = Episodes(rows, ends, *_reasons(fields, flags, ends), order)
    if is_marked:
        _keep_last_of_repeated_flags(fields, episodes)
        episodes.cut(fields, episodes.terminated | episodes.truncated, "an end flag is set")
    else:
        episodes.ends = ends | episodes.terminated | episodes.truncated
        if not flags and not fields.source.files and "next_observation" not in fields:
            fields.notes.append(
                "Nothing marks where episodes end. If there is more than one, "
                "name the field with --map episode=NAME or --map done=NAME."
            )
    if steps is not None:
        follows = np.diff(steps[rows]) == 1
        # A field that seldom rises by one is a clock, and its gaps mean nothing.
        if 2 * follows.sum() > (~episodes.ends).sum():
            reason = f"{fields.title('step')} does not rise by one"
            episodes.cut(fields, np.append(~follows, False), reason)
    return episodes


def _end_flags(fields: Fields, role: str, ends: np.ndarray) -> np.ndarray:
    """A flag for each source row, from a field with one per row or one per episode."""
    flags = fields.flags(role)
    if len(flags) != len(ends) and len(flags) == ends.sum():
        spread = ends.copy()
        spread[ends] = flags
        return spread
    fields.check_length(role, flags, len(ends))
    return flags


def _reasons(
    fields: Fields, flags: dict[str, np.ndarray], ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Gymnasium's `terminated` and `truncated`, from whichever flags the file has."""
    unset = np.zeros_like(ends)
    terminated, truncated, done = (flags.get(role, unset) for role in END_FLAGS)
    if "terminated" not in flags:
        if "done" in flags and "truncated" not in flags:
            fields.notes.append(
                f"{fields.title('done')} does not tell a time limit from a terminal state; "
                "both are stored as terminated."
            )
        return done & ~truncated, truncated.copy()
    if "episode_end" in fields and "truncated" not in flags:
        fields.notes.append(f"Episodes without {fields.title('terminated')} count as truncated.")
        done = done | ends
    return terminated.copy(), truncated | (done & ~terminated)


def _keep_last_of_repeated_flags(fields: Fields, episodes: Episodes) -> None:
    """Clear the flags in a run that lasts to its episode's end, but for the last."""
    flagged = episodes.terminated | episodes.truncated
    if not (repeated := flagged & ~episodes.ends).any():
        return
    numbers, unflagged_so_far = episodes.numbers, np.cumsum(~flagged)
    repeated &= unflagged_so_far == unflagged_so_far[episodes.ends][numbers]
    if repeated.any():
        episodes.terminated[repeated] = episodes.truncated[repeated] = False
        fields.notes.append(
            f"In {count(len(np.unique(numbers[repeated])), 'episode')} the end flag is set on "
            "more than the last row. Every row was kept, and the flag only on the last; that row "
            "may hold the final state with a placeholder action."
        )
