"""A source's observation columns as rows of numbers, and the space that they describe."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
from gymnasium import Space, spaces

from usn.errors import UsnError
from usn.formats import cells
from usn.formats.interpret.fields import Fields
from usn.formats.limits import SizeBudget
from usn.formats.names import STATE_ROLES
from usn.formats.source import count, natural_key, quote
from usn.spaces import ObservationSpace
from usn.spaces.states import word_key

# More words than this in one column are ids or comments.
MAX_CATEGORIES = 200


class StateColumns:
    """Reads the observation, and the next and final ones in the same way."""

    def __init__(self, fields: Fields) -> None:
        self.fields = fields
        self.categories: dict[str, tuple[str, ...]] = {}
        self._words_of: dict[str, tuple[str, ...]] = {}
        self._names: tuple[str, ...] = ()
        self._shapes: dict[str, tuple[int, ...]] = {}
        titles = fields.roles["observation"]
        alike = [t for role in STATE_ROLES if len(t := fields.roles.get(role, [])) == len(titles)]
        for twins in zip(*alike, strict=True):
            if words := self._words(twins):
                self.categories[twins[0]] = words
                self._words_of |= dict.fromkeys(twins, words)
                self._note_words(twins[0], words)

    def parts(self, role: str) -> dict[str, np.ndarray]:
        """Each field as numbers; a word is its position among its column's words."""
        return {
            title: self._codes(title) if title in self._words_of else self.fields.parsed(title)
            for title in self.fields.roles[role]
        }

    def read(self, role: str) -> np.ndarray:
        """uint8 images as they are; anything else as float32 rows."""
        parts = self.parts(role)
        if not all(part.size for part in parts.values()):
            raise UsnError(f"{self.fields.title(role)} is empty.")
        if role == "observation":
            self._shapes = {title: part.shape[1:] for title, part in parts.items()}
        with np.errstate(over="ignore"):  # What overflows is infinite, and is reported as that.
            states = self.fields.joined(parts, np.float32)
            if sum(size > 1 for size in states.shape[1:]) > 1:
                if states.dtype == np.uint8:
                    return states
                if role == "observation":
                    self.fields.notes.append(f"Flattened observations of shape {states.shape[1:]}.")
            elif role == "observation":
                self._names = self.fields.value_names(parts)
            return states.reshape(len(states), -1).astype(np.float32, copy=False)

    def space(self, rows: np.ndarray) -> ObservationSpace:
        """Of the observations that `read` gave."""
        if not self._names:
            (shape,) = self._shapes.values()
            return ObservationSpace.of_array(shape, rows.dtype)
        if not self.categories and (nested := _nested(self._shapes)):
            return ObservationSpace(nested, self._names)
        space = ObservationSpace.of_columns(self._names, self.categories)
        SizeBudget().spend("observation", 4 * len(rows) * space.size)
        return space

    def _words(self, titles: tuple[str, ...]) -> tuple[str, ...]:
        fields = self.fields
        listed = fields.source.categories.get(titles[0], ())
        values = fields.load(titles[0])
        if not listed and not cells.holds_words(values, is_observation=True):
            return ()
        words = [word for title in titles for word in self._factorized(title)[1]]
        by_key = {word_key(word): word for word in reversed([*listed, *words])}
        ordered = dict.fromkeys([*map(word_key, listed), *sorted(by_key, key=natural_key)])
        if len(ordered) > MAX_CATEGORIES or (not listed and 20 < len(ordered) > len(values) / 2):
            raise UsnError(
                f"{quote(titles[:1])} holds {count(len(ordered), 'different word')}, such as "
                f"{quote(words[:2])}: too many for categories. "
                f'Leave it out with --map "ignore={titles[0]}".'
            )
        return tuple(by_key[key] for key in ordered)

    def _note_words(self, title: str, words: tuple[str, ...]) -> None:
        """A misspelt word becomes a category of its own, and its count gives it away."""
        codes = self._codes(title)
        uses = np.bincount(codes[~np.isnan(codes)].astype(int), minlength=len(words))
        rarest = f"{quote([words[uses.argmin()]])}, in {count(uses.min(), 'row')}"
        self.fields.notes.append(
            f"One-hot encoded {quote([title])}: {quote(words, 8)}. The rarest is {rarest}."
        )

    def _factorized(self, title: str) -> tuple[np.ndarray, list[str]]:
        values = self.fields.load(title)
        if cells.is_text(values):
            text = cells.trimmed(values)
            words = text.to_pandas()
            is_listed = words.isin(self.fields.source.categories.get(title, ()))
            values = words.mask(cells.is_missing(text) & ~is_listed)
        codes, words = pd.factorize(values)
        listed = {word_key(word): word for word in self.fields.source.categories.get(title, ())}
        return codes, [listed.get(word_key(word), str(word)) for word in words]

    def _codes(self, title: str) -> np.ndarray:
        codes, words = self._factorized(title)
        positions = {word_key(word): at for at, word in enumerate(self._words_of[title])}
        return np.array([*(positions[word_key(word)] for word in words), np.nan])[codes]


def _nested(shapes: Mapping[str, tuple[int, ...]]) -> Space | None:
    """The Dict that fields such as 'obs.goal' and 'obs.arm.angle' make, if they make one."""
    paths = [re.split("[./]", title) for title in shapes]
    if len({path[0] for path in paths}) > 1 or any(len(p) < 2 or p[1].isdigit() for p in paths):
        return None
    root = spaces.Dict()
    for (_, *parents, key), shape in zip(paths, shapes.values(), strict=True):
        parent = root
        for name in parents:
            child = parent.spaces.setdefault(name, spaces.Dict())
            if not isinstance(child, spaces.Dict):
                return None
            parent = child
        parent[key] = ObservationSpace.of_array(shape).gym
    is_in_order = [list(path) for path, _ in ObservationSpace(root).leaves] == [
        p[1:] for p in paths
    ]
    return root if is_in_order else None
