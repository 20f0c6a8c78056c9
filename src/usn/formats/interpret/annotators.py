"""Several annotators' labels: a column from each, or a row from each for the steps they did."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from usn.data.annotations import MOST_ANNOTATORS, Annotations
from usn.errors import UsnError
from usn.formats import cells
from usn.formats.interpret.actions import is_empty, read_actions
from usn.formats.interpret.declared import RARE, Actions, Declared
from usn.formats.interpret.episodes import Episodes
from usn.formats.interpret.fields import Fields
from usn.formats.interpret.order import are_in_order
from usn.formats.names import INFERRED, names_an_annotator, unused
from usn.formats.source import Column, Loader, count, join_pieces, locate, natural_key, quote
from usn.spaces.actions import NO_LABEL


class _Votes(NamedTuple):
    """One field's cells, with the step and the annotator of each. -1 is no annotator."""

    title: str
    values: Column
    place: Callable[[int], str]
    steps: np.ndarray
    annotators: np.ndarray | int


def read_annotated(fields: Fields, declared: Declared) -> tuple[Actions, Annotations]:
    """The actions are those of the file's own column for them, if it has one, and else blank."""
    if "annotators" in fields and "annotator" in fields:
        raise UsnError("give --annotators for a column from each, or --map annotator for a row.")
    if len(fields.roles["action"]) > 1:
        raise UsnError(
            f"the action is in several columns ({fields.title('action')}), and annotators must "
            "give it in one. Join them, or leave them out with --map action=."
        )
    names, votes = _in_columns(fields) if "annotators" in fields else _in_rows(fields)
    if len(names) > MOST_ANNOTATORS:
        raise UsnError(f"it has {len(names):,} annotators, past the limit of {MOST_ANNOTATORS:,}.")
    n_steps = len(own := fields.first("action"))
    fields.reading.budget.spend("annotators", 2 * n_steps * len(names))
    title, place = fields.roles["action"][0], fields.source.place
    votes = [*votes, _Votes(title, own, place, np.arange(n_steps), -1)]
    votes = [own for own in votes if not is_empty(own.values)] or votes[:1]
    actions = read_actions(_as_one_field(fields, votes), declared)
    if actions.space.is_continuous:
        raise UsnError("annotators must give discrete actions, and these are continuous.")

    labels, start = np.full((n_steps, len(names) + 1), NO_LABEL, np.int16), 0
    for part in votes:
        given = actions.labels[start : (start := start + len(part.steps))]
        if (
            is_unsigned := (given != NO_LABEL) & (part.annotators == -1)
        ).any() and part.title != title:
            raise UsnError(
                f"the label at {part.place(int(is_unsigned.argmax()))} has no annotator."
            )
        is_given = given != NO_LABEL
        labels[part.steps[is_given], np.broadcast_to(part.annotators, len(given))[is_given]] = (
            given[is_given]
        )
    fields.notes.append(f"Read the labels of {count(len(names), 'annotator')}: {quote(names)}.")
    if (labels[:, -1] != NO_LABEL).any():
        fields.notes.append(f"{quote([title])} is checked against them, and has no vote itself.")
    actions = replace(actions, labels=labels[:, -1], space=replace(actions.space, columns=None))
    return actions, Annotations(tuple(names), labels[:, :-1])


def refuse_repeated_steps(fields: Fields, episodes: Episodes, labels: np.ndarray) -> None:
    """A state that is listed again with another label is a second opinion, and no new step."""
    order, mapping = episodes.order, fields.reading.mapping
    if mapping.get("annotator") == []:
        return
    named = list(filter(names_an_annotator, unused(list(fields.source.fields), fields.roles)))
    is_numbered = "step" in fields and order.steps is not None
    if is_numbered and order.ids is not None:
        if are_in_order(order.ids, order.steps):
            return
        places = pd.DataFrame({"id": order.ids, "step": order.steps}, copy=False)
        if not (is_tied := places.duplicated().to_numpy()).any():
            return
        if "annotator" in fields:
            raise UsnError(
                f"{fields.source.place(int(is_tied.argmax()))} repeats an episode and step with "
                "another state, or from the same annotator. Correct it."
            )
    elif not named or "annotator" in fields:
        return
    else:
        is_tied = np.ones(len(labels), bool)
    places = _places(fields, len(labels))
    is_repeat = places.duplicated().to_numpy()
    is_other = is_repeat & ~places.assign(label=_digests(labels)).duplicated().to_numpy()
    # Two episodes that share an id differ in their states, but perhaps for the first.
    is_usual = (2 if order.ids is not None and is_numbered else 3) * is_repeat.sum() > is_tied.sum()
    if is_usual and is_other.sum() > (0 if named else RARE * len(labels)):
        raise UsnError(
            f"{fields.source.place(int(is_other.argmax()))} repeats a step with another action "
            f"({count(is_other.sum(), 'such row')} in all). If the rows are several annotators', "
            f"name the column that says whose with --map annotator={(named or ['COLUMN'])[0]}. "
            "If each is a step of its own, give --map annotator= alone."
        )


def _in_columns(fields: Fields) -> tuple[list[str], list[_Votes]]:
    titles, steps = fields.roles["annotators"], np.arange(len(fields.first("action")))
    for title in titles:
        if titles.count(title) > 1 or title in [
            *fields.roles["action"],
            *fields.roles["observation"],
        ]:
            raise UsnError(f"{quote([title])} is named twice, as an annotator or in --map.")
        fields.check_length("annotators", np.asarray(fields.load(title)), len(steps))
    place = fields.source.place
    return titles, [_Votes(t, fields.load(t), place, steps, at) for at, t in enumerate(titles)]


def _in_rows(fields: Fields) -> tuple[list[str], list[_Votes]]:
    """The fields are left with the first row of each step."""
    title, values, place = fields.roles["action"][0], fields.first("action"), fields.source.place
    fields.check_length("annotator", who := fields.ids(fields.roles["annotator"][0]), len(values))
    names = sorted(pd.Series(who).dropna().unique(), key=natural_key)
    annotators, places = pd.Index(names).get_indexer(pd.Index(who)), _places(fields, len(values))
    # At rest, and with no step numbers, one state is that of several steps.
    places["visit"] = places.groupby([annotators, *(places[key] for key in places)]).cumcount()
    steps = places.groupby(list(places), sort=False).ngroup().to_numpy()
    is_complete = len(steps) == (steps.max() + 1) * len(names)
    if "step" not in fields and not is_complete and (np.diff(steps) < 0).any():
        raise UsnError(
            "the annotators labelled different steps, and nothing gives the steps' order. "
            "Name the column that numbers them with --map step=NAME."
        )
    _keep_rows(fields, np.unique(steps, return_index=True)[1], len(steps))
    fields.step_of_row, fields.roles["annotators"] = steps, [title]
    if INFERRED in fields.source.fields:
        fields.roles["action"] = [INFERRED]
    else:
        fields.source.added = INFERRED
        fields.add_actions(steps.max() + 1)
    return names, [_Votes(title, values, place, steps, annotators)]


def _places(fields: Fields, n_rows: int) -> pd.DataFrame:
    """A digest of each row's episode, step and state, as far as the file has them by row."""
    titles = [t for role in ("episode", "step", "observation") for t in fields.roles.get(role, [])]
    digests = {}
    for title in titles:
        values = fields.load(title)
        if len(values) == n_rows:
            # Two annotators' files may spell one number in two ways.
            is_number = cells.is_text(values) and title in fields.roles["observation"]
            is_number = is_number and not cells.holds_words(values, is_observation=True)
            digests[title] = _digests(fields.parsed(title) if is_number else np.asarray(values))
    rows = pd.util.hash_pandas_object(pd.DataFrame(digests, index=range(n_rows)), index=False)
    return rows.to_frame("place")


def _digests(values: np.ndarray) -> np.ndarray:
    if values.dtype == np.uint8 and values.ndim > 1:  # Images are too wide for a DataFrame.
        values = np.array([hash(row.tobytes()) for row in values])
    rows = pd.DataFrame(values.reshape(len(values), -1))
    return pd.util.hash_pandas_object(rows, index=False).to_numpy()


def _keep_rows(fields: Fields, rows: np.ndarray, n_rows: int) -> None:
    def load(whole: Loader) -> Column:
        if len(values := whole()) != n_rows:
            return values
        return values.take(rows) if isinstance(values, pa.Array) else values[rows]

    def shortened(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
        return np.diff(np.searchsorted(rows, np.cumsum(lengths)), prepend=0)

    source = fields.source
    files = zip(source.files, shortened([n for _, n in source.files]).tolist(), strict=True)
    fields.loaded.clear()
    fields.source = replace(
        source,
        fields={title: partial(load, whole) for title, whole in source.fields.items()},
        place=lambda row: source.place(int(rows[row])),
        files=[(name, length) for (name, _), length in files if length],
    )
    if source.episode_lengths is not None:
        is_left = (lengths := shortened(source.episode_lengths)) > 0
        fields.source.episode_lengths = lengths[is_left]
        if source.episode_names is not None:
            fields.source.episode_names = source.episode_names[is_left]


def _as_one_field(fields: Fields, votes: list[_Votes]) -> Fields:
    """End to end, so that one spelling or number is one action, whoever gave it."""
    titles, lengths = [own.title for own in votes], [len(own.steps) for own in votes]

    def place(row: int) -> str:
        at, row = locate(lengths, row)
        return votes[at].place(row) + f" of {quote([titles[at]])}" * (len(votes) > 1)

    joined, title = copy(fields), titles[0] if len(votes) == 1 else "the label"
    pieces = [np.asarray(own.values) for own in votes]
    joined.loaded = fields.loaded | {title: join_pieces(title, pieces, titles)}
    joined.roles, joined.source = (
        fields.roles | {"action": [title]},
        replace(fields.source, place=place),
    )
    return joined
