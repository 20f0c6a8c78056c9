"""What every reader takes and returns: how to read, and fields that are not interpreted yet."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from gymnasium import Space

from usn.errors import UsnError
from usn.formats import limits
from usn.formats.files import start_of

# A text table's column stays in Arrow until a role says whether it holds numbers.
Column: TypeAlias = np.ndarray | pa.Array
Loader = Callable[[], Column]

# What NumPy, h5py, pyarrow, openpyxl and zipfile raise on a file that is cut short or corrupt.
_DAMAGE = (
    *(EOFError, KeyError, OSError, RuntimeError, SyntaxError, ValueError),
    *(pa.ArrowException, zipfile.BadZipFile, zlib.error),
)
CODECS = {b"\x1f\x8b": "gzip", b"BZh9": "bz2", b"\x28\xb5\x2f\xfd": "zstd"}
PICKLE_CURE = (
    "usn never unpickles, because that can run code. If you trust the file, load it yourself and "
    "save plain arrays with np.savez(path, observations=..., actions=..., episode_lengths=...)."
)


@dataclass(frozen=True)
class Reading:
    """What holds for all the files of one import.

    Attributes:
        mapping: the user's names for each role.
        parts: the dotted names of the parts of the environment's observation, if that is a Dict.
        action_shape: of one action, if the environment's has several parts.
        splits_at_missing: a row that lacks a value is left out, and not refused.
        fills_missing: failing that, a neighbour's value stands in for one that a state lacks.
        blanks_are_steps: a last row with no action is a step too, and no final observation.
        format: the user's own, which is tried before the others.
    """

    mapping: Mapping[str, Sequence[str]] = field(default_factory=dict)
    encoding: str = "utf-8"
    parts: tuple[str, ...] = ()
    action_shape: tuple[int, ...] = ()
    splits_at_missing: bool = False
    fills_missing: bool = False
    blanks_are_steps: bool = False
    format: Any = None
    budget: limits.SizeBudget = field(default_factory=limits.SizeBudget)

    @property
    def refuses_missing(self) -> bool:
        return not (self.splits_at_missing or self.fills_missing)

    def names(self, name: str) -> bool:
        return any(name in names for names in self.mapping.values())


def count_from_zero(row: int) -> str:
    return f"row {row}"


@dataclass
class Source:
    """A file's fields.

    Attributes:
        layout: what kind of file it is, to follow the words "Read as".
        fields: loads each field, as numbers or as strings. A field is loaded only when a role
            needs it, so that a pickled or huge one does not block the rest.
        place: names a row as the user would look for it.
        hints: fields for the roles that the layout implies. The user's mapping comes first.
        episode_lengths: steps per episode, where the file is stored episode by episode.
        episode_names: the file's number for each of those episodes.
        files: the name and row count of each file, where several were joined end to end.
        categories: by field, the words that it may hold, where the source lists them.
        observation_space: where the file declares one. Likewise `action_space`.
        value_names: by field, a name for each value of a row, where the source lists them.
        has_whole_episodes: the layout alone says where episodes end. A flag on an earlier row,
            such as a robot's "task done", splits none.
        fps: the rows a second that the source claims.
        contradictions: what its metadata says that its data does not, as clauses.
        provenance: what the demonstrations should remember of the layout.
        added: the title of an empty field for the actions, which the file itself lacks.
    """

    layout: str
    fields: dict[str, Loader]
    notes: list[str] = field(default_factory=list)
    place: Callable[[int], str] = count_from_zero
    hints: dict[str, list[str]] = field(default_factory=dict)
    episode_lengths: np.ndarray | None = None
    episode_names: np.ndarray | None = None
    files: list[tuple[str, int]] = field(default_factory=list)
    categories: dict[str, tuple[str, ...]] = field(default_factory=dict)
    observation_space: Space | None = None
    action_space: Space | None = None
    value_names: dict[str, tuple[str, ...]] = field(default_factory=dict)
    has_whole_episodes: bool = False
    fps: float | None = None
    contradictions: list[str] = field(default_factory=list)
    provenance: dict[str, Any] = field(default_factory=dict)
    added: str = ""


class Routine(str):
    """A note that is kept with the data, but that no user need check, so commands leave it out."""


class BadCell(Exception):
    """A problem in one row, raised by code that does not know the field's name or place."""

    def __init__(self, row: int | np.integer, problem: str) -> None:
        super().__init__(problem)
        self.row = int(row)
        self.problem = problem


class NoRows(UsnError):
    def __init__(self, message: str = "it has no rows of data.") -> None:
        super().__init__(message)


@contextmanager
def reporting(name: object) -> Iterator[None]:
    """Turn whatever goes wrong in reading a file into a message that names it."""
    try:
        yield
    except UsnError as error:
        raise type(error)(f"{name}: {error}") from error
    except PermissionError as error:
        raise UsnError(f"{name} cannot be read: permission denied.") from error
    except _DAMAGE as error:
        raise UsnError(f"{name} is damaged ({error}). Copy or save it again.") from error


def open_bytes(path: Path) -> pa.NativeFile:
    return pa.input_stream(path, codec_of(path))


def codec_of(path: Path) -> str | None:
    return next(
        (codec for magic, codec in CODECS.items() if start_of(path).startswith(magic)), None
    )


def read_text(path: Path, reading: Reading) -> str:
    size = path.stat().st_size
    reading.budget.spend_on_text(size)
    try:
        with io.TextIOWrapper(open_bytes(path), reading.encoding) as file:
            text = file.read(limits.MAX_TEXT_BYTES + 1)
    except UnicodeError as error:
        raise UsnError(
            f"it is not {reading.encoding.upper()} text. Save it as UTF-8, which spreadsheets call "
            "'CSV UTF-8', or import it with its --encoding, such as cp1252 or utf-16."
        ) from error
    reading.budget.spend_on_text(max(len(text) - size, 0))
    return text.removeprefix("\N{BYTE ORDER MARK}")


def join_pieces(name: str, pieces: Sequence[np.ndarray], labels: Sequence[str]) -> np.ndarray:
    """Concatenate one field's arrays, from each episode or file."""
    for label, piece in zip(labels, pieces, strict=True):
        if piece.shape[1:] != pieces[0].shape[1:]:
            raise UsnError(
                f"'{name}' has rows of shape {piece.shape[1:]} in {label} and "
                f"{pieces[0].shape[1:]} in {labels[0]}. Import recordings of one task at a time."
            )
    if any(piece.dtype.kind in "OSU" for piece in pieces):
        pieces = [p if p.dtype == object else p.astype(str).astype(object) for p in pieces]
    return np.concatenate(pieces)


def locate(lengths: Sequence[int] | np.ndarray, row: int) -> tuple[int, int]:
    """Which of some runs of rows holds a row, and where in that run it is."""
    starts = np.cumsum(lengths) - lengths
    run = int(np.searchsorted(starts, row, side="right")) - 1
    return run, int(row - starts[run])


def place_among_episodes(lengths: np.ndarray, row: int) -> str:
    return "episode {}, step {}".format(*locate(lengths, row))


def natural_key(name: object) -> str:
    """For counting order, in which part 10 follows part 9."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(name))


def quote(names: Sequence[str], most: int = 12) -> str:
    """List names for a message, cutting long names and long lists short."""
    shown = [repr(name if len(name) <= 40 else f"{name[:37]}...") for name in names[:most]]
    return ", ".join(shown) + (f" and {len(names) - most} more" if len(names) > most else "")


def count(number: int | np.integer, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
