"""What every reader returns: named fields that have not been interpreted yet."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from usn.errors import UsnError

Loader = Callable[[], np.ndarray]

PICKLE_CURE = (
    "usn never unpickles, because that can run code. If you trust the file, load it yourself and "
    "save plain arrays with np.savez(path, observations=..., actions=..., episode_lengths=...)."
)


def count_from_zero(row: int) -> str:
    return f"row {row}"


@dataclass
class Source:
    """A file's fields.

    Attributes:
        layout: what kind of file it is, to follow the words "Read as".
        fields: loads each field, as numbers or as an object array of strings. A field is loaded
            only when a role needs it, so that a pickled or huge one does not block the rest.
        place: names a row as the user would look for it.
        episode_lengths: steps per episode, where the file is stored episode by episode.
        episode_names: the file's name or number for each of those episodes.
        files: the name and row count of each file, where several were joined.
        categories: by field, the words that it may hold, where the source lists them.
        n_actions: the action count, where the file declares one.
        observation_shape: one observation's shape, where the file stores it flattened.
    """

    layout: str
    fields: dict[str, Loader]
    notes: list[str] = field(default_factory=list)
    place: Callable[[int], str] = count_from_zero
    episode_lengths: np.ndarray | None = None
    episode_names: np.ndarray | None = None
    files: list[tuple[str, int]] = field(default_factory=list)
    categories: dict[str, tuple[str, ...]] = field(default_factory=dict)
    n_actions: int | None = None
    observation_shape: tuple[int, ...] | None = None


class BadCell(Exception):
    """A problem in one row, raised by code that does not know the field's name or place."""

    def __init__(self, row: int | np.integer, problem: str) -> None:
        super().__init__(problem)
        self.row = int(row)
        self.problem = problem


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsnError(
            f"it is not UTF-8 text (byte {error.start}). Save it as UTF-8, which spreadsheets "
            "call 'CSV UTF-8', or as Parquet, .npz or HDF5."
        ) from error


def join_episodes(name: str, pieces: Sequence[np.ndarray]) -> np.ndarray:
    """Concatenate one field's per-episode arrays."""
    for episode, piece in enumerate(pieces):
        if piece.shape[1:] != pieces[0].shape[1:]:
            raise UsnError(
                f"'{name}' has rows of shape {piece.shape[1:]} in episode {episode} and "
                f"{pieces[0].shape[1:]} in episode 0. Import recordings of one task at a time."
            )
    return np.concatenate(pieces)


def quote(names: Sequence[str], most: int = 12) -> str:
    """List names for a message, cutting long names and long lists short."""
    shown = [repr(name if len(name) <= 40 else f"{name[:37]}...") for name in names[:most]]
    return ", ".join(shown) + (f" and {len(names) - most} more" if len(names) > most else "")


def count(number: int | np.integer, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
