"""Several files as one source: end to end, or side by side if each holds other fields."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from usn.errors import UsnError
from usn.formats.cells import written_ids
from usn.formats.fields import Fields
from usn.formats.limits import check_rows
from usn.formats.marks import as_flags
from usn.formats.names import VECTOR_ROLES, NoRoles, find_roles, normalise, role_of_file, unused
from usn.formats.source import (
    Column,
    Loader,
    NoRows,
    Reading,
    Source,
    count,
    join_pieces,
    locate,
    quote,
    reporting,
)
from usn.formats.stacked_episodes import unstack_episodes
from usn.formats.storage import EndToEnd, SideBySide


def join_sources(
    names: Sequence[str],
    openers: Sequence[Callable[[], Source]],
    reading: Reading,
) -> Source:
    sources, empty = [], []
    for name, open_source in zip(names, openers, strict=True):
        try:
            with reporting(name):
                sources.append((name, open_source()))
        except NoRows:
            empty.append(name)
    if not sources:
        raise NoRows
    roles = [_roles_of_file(name, source, reading) for name, source in sources]
    has_both = [bool(found.get("action") and found.get("observation")) for found in roles]
    if sum("action" in found for found in roles) == 1 < len(sources) and not any(has_both):
        joined = _side_by_side(sources, roles)
    elif any(has_both) and not all(has_both):
        raise UsnError(
            f"{sources[has_both.index(False)][0]} lacks the observations or actions that "
            f"{sources[has_both.index(True)][0]} has. Correct it, or name the files to import."
        )
    else:
        joined = _end_to_end(sources, reading)
    if empty:
        joined.notes.append(f"Skipped {count(len(empty), 'file')} with no rows: {quote(empty, 4)}.")
    return joined


def _roles_of_file(name: str, source: Source, reading: Reading) -> dict[str, list[str]]:
    """Every spare column of 'actions.csv' is the action, whatever its title."""
    titles = list(source.fields)
    roles, role = find_roles(titles, reading, source.hints), role_of_file(Path(name))
    if role is None or {"observation", "action"} <= roles.keys():
        return roles
    spare = [
        title for title in unused(titles, roles) if title not in source.hints.get("ignore", ())
    ]
    return {role: spare} | roles if spare else roles


def _side_by_side(sources: list[tuple[str, Source]], roles: list[dict[str, list[str]]]) -> Source:
    first = next(at for at, found in enumerate(roles) if "action" in found)
    main_name, main = sources[first]
    joined = replace(main, fields={}, hints={"ignore": []}, notes=[], categories={})
    parts = []
    for at in [first, *(at for at in range(len(sources)) if at != first)]:
        name, source = sources[at]
        stem = role_of_file(Path(name)) or Path(name).name.partition(".")[0]
        titles = {t: f"{stem}_{t}" if t.isdigit() else t for t in source.fields}
        parts.append((source, titles))
        for role in ("episode", "step"):
            for title in set(roles[at].get(role, ())) & set(joined.fields):
                _check_same_rows(title, (main_name, joined), (name, source))
        for role in set(roles[at]) & {*VECTOR_ROLES, role_of_file(Path(name))}:
            own = [titles[title] for title in roles[at][role]]
            if role in joined.hints or set(own) & set(joined.fields):
                raise NoRoles(f"{name} repeats the {role} or its titles. Name the files to import.")
            joined.hints[role] = own
        joined.fields |= {
            titles[t]: f for t, f in source.fields.items() if titles[t] not in joined.fields
        }
        joined.hints["ignore"] += [titles[title] for title in source.hints.get("ignore", ())]
        joined.categories |= source.categories
        joined.notes += [f"{name}: {note}" for note in source.notes]
    joined.storage = SideBySide(parts)
    joined.layout = f"files that hold the same steps row by row: {quote([n for n, _ in sources])}"
    joined.place = lambda row: f"step {row} (counting from 0; {main.place(row)} of {main_name})"
    return joined


def _check_same_rows(title: str, *named: tuple[str, Source]) -> None:
    (name, source), (other_name, _) = named
    ours, theirs = (pd.Series(written_ids(s.fields[title]())).astype(str) for _, s in named)
    shared = min(len(ours), len(theirs))
    if (odd := np.flatnonzero(ours[:shared] != theirs[:shared])).size:
        raise UsnError(
            f"'{title}' at {source.place(int(odd[0]))} of {name} is {ours[odd[0]]}, and in "
            f"{other_name} it is {theirs[odd[0]]}. Give both files the same rows in the same order."
        )


def _end_to_end(sources: list[tuple[str, Source]], reading: Reading) -> Source:
    if len(sources) == 1:
        sources[0][1].notes.insert(0, f"Read {quote([sources[0][0]])}.")
        return sources[0][1]
    names, files, lengths, notes = [name for name, _ in sources], [], [], dict[str, str]()
    for name, source in sources:
        with reporting(name):
            files.append(fields := Fields(source, reading))
            n_own_notes = len(fields.notes)
            unstack_episodes(fields)
            lengths.append(len(fields.first("action")))
        _check_same_fields((names[0], files[0]), (name, fields))
        check_rows(sum(lengths))
        for note in [*source.notes, *fields.notes[n_own_notes:]]:
            notes.setdefault(note, f"{name}: {note}")
    first = files[0].source

    def load(title: str) -> Column:
        role = next((role for role, titles in files[0].roles.items() if title in titles), "")
        pieces = []
        for name, fields, n_rows in zip(names, files, lengths, strict=True):
            with reporting(name):
                own = _counterpart(title, fields)
                is_mark = role in ("episode_start", "episode_end")
                pieces.append(as_flags(fields, role, n_rows) if is_mark else fields.load(own))
                del fields.loaded[own]
        _check_lengths(title, role, [len(piece) for piece in pieces], lengths, names)
        if all(isinstance(piece, pa.Array) for piece in pieces):
            return pa.concat_arrays(pieces)
        return join_pieces(title, [np.asarray(piece) for piece in pieces], names)

    def place(row: int) -> str:
        at, row = locate(lengths, row)
        return f"{files[at].source.place(row)} of {names[at]}"

    stored = [fields.source.episode_lengths for fields in files]
    whole = [[n] if own is None else own for own, n in zip(stored, lengths, strict=True)]
    fields_by_title: dict[str, Loader] = {title: partial(load, title) for title in first.fields}
    order = f"Read {count(len(names), 'file')}, in this order: {quote(names, most=4)}."
    return replace(
        first,
        fields=fields_by_title,
        notes=[order, *list(notes.values())[:5], *["And so on in later files."] * (len(notes) > 5)],
        place=place,
        episode_lengths=None if all(own is None for own in stored) else np.concatenate(whole),
        episode_names=None,
        fps=first.fps if all(source.fps == first.fps for _, source in sources) else None,
        contradictions=[f"in {n}, {c}" for n, source in sources for c in source.contradictions],
        provenance={},
        storage=EndToEnd([source for _, source in sources]),
        files=list(zip(names, lengths, strict=True)),
        categories={
            title: tuple(
                dict.fromkeys(w for f in files for w in f.source.categories.get(title, ()))
            )
            for title in first.categories
        },
    )


def _counterpart(title: str, fields: Fields) -> str:
    """A file's own spelling of a title."""
    titles = fields.source.fields
    own = (
        title
        if title in titles
        else next((t for t in titles if normalise(t) == normalise(title)), "")
    )
    if not own:
        raise UsnError(f"it has no {quote([title])}.")
    return own


def _check_same_fields(*named: tuple[str, Fields]) -> None:
    (name, first), (other_name, other) = named
    for role in {**first.roles, **other.roles}:
        ours, theirs = (fields.roles.get(role, []) for fields in (first, other))
        if sorted(map(normalise, ours)) != sorted(map(normalise, theirs)):
            raise UsnError(
                f"the {role} is {quote(ours) or 'absent'} in {name} and "
                f"{quote(theirs) or 'absent'} in {other_name}. {first.other_field_cure(role)}"
            )
    spaces = [(f.source.observation_space, f.source.action_space) for f in (first, other)]
    if spaces[0] != spaces[1]:
        raise UsnError(f"{name} and {other_name} declare different spaces. Import one at a time.")
    if first.source.value_names != other.source.value_names:
        raise UsnError(
            f"{name} and {other_name} name their channels differently. Import one at a time."
        )


def _check_lengths(
    title: str, role: str, found: list[int], n_rows: list[int], names: list[str]
) -> None:
    """Totals could agree by chance while every later step is out of line."""
    surplus = np.subtract(found, n_rows)
    if role == "observation":
        odd = (surplus < 0) | ((surplus > 0) != (np.median(surplus) > 0))
    else:
        odd = (surplus != 0) & (surplus.sum() == 0)
    if odd.any():
        at = int(odd.argmax())
        raise UsnError(
            f"{names[at]} has {count(found[at], 'row')} of '{title}' for "
            f"{count(n_rows[at], 'action')}. Correct or remove that file."
        )
