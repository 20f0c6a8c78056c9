"""New states, as cells of the source's own fields."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.formats.edit import Cells, Unwritable
from usn.formats.interpret.fields import Fields


def state_fields(
    fields: Fields, recorded: Demonstrations, role: str = "observation"
) -> dict[str, slice]:
    """The columns that each field holds. Empty unless the states are those numbers, row for row."""
    found, start, n_rows = {}, 0, len(fields.load(fields.roles["action"][0]))
    with suppress(UsnError):  # It holds words.
        for title in fields.roles.get(role, ()):
            if len(values := fields.parsed(title)) != n_rows:
                return {}
            found[title] = slice(start, start := start + values[0].size)
    is_whole = (start,) == recorded.observation_shape and not recorded.observation_space.categories
    return found if is_whole else {}


def state_changes(
    fields: Fields,
    recorded: Demonstrations,
    old: np.ndarray,
    new: Demonstrations,
    is_kept: np.ndarray,
) -> Iterator[tuple[str, Cells]]:
    """By field, wherever the source keeps a state, a next state or a final one."""
    rows, is_changed = recorded.source_rows, (new.observations != old).any(axis=1)
    assert rows is not None
    steps = np.flatnonzero(is_changed)
    ends = [
        e
        for e, own in new.final_observations.items()
        if (own != recorded.final_observations[e]).any()
    ]
    lasts = recorded.last_rows[ends]
    before, after = (
        np.vstack([states[steps], *(own.final_observations[episode] for episode in ends)])
        for states, own in [(old, recorded), (new.observations, new)]
    )
    follows_a_step, everywhere = recorded.steps_at(steps) > 0, np.ones(len(ends), bool)
    is_spare = ~np.isin(rows[lasts] + 1, rows) & (
        rows[lasts] + 1 < len(fields.first("observation"))
    )
    places = {
        "observation": (
            np.append(rows[steps], rows[lasts] + 1),
            np.append(is_kept[steps], is_spare & is_kept[lasts]),
        ),
        "next_observation": (
            rows[np.append(steps - 1, lasts)],
            np.append(follows_a_step, everywhere) & is_kept[np.append(steps - 1, lasts)],
        ),
        "final_observation": (
            rows[np.append(steps, lasts)],
            np.append(np.zeros(len(steps), bool), is_kept[lasts]),
        ),
    }
    for role, (at, is_there) in places.items():
        for title, columns in state_fields(fields, recorded, role).items():
            differs = after[:, columns] != before[:, columns]
            own = np.flatnonzero(is_there & differs.any(axis=1))
            own = own[np.argsort(at[own])]
            # The others keep the digits that the source has, which may be more than a state's.
            written = fields.parsed(title)[at[own]].reshape(differs[own].shape)
            values = np.where(differs[own], after[own, columns], written)
            kind = np.asarray(fields.source.fields[title]()[:1]).dtype
            if kind.kind in "biuf" and (values.astype(kind) != values)[differs[own]].any():
                raise Unwritable(f"'{title}' is of type {kind}, which cannot hold the new states.")
            yield title, Cells(at[own], values)
