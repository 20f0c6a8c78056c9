"""A source that has been read again, and what new labels mean in its own terms."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from usn.demonstrations.parquet import METADATA_KEY, read_demonstrations
from usn.demonstrations.value import Demonstrations
from usn.formats import cells
from usn.formats.actions import as_numbers
from usn.formats.fields import Fields
from usn.formats.importer import how_to_read, import_foreign, import_native, native_paths
from usn.formats.marks import marked_ends
from usn.formats.origin import Options
from usn.formats.source import reporting
from usn.formats.task import declared_actions
from usn.formats.writing.edit import Edit, Unwritable, Value
from usn.formats.writing.layouts import Writer, files_by_row
from usn.formats.writing.tables import rewrite_table
from usn.spaces.actions import NO_LABEL


@dataclass(frozen=True)
class Recordings:
    """Demonstrations, with the absolute paths and the options that they were read from.

    `fields` is None for demonstration files.
    """

    paths: Sequence[Path]
    options: Options
    demonstrations: Demonstrations
    fields: Fields | None

    @classmethod
    def read(
        cls, paths: Sequence[Path], options: Options, like: Demonstrations | None = None
    ) -> Self:
        """`like` settles the actions, which would be inferred anew if one no longer occurred."""
        given = paths[0] if len(paths) == 1 else list(paths)
        with reporting(paths[0]):
            task = options.task.restored() if options.task else None
            declared = declared_actions(
                task, options.n_actions, options.action_names, options.actions
            )
            if options == Options() and len(paths) == 1 and native_paths(given) == [given]:
                return cls(paths, options, read_demonstrations(paths[0]), None)
            if not options.mapping and (own := native_paths(given)):
                return cls(paths, options, import_native(own, task, declared)[0], None)
            if like is not None:
                declared = replace(declared, space=like.action_space, names=like.action_names)
            reading = how_to_read(task, options.mapping, options.encoding, options.split_at_missing)
            return cls(paths, options, *import_foreign(given, task, declared, reading))

    @cached_property
    def rows(self) -> np.ndarray:
        """Each step's row in these files."""
        own = self.demonstrations.source_rows
        return np.arange(len(self.demonstrations)) if self.fields is None or own is None else own

    @cached_property
    def files(self) -> np.ndarray:
        """The file that holds each step's action."""
        if self.fields is None:
            return np.repeat(np.array(list(self._own_files), object), [*self._own_files.values()])
        title = self.fields.roles["action"][0]
        return files_by_row(self.fields.source, title, self._n_rows)[self.rows]

    def place(self, step: int) -> str:
        row = int(self.rows[step])
        return f"row {row}" if self.fields is None else self.fields.source.place(row)

    @cached_property
    def action_names(self) -> list[str]:
        """Each label as the user knows it."""
        if self.fields is None or self.demonstrations.action_space.shape:
            return list(self.demonstrations.label_names)
        (title, values), *others = self._written.items()
        if others:
            return list(self._written)
        if not isinstance(values[0], str) and len(values[0]) > 1:
            return list(self.demonstrations.label_names)
        return [v if isinstance(v, str) else f"{v[0]:.15g}" for v in self._written[title]]

    def write(
        self, labels: np.ndarray, is_kept: np.ndarray, copy_of: Callable[[Path], Path]
    ) -> list[str]:
        """Give a copy of the files these labels, and only the kept steps. Returns notes."""
        if self.fields is None:
            self._write_own(labels, is_kept, copy_of)
            return []
        changed = np.flatnonzero((labels != self.demonstrations.actions) & is_kept)
        changed = changed[np.argsort(self.rows[changed])]
        divisions = self._divisions(self.fields)
        episodes = self._episode_of_each_row(divisions)
        edit = Edit(
            rows=self.rows[changed],
            actions={t: [own[n] for n in labels[changed]] for t, own in self._written.items()},
            kept=~np.isin(episodes, self.demonstrations.episodes[~is_kept]),
            groupings=(*divisions, episodes),
            roles={title: role for role, titles in self.fields.roles.items() for title in titles},
            lengths=None,
            notes=[],
        )
        Writer(copy_of, self.options.encoding).write(self.fields.source, edit)
        return edit.notes

    @cached_property
    def _n_rows(self) -> int:
        assert self.fields is not None
        return len(self.fields.load(self.fields.roles["action"][0]))

    @cached_property
    def _own_files(self) -> dict[Path, int]:
        paths = native_paths(list(self.paths))
        return {path: pq.read_metadata(path).num_rows for path in paths}

    @cached_property
    def _written(self) -> dict[str, list[Value]]:
        """By field, what it holds for each label: the inverse of `read_actions`."""
        fields, recorded = self.fields, self.demonstrations
        assert fields is not None
        titles, space = fields.roles["action"], recorded.action_space
        if len(titles) == 1 and not space.shape and cells.holds_words(fields.load(titles[0])):
            words = pd.Series(cells.trimmed(fields.load(titles[0])).take(self.rows).to_pandas())
            usual = words.groupby(recorded.actions).agg(lambda own: own.value_counts().index[0])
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
        files = np.repeat(np.arange(len(lengths)), lengths)
        if "episode" in fields:
            ids = pd.Series(cells.written_ids(fields.load(fields.roles["episode"][0])))
            if len(ids) == n_rows:
                found.append(pd.factorize(ids.ffill().bfill())[0] + files * n_rows)
        if (ends := marked_ends(fields, n_rows)) is not None:
            found.append(np.cumsum(ends) - ends)
        if (stored := source.episode_lengths) is not None:
            found.append(np.repeat(np.arange(len(stored)), stored))
        return [*found, files] if source.files else found

    def _episode_of_each_row(self, divisions: list[np.ndarray]) -> np.ndarray:
        """A row that is no step, such as a final observation, goes with the step before it."""
        episodes = pd.Series(np.nan, range(self._n_rows))
        episodes.iloc[self.rows] = self.demonstrations.episodes
        own = divisions[0] if divisions else np.zeros(self._n_rows, int)
        # Where the import left out all of an episode, its rows belong to none, and always stay.
        return episodes.groupby(own).ffill().groupby(own).bfill().fillna(-1).to_numpy(np.int64)

    def _write_own(
        self, labels: np.ndarray, is_kept: np.ndarray, copy_of: Callable[[Path], Path]
    ) -> None:
        audited, start = self.demonstrations, 0
        for path, length in self._own_files.items():
            steps, start = slice(start, start + length), start + length
            new, old = labels[steps], audited.actions[steps]
            own = read_demonstrations(path)
            if (own.actions != old).any():  # The options numbered its actions another way.
                new = own.action_space.labels(audited.action_space.values[new])
            if (new == NO_LABEL).any() or new.max() >= own.n_actions:
                raise Unwritable(f"{path.name} has no label for one of the new actions.")
            if not is_kept[steps].any():
                copy_of(path).unlink()
            elif (new != own.actions).any() or not is_kept[steps].all():
                change = partial(_own_table, labels=new, is_kept=is_kept[steps])
                rewrite_table(path, copy_of(path), change)


def _own_table(table: pa.Table, labels: np.ndarray, is_kept: np.ndarray) -> pa.Table:
    """Through Arrow, so that columns which a person has added stay."""
    episodes = table["episode"].to_numpy()
    n_changed = int((table["action"].to_numpy() != labels)[is_kept].sum())
    renumbered = np.searchsorted(np.unique(episodes[is_kept]), episodes)
    for name, values in [("action", labels), ("episode", renumbered)]:
        field = table.field(name)
        table = table.set_column(
            table.column_names.index(name), field, pa.array(values, field.type)
        )
    described = json.loads(table.schema.metadata[METADATA_KEY])
    described["provenance"]["applied"] = {"changed": n_changed, "dropped": int((~is_kept).sum())}
    metadata = table.schema.metadata | {METADATA_KEY: json.dumps(described)}
    return table.filter(is_kept).replace_schema_metadata(metadata)
