"""The labels that follow from an audit's folder and a person's decisions."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.formats.arrow_columns import to_numpy
from usn.formats.interpret.action_names import name_key
from usn.formats.limits import SizeBudget
from usn.formats.parquet_files import ParquetFiles
from usn.formats.source import BadCell, reporting
from usn.repair.audit_folder import FAULTS, FIXES, TABLE, read_conversions, read_faults
from usn.repair.conversions import ACTION, STATE, Conversion, Converted, by_fault
from usn.repair.decisions import Decisions
from usn.repair.gaps import Gaps
from usn.repair.kinds import DUPLICATE, IDLE, INFERRED, MISSING
from usn.repair.outcome import DECISION, NO_FAULT, Repair
from usn.spaces.actions import NO_LABEL

_SPAN = ["episode", "start", "stop"]


@dataclass(frozen=True)
class Proposals:
    """What an audit would change.

    Attributes:
        faults: the rows of faults.csv, by id.
        fixes: `id`, `episode`, `step` and `action`, and the `channel` of a continuous one, in the
            order in which they are made; None in a folder that lists no faults.
    """

    folder: Path
    faults: pd.DataFrame
    fixes: pd.DataFrame | None

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (folder / TABLE).is_file():
            raise UsnError(f"{folder} has no {TABLE}. Name the folder that `usn audit` wrote.")
        with reporting(folder / TABLE):
            is_continuous = pa.types.is_nested(pq.read_schema(folder / TABLE).field("action").type)
        absent = [name for name in (FAULTS, FIXES) if not (folder / name).is_file()]
        if len(absent) == 2:
            faults = pd.DataFrame({"kind": [], "applied": [], "message": [], "stream": []})
            return cls(folder, faults, None)
        if absent:
            raise UsnError(f"{folder} has no {absent[0]}. Audit the source again.")
        faults = read_faults(folder).set_index("id")
        with reporting(folder / FIXES):
            types: dict[str, type] = dict.fromkeys(["id", "episode", "step", "action"], np.int64)
            types |= {"channel": np.int64, "action": np.float64} if is_continuous else {}
            fixes = pd.read_parquet(folder / FIXES, columns=list(types)).astype(types)
        if faults.index.has_duplicates or not fixes["id"].isin(faults.index).all():
            raise UsnError(
                f"{FAULTS} and {FIXES} in {folder} do not list the same faults. Audit the source "
                "again, and reject a fault with --decisions."
            )
        return cls(folder, faults, fixes)

    def of_kind(self, kind: str) -> pd.DataFrame:
        return self.faults[self.faults["kind"].map(name_key) == kind]

    def is_used(self, decisions: Decisions) -> dict[int, bool]:
        """By id, whether a fault's fix is to be made."""
        return self.faults["applied"].to_dict() | decisions.accepted

    def used(self, kind: str, decisions: Decisions) -> pd.DataFrame:
        faults = self.of_kind(kind)
        return faults[faults.index.map(self.is_used(decisions)).astype(bool)]

    def duplicates(self, recorded: Demonstrations, decisions: Decisions) -> list[int]:
        """The episodes that are dropped as copies of others."""
        spans = self._spans(self.used(DUPLICATE, decisions), recorded)
        return [int(recorded.episodes[rows.start]) for _, rows in spans]

    def delays(self, recorded: Demonstrations, decisions: Decisions) -> dict[int, Counter[str]]:
        """By episode and camera, the frames by which a video is late and is to be moved back."""
        faults, delays = self.used("lag", decisions), defaultdict[int, Counter[str]](Counter)
        faults = faults[~faults["stream"].isin([ACTION, STATE])]
        rows = faults.reindex(columns=["episode", "stream", "size"]).to_numpy()
        for episode, camera, size in rows:
            is_inside = pd.isna(episode) or 0 <= episode < recorded.n_episodes
            if pd.isna(size) or size % 1 or not is_inside:
                raise self._misfit()
            for own in range(recorded.n_episodes) if pd.isna(episode) else [episode]:
                delays[own][camera] += int(size)
        return delays

    def column(self, name: str) -> np.ndarray:
        """Of audit.parquet. None is kept, since each is as long as the recordings."""
        with reporting(path := self.folder / TABLE):
            values = ParquetFiles([path], SizeBudget()).fields()[name]()
            try:
                values = values if isinstance(values, np.ndarray) else to_numpy(values)
            except BadCell as error:
                raise ValueError(f"row {error.row} {error.problem}") from None
            return (
                values if values.ndim > 1 else pd.Series(values).fillna(NO_LABEL).to_numpy(np.int64)
            )

    def are_for(self, recorded: Demonstrations) -> bool:
        kind = np.float32 if recorded.is_continuous else np.int64
        return np.array_equal(self.column("episode"), recorded.episodes) and np.array_equal(
            self.column("action").astype(kind, copy=False),
            recorded.actions.astype(kind, copy=False),
            equal_nan=recorded.has_blanks,
        )

    def repair(
        self,
        recorded: Demonstrations,
        decisions: Decisions,
        dropped: Sequence[int],
        sets_states: bool,
    ) -> Repair:
        """A later fault's fix overrules an earlier one's, and a person's own row overrules both.

        Conversions come last. Missing states stay so unless the layout `sets_states`.
        """
        labels, cells, faults = self._labels(recorded, decisions)
        fills = self.used(MISSING, decisions)
        gaps = Gaps(
            recorded, self._spans(fills[(fills["stream"] == STATE) & sets_states], recorded)
        )
        revised = replace(recorded, actions=labels, missing_observations=gaps.left)
        is_blank = ~revised.is_labelled
        labels[is_blank] = recorded.actions[is_blank]  # A row is written whole, or not at all.
        by_row = {ACTION: np.full(len(recorded), NO_FAULT), STATE: gaps.filled_by}
        new, with_gaps = (
            Converted(recorded, labels),
            set(recorded.episodes[revised.has_gap].tolist()),
        )
        for number, episode, conversions in self._conversions(decisions, with_gaps, set(dropped)):
            try:
                new.convert(episode, conversions)
            except (IndexError, KeyError) as error:
                raise self._misfit() from error
            rows = slice(recorded.first_rows[episode], recorded.last_rows[episode] + 1)
            for stream in {own.stream for own in conversions}:
                by_row[stream][rows] = number
        revised = replace(revised, observations=new.states, final_observations=new.finals)
        kinds = self.faults["kind"].to_dict() | {NO_FAULT: "suggestion", DECISION: "decision"}
        kinds |= dict.fromkeys(fills.index[fills["stream"] == ACTION], INFERRED)
        old = {ACTION: recorded.actions, STATE: gaps.old}
        return Repair(new.actions, cells, faults, kinds, revised, old, by_row)

    def _labels(
        self, recorded: Demonstrations, decisions: Decisions
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """With `Repair`'s cells and faults."""
        labels = np.array(recorded.actions, None if recorded.is_continuous else np.int64, order="C")
        cells = faults = np.empty(0, np.int64)
        if self.fixes is None:
            if (suggested := self.column("suggested_action")).shape != labels.shape:
                raise self._misfit()
            is_changed = suggested != self.column("action")
            labels[is_changed] = new = suggested[is_changed]
        else:
            fixes = self.fixes[self.fixes["id"].map(self.is_used(decisions)).astype(bool)]
            cells, faults = self._cells(fixes, recorded), fixes["id"].to_numpy()
            is_last = ~pd.Series(cells).duplicated(keep="last").to_numpy()
            new = fixes["action"].to_numpy()[is_last].astype(labels.dtype)
            np.put(labels, cells[is_last], new)
        if not recorded.is_continuous:
            self._check_below(new, recorded.n_actions)
        if not np.isfinite(new).all():
            raise self._misfit()
        if len(rows := decisions.rows):
            is_set = ~np.isnan(decisions.actions)
            labels[rows] = np.where(is_set, decisions.actions, labels[rows])
            at, *channels = np.nonzero(is_set)
            cells = np.append(cells, np.ravel_multi_index((rows[at], *channels), labels.shape))
            faults = np.append(faults, np.full(len(at), DECISION))
        return labels, cells, faults

    def _conversions(
        self, decisions: Decisions, with_gaps: set[int], dropped: set[int]
    ) -> Iterator[tuple[int, int, list[Conversion]]]:
        """Those to make, with their ids and episodes. Each reads what the earlier ones wrote."""
        is_used, left_out = self.is_used(decisions), dict[tuple[int, str, int], int]()
        for number, episode, conversions in by_fault(read_conversions(self.folder)):
            places = [(episode, own.stream, own.column) for own in conversions]
            if not is_used.get(number) or episode in dropped:
                if not conversions[0].turn:  # The audit measures nothing after an unwrapping.
                    left_out |= dict.fromkeys(places, number)
            elif earlier := next(filter(None, map(left_out.get, places)), None):
                raise UsnError(
                    f"fault {number} was measured with fault {earlier} undone. "
                    "Accept both or neither."
                )
            elif episode in with_gaps:
                raise UsnError(
                    f"fault {number} cannot be undone while its episode lacks values. Accept that "
                    "episode's `missing` faults too, or drop it."
                )
            else:
                yield number, episode, conversions

    def rejected_claims(self, decisions: Decisions) -> list[str]:
        """The messages of the metadata faults that are not to be mended."""
        claims = self.faults.loc[self.faults["kind"] == "metadata", "message"]
        return [text for number, text in claims.items() if not decisions.accepted.get(number, True)]

    def idle_faults(self, recorded: Demonstrations, decisions: Decisions) -> np.ndarray:
        """(N,) the id of the idle fault, not rejected, that covers each step; or NO_FAULT."""
        faults = np.full(len(recorded), NO_FAULT)
        idle = self.of_kind(IDLE)
        idle = idle[np.array([decisions.accepted.get(number, True) for number in idle.index], bool)]
        for number, rows in self._spans(idle, recorded):
            episode = recorded.episodes[rows.start]
            if (
                rows.start > recorded.first_rows[episode]
                and rows.stop <= recorded.last_rows[episode]
            ):
                raise UsnError(
                    f"fault {number} in {self.folder / FAULTS} is in the middle of its episode, "
                    "and only the ends are trimmed. Reject it with --decisions."
                )
            faults[rows] = number
        return faults

    def _spans(self, faults: pd.DataFrame, recorded: Demonstrations) -> Iterator[tuple[int, slice]]:
        """Each one's id and rows."""
        spans, lengths = faults.reindex(columns=_SPAN).fillna(-1).astype(np.int64), recorded.lengths
        for number, episode, start, stop in spans.itertuples():
            if not (0 <= episode < len(lengths) and 0 <= start < stop <= lengths[episode]):
                raise self._misfit()
            yield number, slice(*(recorded.first_rows[episode] + own for own in (start, stop)))

    def _cells(self, fixes: pd.DataFrame, recorded: Demonstrations) -> np.ndarray:
        """Each fix's position among the flattened labels."""
        episodes, steps = fixes["episode"].to_numpy(), fixes["step"].to_numpy()
        channels, width = 0, 1
        if recorded.is_continuous:
            channels, width = fixes["channel"].to_numpy(), recorded.n_actions
        lengths = recorded.lengths
        self._check_below(episodes, len(lengths))
        self._check_below(steps, lengths[episodes])
        self._check_below(channels, width)
        return (recorded.first_rows[episodes] + steps) * width + channels

    def _check_below(self, values: np.ndarray | int, limits: np.ndarray | int) -> None:
        if np.any((values < 0) | (values >= limits)):
            raise self._misfit()

    def _misfit(self) -> UsnError:
        return UsnError(
            f"{self.folder} names a step or an action that the source lacks. Audit it again."
        )
