"""A source that has been read again, and what new labels mean in its own terms."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from usn.data.origin import Options
from usn.data.parquet import is_demonstration_file, read_demonstrations
from usn.data.value import Demonstrations
from usn.demonstrations.importing import native_paths, open_recordings
from usn.errors import UsnError
from usn.formats import cells
from usn.formats.base import Format
from usn.formats.copy import Copy
from usn.formats.edit import Cells, Edit, Unwritable, Value
from usn.formats.interpret.actions import as_numbers, is_empty
from usn.formats.interpret.fields import Fields
from usn.formats.interpret.marks import marked_ends
from usn.formats.names import normalise
from usn.formats.native import write_native
from usn.repair.conversions import ACTION, STATE
from usn.repair.echoes import Echoes, find_echoes
from usn.repair.outcome import Repair
from usn.repair.state_cells import state_changes, state_fields
from usn.repair.trimming import moved_lengths, moved_marks
from usn.spaces.comparing import by_row, differ, rows_that_differ

_REWARD = re.compile(r"(next_)?(rewards?|(is_)?success)")
_LENGTH = re.compile(r"(n|num|total)_(steps|frames|samples)|((episode|ep|traj)_)?len(gth)?")


@dataclass(frozen=True)
class Recordings:
    """Demonstrations, with the absolute paths and the options that they were read from.

    `fields` and `format` are None for demonstration files.
    """

    paths: Sequence[Path]
    options: Options
    demonstrations: Demonstrations
    fields: Fields | None = None
    format: Format | None = None

    @classmethod
    def read(
        cls, paths: Sequence[Path], options: Options, like: Demonstrations | None = None
    ) -> Self:
        if options == Options() and len(paths) == 1 and is_demonstration_file(paths[0]):
            return cls(paths, options, read_demonstrations(paths[0]))
        opened = open_recordings(paths[0] if len(paths) == 1 else list(paths), options, like)
        return cls(paths, options, opened.demonstrations, opened.fields, opened.format)

    @cached_property
    def rows(self) -> np.ndarray:
        """Each step's row in these files."""
        own = self.demonstrations.source_rows
        return np.arange(len(self.demonstrations)) if self.fields is None or own is None else own

    def rows_in_file(self, steps: np.ndarray) -> np.ndarray:
        """As `rows`, but counting each annotator's row, where a step has several."""
        return self.rows[steps] if self.fields is None else self.fields.in_file(self.rows[steps])

    def options_of_copy(self, is_changed: bool) -> Options:
        """How to read a copy as this was read. One whose actions change has any added field."""
        if (fields := self.fields) is None:
            return self.options
        mapping = self.options.mapping
        if is_changed and fields.source.added and fields.step_of_row is None:
            mapping = mapping | {"action": [fields.source.added]}
        changes = {"mapping": mapping, "blanks_are_steps": len(self.rows) == self._n_rows}
        return self.options.model_copy(update=changes)

    def files_of(self, steps: np.ndarray) -> np.ndarray:
        """The file that holds each of these steps' action."""
        if self.fields is None or self.format is None:
            paths = native_paths(list(self.paths))
            files = np.repeat(
                np.array(paths, object), [pq.read_metadata(p).num_rows for p in paths]
            )
        else:
            title = self.fields.roles.get("annotators", self.fields.roles["action"])[0]
            spread = self.fields.step_of_row
            files = self.format.files_by_row(title, self._n_rows if spread is None else len(spread))
        return files[self.rows_in_file(steps)]

    @cached_property
    def episode_files(self) -> np.ndarray:
        return self.files_of(self.demonstrations.first_rows)

    @cached_property
    def is_rewarded(self) -> np.ndarray:
        """(N,) whether a step has a reward or marks a success, in any field."""
        recorded, rewards = self.demonstrations, self.demonstrations.rewards
        found = np.zeros(len(recorded), bool) if rewards is None else np.abs(rewards) > 0
        for title, values in self._numbers_named(_REWARD):
            is_set = np.nan_to_num(values).reshape(len(values), -1).any(axis=1)[self.rows]
            if normalise(title).endswith("success"):
                # On every step it is a label of the episode, which the steps that stay keep.
                is_set &= ~np.logical_and.reduceat(is_set, recorded.first_rows)[recorded.episodes]
            found |= is_set
        return found

    def _numbers_named(self, pattern: re.Pattern[str]) -> Iterator[tuple[str, np.ndarray]]:
        """The fields of such a name that have numbers for each row."""
        for title in self.fields.source.fields if self.fields else ():
            if self.fields and pattern.fullmatch(normalise(title)):
                with suppress(UsnError):
                    if len(values := self.fields.parsed(title)) == self._n_rows:
                        yield title, values

    def place(self, step: int) -> str:
        row = int(self.rows[step])
        return f"row {row}" if self.fields is None else self.fields.source.place(row)

    @cached_property
    def action_names(self) -> list[str]:
        """Each label or channel as the user knows it."""
        recorded = self.demonstrations
        if self.fields is None or recorded.is_continuous or recorded.action_space.shape:
            return list(self.demonstrations.label_names)
        (title, values), *others = self._written.items()
        if others:
            return list(self._written)
        if not isinstance(values[0], str) and len(values[0]) > 1:
            return list(self.demonstrations.label_names)
        return [v if isinstance(v, str) else f"{v[0]:.15g}" for v in self._written[title]]

    def make_storable(self, labels: np.ndarray) -> bool:
        """Round new continuous actions to the source's types, in place. Says whether any moved."""
        if self.fields is None or not self.demonstrations.is_continuous:
            return False
        steps = np.flatnonzero(rows_that_differ(labels, self.demonstrations.actions))
        exact = labels[steps]
        labels[steps] = self._storable(labels[steps])
        return bool((labels[steps] != exact).any())

    def _storable(self, labels: np.ndarray) -> np.ndarray:
        for title, (channels, kind) in self._channels.items():
            values = labels[:, channels] if kind.kind == "f" else labels[:, channels].round()
            with np.errstate(over="ignore", invalid="ignore"):
                labels[:, channels] = (values.clip(0, 1) if kind.kind == "b" else values).astype(
                    kind
                )
            is_lost = (labels[:, channels] != values) if kind.kind in "iu" else np.isinf(labels)
            if is_lost.any():
                raise Unwritable(f"'{title}' is of type {kind}, which cannot hold a new action.")
        return labels

    def echoes(self, labels: np.ndarray, is_kept: np.ndarray) -> Echoes:
        """What these labels mean for the other fields that repeat the action."""
        if self.fields is None or self.format is None:
            return Echoes()
        return find_echoes(self.fields, self.format.derived, self.demonstrations, labels, is_kept)

    @cached_property
    def sets_states(self) -> bool:
        """Whether a copy in this layout can be given other states."""
        return self.fields is None or bool(state_fields(self.fields, self.demonstrations))

    def parts_of_states(self) -> list[str]:
        """Fields that say part of the state again, such as 'state.gripper' beside 'state'."""
        if self.fields is None:
            return []
        wholes = tuple(f"{title}." for title in self.fields.roles["observation"])
        return [own for own in self.fields.source.fields if own.startswith(wholes)]

    def writer(
        self,
        repair: Repair,
        is_kept: np.ndarray,
        echoes: Echoes,
        rejected: Sequence[str],
        delays: Mapping[int, Mapping[str, int]],
    ) -> Callable[[Copy], list[str]]:
        """A function that gives a copy the repair, and only the kept steps. It returns notes."""
        recorded, labels = self.demonstrations, repair.labels
        if self.fields is None or self.format is None:
            paths = native_paths(list(self.paths))
            return partial(
                write_native,
                paths,
                replace(repair.revised, actions=recorded.actions, has_blanks=True),
                labels,
                is_kept,
                has_new_states=repair.changes_states,
            )
        divisions = self._divisions(self.fields)
        episodes = self._episode_of_each_row(divisions)
        stays = np.logical_or.reduceat(is_kept, recorded.first_rows)
        kept = np.append(stays, True)[episodes]  # The last is for rows of no episode.
        kept[self.rows[~is_kept]] = False
        changes = self._changes(labels, repair.old[ACTION], is_kept) | echoes.changes
        if repair.changes_states:
            if not self.sets_states:
                raise Unwritable(
                    "usn changes states only where each row holds its own, as numbers."
                )
            changes |= state_changes(
                self.fields, recorded, repair.old[STATE], repair.revised, is_kept
            )
        changes |= moved_marks(self.fields, recorded, is_kept, episodes)
        changes |= moved_lengths(self._numbers_named(_LENGTH), recorded, is_kept)
        edit = Edit(
            changes={title: cells for title, cells in changes.items() if len(cells.rows)},
            kept=kept,
            groupings=(*divisions, episodes),
            roles={title: role for role, titles in self.fields.roles.items() for title in titles},
            lengths=None,
            notes=[],
            rejected=rejected,
            delays=delays,
        )
        if (spread := self.fields.step_of_row) is not None:
            edit = edit.spread(spread)
            self.format.source.added = self.fields.source.added
        return partial(_save, self.format, edit)

    def _changes(
        self, labels: np.ndarray, old: np.ndarray, is_kept: np.ndarray
    ) -> dict[str, Cells]:
        def in_row_order(is_changed: np.ndarray) -> np.ndarray:
            steps = np.flatnonzero(is_changed & is_kept)
            return steps[np.argsort(self.rows[steps])]

        is_changed = differ(labels, old)
        if not self.demonstrations.is_continuous:
            steps = in_row_order(is_changed)
            return {
                title: Cells(self.rows[steps], [own[label] for label in labels[steps]])
                for title, own in self._written.items()
            }
        changes = {}
        for title, (channels, _) in self._channels.items():
            steps = in_row_order(by_row(is_changed[:, channels]))
            changes[title] = Cells(self.rows[steps], labels[steps, channels])
        return changes

    @cached_property
    def _channels(self) -> dict[str, tuple[slice, np.dtype]]:
        """By field, the continuous channels that it holds, and their type."""
        assert self.fields is not None
        found, start = {}, 0
        for title in self.fields.roles["action"]:
            values = self.fields.parsed(title)
            found[title] = slice(start, start + values[0].size), values.dtype
            start += values[0].size
        if len(found) == 1:  # An empty field does not show how many it holds.
            found[title] = slice(None), values.dtype
        return found

    @cached_property
    def _n_rows(self) -> int:
        assert self.fields is not None
        return len(self.fields.load(self.fields.roles["action"][0]))

    @cached_property
    def _written(self) -> dict[str, list[Value]]:
        """By field, what it holds for each label: the inverse of `read_actions`."""
        fields, recorded = self.fields, self.demonstrations
        assert fields is not None
        titles, space = fields.roles["action"], recorded.action_space
        first, has_names = (
            fields.load(titles[0]),
            recorded.action_names and not as_numbers(recorded.action_names),
        )
        takes_words = cells.holds_words(first) or (
            has_names and cells.is_text(first) and is_empty(first)
        )
        if len(titles) == 1 and not space.shape and takes_words:
            is_labelled = recorded.is_labelled
            words = pd.Series(cells.trimmed(first).take(self.rows[is_labelled]).to_pandas())
            usual = words.groupby(recorded.actions[is_labelled]).agg(
                lambda own: own.value_counts().index[0]
            )
            return {titles[0]: [usual.get(n, name) for n, name in enumerate(recorded.label_names)]}
        widths = [fields.parsed(title)[0].size for title in titles]
        values = space.values.reshape(space.n, -1)
        if not space.shape and sum(widths) > 1:
            values = np.eye(space.n, dtype=int)
        elif not space.shape and (numbers := as_numbers(self.options.action_names or ())):
            values = np.array(numbers)[:, None]
        by_field = np.split(values, np.cumsum(widths)[:-1], axis=1)
        return {title: part.tolist() for title, part in zip(titles, by_field, strict=True)}

    def _divisions(self, fields: Fields) -> list[np.ndarray]:
        """Each way in which the source itself numbers the episodes of its rows."""
        n_rows, source, found = self._n_rows, fields.source, []
        lengths = [length for _, length in source.files] or [n_rows]
        files = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        if "episode" in fields:
            ids = pd.Series(cells.written_ids(fields.first("episode")), copy=False)
            if len(ids) == n_rows:
                numbers = pd.factorize(ids.ffill().bfill() if ids.hasnans else ids)[0]
                found.append(numbers + files * np.int64(n_rows) if source.files else numbers)
        if (ends := marked_ends(fields, n_rows)) is not None:
            found.append(np.cumsum(ends) - ends)
        if (stored := source.episode_lengths) is not None:
            found.append(np.repeat(np.arange(len(stored)), stored))
        return [*found, files] if source.files else found

    def _episode_of_each_row(self, divisions: list[np.ndarray]) -> np.ndarray:
        """A row that is no step, such as a final observation, goes with the step before it."""
        episodes = np.full(self._n_rows, -1, np.int32)
        episodes[self.rows] = self.demonstrations.episodes
        if len(self.rows) == self._n_rows:
            return episodes
        own = divisions[0] if divisions else np.zeros(self._n_rows, int)
        known = pd.Series(episodes).where(episodes >= 0)
        # Where the import left out all of an episode, its rows belong to none, and always stay.
        return known.groupby(own).ffill().groupby(own).bfill().fillna(-1).to_numpy(np.int32)


def _save(format: Format, edit: Edit, copy: Copy) -> list[str]:
    format.save(edit, copy)
    return edit.notes
