"""Which episode each row belongs to, and when: ids, step numbers, times and frame names."""

import re
import warnings
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pandas as pd

from usn.errors import UsnError
from usn.formats import cells, rllib
from usn.formats.interpret.fields import Fields
from usn.formats.names import CLOCK, normalise, unused
from usn.formats.source import count, natural_key, quote

SHUFFLED = 0.25  # The share of rows that go back in time, past which they are in no order.

_SHARD = re.compile(r"(?i)(?<![a-z])(part|shard|chunk)(?![a-z])|\d-of-\d")
_ISO_DATE = r"^\d{4}-\d\d-\d\d"
_DATE = r"^\d+[-/.]\d+[-/.]\d|\d{4}.* \d+:\d\d"
_TIME_OF_DAY = r"^\d+:\d\d:\d\d"
_FRAME_NAME = r"^[[:alpha:]][^:]*\d[^:]*$|\d\.[[:alpha:]]\w*$"


class Order:
    """One entry for each row of the source.

    Attributes:
        written: the source's own episode ids, or None.
        ids: a number for each episode that those name, or None.
        steps: rises within an episode, or None.
        is_guessed: the row lacks its id or its step, and was given the place after the row before.
    """

    def __init__(self, fields: Fields, known_ends: np.ndarray | None, n_rows: int) -> None:
        self.fields, self.known_ends = fields, known_ends
        self.is_guessed = np.zeros(n_rows, dtype=bool)
        lengths = [length for _, length in fields.source.files] or [n_rows]
        self.files = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        self.seams = np.cumsum(lengths)[:-1]
        self.step_title, self.steps_are_dates = "", False
        self.steps = self._read_steps() if "step" in fields else self._find_clock()
        self.written = self._read_ids() if "episode" in fields else None
        self.ids = None if self.written is None else self._number(self.written)

    def arrange(self, rows: np.ndarray) -> np.ndarray:
        """Gather the rows by episode, and sort them by step."""
        fields, ids, steps = self.fields, self.ids, self.steps
        if ids is None and self.steps_are_dates and self.known_ends is None:
            ids = self.files  # A date never starts again, as a step number does.
        if ids is None or are_in_order(ids, steps):
            return rows
        keys = [fields.title("episode")] if "episode" in fields else []
        ordered = rows[np.argsort(ids[rows], kind="stable")]
        if steps is not None:
            by_step = rows[np.lexsort((steps[rows], ids[rows]))]
            has_ties = ((np.diff(ids[by_step]) == 0) & (np.diff(steps[by_step]) == 0)).any()
            is_same = np.diff(ids[ordered]) == 0
            n_back = (is_same & (np.diff(steps[ordered]) < 0)).sum()
            if "step" in fields and has_ties and not self.steps_are_dates:
                fields.notes.append(
                    "Some rows share both episode and step, so the file's order was kept."
                )
                return rows
            # A clock that goes back now and then may have been reset, or may belong to a reused id.
            if "step" in fields or (not has_ties and n_back > SHUFFLED * is_same.sum()):
                ordered, keys = by_step, [*keys, quote([self.step_title])]
            elif n_back:
                fields.notes.append(
                    f"'{self.step_title}' goes back in {count(n_back, 'place')}. The file's order "
                    f'was kept; to sort by it, give --map "step={self.step_title}".'
                )
        if (moved := np.flatnonzero(ordered != rows)).size:
            first = fields.source.place(int(rows[moved[0]]))
            fields.notes.append(f"Reordered the rows by {' and '.join(keys)}, from {first} on.")
        return ordered

    def runs_of_files(self) -> np.ndarray:
        """Without ids, a number for each file, which the files that continue it share."""
        fields = self.fields
        marks = {"done", "terminated", "truncated", "episode_start", "episode_end"}
        has_marks = bool({*marks, "next_observation"} & fields.roles.keys())
        if has_marks and all(_SHARD.search(name) for name, _ in fields.source.files):
            return np.zeros_like(self.files)
        is_new = ~self._steps_go_on()
        if is_new.any():
            fields.notes.append("Started a new episode with each file.")
        return np.cumsum([False, *is_new])[self.files]

    def source_episodes(self, rows: np.ndarray) -> np.ndarray | None:
        """The user's id for the episode of each row, or else the name of its file or group."""
        source = self.fields.source
        if self.written is not None:
            ids = self.written[rows]
            text = pd.Series(ids).astype(str).str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
            is_whole = text.str.fullmatch(r"0|-?[1-9]\d{0,18}").all()
            with suppress(OverflowError):
                return text.to_numpy(object).astype(np.int64 if is_whole else object)
            return text.to_numpy(object)
        if source.files:
            return np.array([name for name, _ in source.files], object)[self.files[rows]]
        if source.episode_names is None or source.episode_lengths is None:
            return None
        return np.repeat(source.episode_names, source.episode_lengths)[rows]

    def _read_ids(self) -> np.ndarray:
        fields, ends = self.fields, self.known_ends
        values = fields.first("episode")
        if isinstance(values, np.ndarray):
            fields.one_per_row("episode", values)
        ids = cells.written_ids(values)
        if ends is not None and len(ids) == ends.sum():
            ids = ids[np.cumsum(ends) - ends]
        fields.check_length("episode", ids, len(self.files))
        if (is_empty := pd.isna(ids)).any():
            self._guess("episode", is_empty, "is empty. Give every row its episode.")
            ids = pd.Series(ids).ffill().bfill().to_numpy()
        return ids

    def _number(self, written: np.ndarray) -> np.ndarray:
        """In order of first appearance. Each file may count its episodes afresh."""
        ids = pd.factorize(written)[0]
        if not len(self.seams):
            return ids
        goes_on = ids[self.seams] == ids[self.seams - 1]
        if self.steps is not None and np.median(np.append(np.diff(np.unique(self.steps)), 1)) == 1:
            places = pd.DataFrame({"id": ids, "step": self.steps, "file": self.files})
            if not places.drop_duplicates().duplicated(["id", "step"]).any():
                return ids
            goes_on &= self._steps_go_on()
        elif self.fields.roles["episode"] == [rllib.EPISODE] and len(str(written[0])) > 3:
            return ids  # RLlib draws them at random.
        else:
            goes_on &= ids[self.seams] != ids[0]
        apart = ids + self.files * np.int64(len(ids))
        for start, stop in np.array(list(pairwise([*self.seams, len(ids)])))[goes_on]:
            apart[start:stop][ids[start:stop] == ids[start]] = apart[start - 1]
        if (apart := pd.factorize(apart)[0]).max() > ids.max():
            self.fields.notes.append("Several files use one episode id; kept their episodes apart.")
        return apart

    def _steps_go_on(self) -> np.ndarray:
        """For each file after the first, whether it starts one step after the file before."""
        if self.steps is None:
            return np.zeros(len(self.seams), dtype=bool)
        return self.steps[self.seams] == self.steps[self.seams - 1] + 1

    def _read_steps(self) -> np.ndarray:
        fields, self.step_title = self.fields, self.fields.roles["step"][0]
        steps = self.times(self.step_title)
        steps = fields.scalars("step").astype(np.float64) if steps is None else steps
        fields.check_length("step", steps, len(self.files))
        if (is_unknown := ~np.isfinite(steps)).any():
            problem = "is empty, or not a step like the others."
            self._guess("step", is_unknown, f"{problem} {fields.other_field_cure('step')}")
            before = pd.Series(np.where(is_unknown, np.nan, steps)).ffill().bfill().to_numpy()
            # Just after the row before, and never tied.
            steps = before + is_unknown * np.cumsum(is_unknown) / (is_unknown.sum() + 1) * 1e-3
        return steps

    def _find_clock(self) -> np.ndarray | None:
        """A column that only sorts the rows of an episode, and is passed over if it cannot."""
        fields = self.fields
        if "episode" not in fields or "step" in fields.reading.mapping:
            return None
        for title in unused(list(fields.source.fields), fields.roles):
            if re.fullmatch(CLOCK, normalise(title)) and not fields.reading.names(title):
                with suppress(UsnError):
                    self.step_title, times = title, self.times(title)
                    # A number called 'time' could be what is left of it.
                    if times is None and normalise(title) != "time":
                        times = fields.parsed(title).astype(np.float64)
                    if (
                        times is not None
                        and times.shape == self.files.shape
                        and np.isfinite(times).all()
                    ):
                        return times
        self.steps_are_dates = False
        return None

    def times(self, title: str, takes_names: bool = True) -> np.ndarray | None:
        """Dates or times of day in nanoseconds, or frame names as rising numbers; else None."""
        values = self.fields.load(title)
        if not cells.is_text(values):
            return None
        text = cells.trimmed(values)
        sample = text.filter(~cells.is_missing(text))[:1000]

        def are_mostly(pattern: str) -> bool:
            return 2 * cells.matches(sample, pattern).sum() > len(sample)

        if are_mostly(_DATE):
            self.steps_are_dates = True
            times = _dates(title, text.to_pandas(), is_iso=are_mostly(_ISO_DATE))
        elif are_mostly(_TIME_OF_DAY):
            times = pd.to_timedelta(text.to_pandas(), errors="coerce")
        elif takes_names and are_mostly(_FRAME_NAME):
            return _frame_numbers(text.to_pandas())
        else:
            return None
        return ((times - times.min()) / pd.Timedelta(1, "ns")).to_numpy(np.float64)

    def _guess(self, role: str, is_missing: np.ndarray, problem: str) -> None:
        if not self.fields.reading.splits_at_missing or is_missing.all():
            raise self.fields.error_at(role, is_missing.argmax(), problem)
        self.is_guessed |= is_missing


def are_in_order(ids: np.ndarray, steps: np.ndarray | None) -> bool:
    """As most are. Sorting to find that out would take several times their memory."""
    goes_on = ids[1:] == ids[:-1]
    if steps is not None:
        goes_on &= steps[1:] > steps[:-1]
    return bool((goes_on | (ids[1:] > ids[:-1])).all())


def _dates(title: str, text: pd.Series, is_iso: bool) -> pd.Series:
    """Whether the day or the month comes first matters only if it changes the order."""
    if is_iso:
        return pd.to_datetime(text, errors="coerce", format="ISO8601", utc=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas warns when the text overrules `dayfirst`.
        both = [pd.to_datetime(text, errors="coerce", dayfirst=d, utc=True) for d in (True, False)]
    best, other = sorted(both, key=lambda times: -times.count())
    if best.count() == other.count() and not best.rank().equals(other.rank()):
        raise UsnError(
            f"the order of '{title}' depends on whether the day or the month comes first in "
            f"{quote([text.iloc[0]])}. Write dates as 2026-03-01T10:00:00."
        )
    return best


def _frame_numbers(names: pd.Series) -> np.ndarray:
    """'frame_12.png' is 12. What comes before the last number counts first, as in 'clip2_007'."""
    found = names.str.replace(r"\.[A-Za-z]\w*$", "", regex=True).str.extract(r"^(.*?)(\d+)\D*$")
    codes, prefixes = pd.factorize(found[0])
    ranks = np.argsort(np.argsort([natural_key(prefix) for prefix in prefixes]))
    numbers = pd.to_numeric(found[1]).to_numpy(np.float64)
    return ranks[codes] * (np.nanmax(numbers) + 2) + numbers
