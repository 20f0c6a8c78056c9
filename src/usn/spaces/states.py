"""Observations in any form that a user or an environment has them, turned into states."""

import re
import unicodedata
import warnings
from collections.abc import Mapping
from functools import reduce
from math import prod
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from gymnasium import spaces

from usn.errors import UsnError
from usn.spaces.frames import LazyImages
from usn.spaces.observations import ObservationSpace
from usn.spaces.structure import dotted

_ITEM = re.compile(r"(?P<name>.*)\[(?P<index>\d+)\]", re.DOTALL)
_BOOLEANS = {"true": 1, "yes": 1, "false": 0, "no": 0}


class States(NamedTuple):
    """(N, ...) states. `is_single` says that one observation came, with no first axis."""

    values: Any
    is_single: bool


def to_states(space: ObservationSpace, observations: Any) -> States:
    """From arrays, a table with named columns, or values of the Gymnasium space; one or many."""
    if space.is_image:
        return _images(space, observations)
    if isinstance(observations, list) and observations and _is_composite(space, observations[0]):
        return States(np.vstack([to_states(space, one).values for one in observations]), False)
    try:
        if _is_composite(space, observations):
            rows, is_single = _rows_by_part(space, observations)
        elif _is_named(space, observations):
            rows, is_single = _rows_by_name(space, observations)
        else:
            return _vectors(space, observations)
        return States(space.encode(rows), is_single)
    except UsnError:
        raise
    except (ValueError, TypeError) as error:
        raise UsnError(f"the observations are not {space}, as numbers: {error}") from error


def _images(space: ObservationSpace, observations: Any) -> States:
    images = observations if isinstance(observations, LazyImages) else np.asarray(observations)
    if images.dtype == np.uint8:
        if isinstance(images, np.ndarray) and space.input_shape in (images.shape, images.shape[1:]):
            return States(space.oriented(images), images.shape == space.input_shape)
        if images.shape[1:] == space.image_shape:
            return States(images, False)
    raise UsnError(f"expected uint8 {space}; got {images.dtype} of shape {images.shape}.")


def _vectors(space: ObservationSpace, observations: Any) -> States:
    array = np.asarray(observations)
    is_whole = array.dtype.kind in "iub"
    if isinstance(space.gym, spaces.Discrete) and array.ndim == 1 and is_whole:
        array = array[:, None]
    is_single = array.ndim < 2 or (array.shape == space.gym.shape and array.shape[-1] != space.size)
    width = array.size if is_single else prod(array.shape[1:])
    rows = array.astype(np.float32).reshape(1 if is_single else len(array), width)
    if width == space.row_size:
        return States(space.encode(rows), is_single)
    if width != space.size:
        either = f"{space.row_size} values or " * (space.row_size != space.size)
        raise UsnError(f"expected {either}{space} per row; got shape {array.shape}.")
    return States(rows, is_single)


def _is_composite(space: ObservationSpace, observations: Any) -> bool:
    if isinstance(space.gym, spaces.Dict) and isinstance(observations, Mapping):
        is_flat = observations.keys() >= set(space.row_names)
        return observations.keys() >= space.gym.spaces.keys() or not (space.columns or is_flat)
    if isinstance(space.gym, spaces.Tuple) and isinstance(observations, tuple):
        return len(observations) == len(space.gym) and not space.categories
    return False


def _rows_by_part(space: ObservationSpace, observations: Any) -> tuple[np.ndarray, bool]:
    blocks, is_single = [], True
    for path, leaf in space.leaves:
        try:
            values = np.asarray(reduce(getitem, path, observations), np.float64)
        except (KeyError, IndexError):
            raise UsnError(f"the observation has no part '{dotted(path)}'.") from None
        if leaf.shape not in (values.shape, values.shape[1:]):
            raise UsnError(f"'{dotted(path)}' should have shape {leaf.shape}; got {values.shape}.")
        is_single = is_single and values.shape == leaf.shape
        blocks.append(values.reshape(-1, prod(leaf.shape or ())))
    return np.hstack(blocks), is_single


def _is_named(space: ObservationSpace, observations: Any) -> bool:
    """A table is read by position only if it or the space has no names to go by."""
    if not isinstance(observations, Mapping | pd.DataFrame | pd.Series):
        return False
    if not space.has_names:
        return False
    titles = list(observations.keys())
    if isinstance(observations, Mapping) or any(_find(n, _by_key(titles)) for n in space.row_names):
        return True
    if any(isinstance(title, str) for title in titles) and len(titles) == space.row_size:
        warnings.warn(
            f"No column has one of the names {_listed(space.row_names)}, so they are read by "
            "position.",
            stacklevel=2,
        )
    return len(titles) not in (space.row_size, space.size)


def _rows_by_name(space: ObservationSpace, table: Any) -> tuple[np.ndarray, bool]:
    titles = _by_key(list(table.keys()))
    found = {name: _find(name, titles) for name in space.row_names}
    if missing := [name for name, place in found.items() if place is None]:
        raise UsnError(f"the observations lack the column {_listed(missing)}.")
    loaded: dict[Any, np.ndarray] = {}
    columns = []
    for name, place in found.items():
        assert place is not None
        title, index = place
        if title not in loaded:
            cells = np.asarray(table[title])
            holds_vectors = index is not None and cells.dtype == object
            loaded[title] = np.stack(list(cells)) if holds_vectors else cells
        cells = loaded[title] if index is None else loaded[title].take(index, axis=-1)
        columns.append(_numbers(name, cells, space.categories.get(name)))
    return np.column_stack(columns), all(column.ndim == 0 for column in columns)


def _by_key(titles: list[Any]) -> dict[str, Any]:
    """Each title under its own spelling, and under one without case or padding."""
    return {word_key(title): title for title in titles} | {str(title): title for title in titles}


def word_key(text: Any) -> str:
    """One for all spellings of a word, and for a whole number that gaps have made a float."""
    folded = " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split())
    return re.sub(r"^(-?\d+)\.0$|(?<=[^\W\d])\.$", r"\1", folded)


def _find(name: str, titles: dict[str, Any]) -> tuple[Any, int | None] | None:
    """The title of the column that holds a value, and its index if the cells are vectors."""
    item = _ITEM.fullmatch(name)
    for wanted, index in [(name, None), *([(item["name"], int(item["index"]))] if item else [])]:
        for key in (wanted, word_key(wanted)):
            if key in titles:
                return titles[key], index
    return None


def _numbers(name: str, cells: np.ndarray, words: tuple[str, ...] | None) -> np.ndarray:
    cells = np.asarray(cells)
    if words is None and cells.dtype.kind in "biuf":
        return cells.astype(np.float64)
    codes, spellings = pd.factorize(cells.ravel(), use_na_sentinel=False)
    known = _BOOLEANS if words is None else {word_key(word): at for at, word in enumerate(words)}
    numbers = []
    for spelling in spellings:
        if words is not None and word_key(spelling) not in known:
            raise UsnError(f"'{name}' is {str(spelling)!r}, not one of {_listed(words)}.")
        numbers.append(float(known.get(word_key(spelling), spelling)))
    return np.array(numbers)[codes].reshape(cells.shape)


def _listed(names: Any, most: int = 8) -> str:
    return ", ".join(map(repr, names[:most])) + ", ..." * (len(names) > most)
