"""Where a reader found a source's rows, so that `writing` can put changes in the same places."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from usn.formats.source import Source

Keys: TypeAlias = tuple[str | int, ...]


@dataclass(frozen=True)
class Text:
    """`lines` has the line, from 1, on which each row starts."""

    path: Path
    separator: str
    lines: np.ndarray
    decimal_mark: str


@dataclass(frozen=True)
class Sheet:
    path: Path
    name: str
    lines: np.ndarray


@dataclass(frozen=True)
class Json:
    """`records` has the keys that lead to each record, or is None for a file of whole columns."""

    path: Path
    records: Sequence[Keys] | None


@dataclass(frozen=True)
class Arrow:
    """Parquet too."""

    path: Path


@dataclass(frozen=True)
class Npz:
    path: Path


@dataclass(frozen=True)
class NpyTable:
    """A matrix, a stack of matrices or a record array, whose columns are the fields."""

    path: Path


@dataclass(frozen=True)
class NpyFields:
    paths: Mapping[str, Path]


@dataclass(frozen=True)
class Hdf5:
    """`datasets` names each field's dataset by episode, and is empty for flat arrays."""

    path: Path
    datasets: Mapping[str, Mapping[int, str]]


@dataclass(frozen=True)
class Minari:
    folder: Path
    episodes: Hdf5 | Sequence[Path]


@dataclass(frozen=True)
class Zarr:
    """A folder or a zip file.

    Attributes:
        root: the folder within a zip file that is the store.
        nodes: by field, its array's path in the store.
        described: by path, each array's metadata.
    """

    path: Path
    root: str
    nodes: Mapping[str, str]
    described: Mapping[str, dict[str, Any]]


@dataclass(frozen=True)
class LeRobot:
    """`files` has the number of rows in each data file."""

    folder: Path
    files: Mapping[Path, int]


@dataclass(frozen=True)
class EndToEnd:
    parts: Sequence["Source"]


@dataclass(frozen=True)
class SideBySide:
    """Each part, and by its own titles, those that it has in the whole."""

    parts: Sequence[tuple["Source", Mapping[str, str]]]


File: TypeAlias = Text | Sheet | Json | Arrow | Npz | NpyTable | Hdf5 | Zarr
Storage: TypeAlias = File | NpyFields | Minari | LeRobot | EndToEnd | SideBySide
