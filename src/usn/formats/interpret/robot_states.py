"""Which of a robot's arrays are its state, as opposed to its cameras and its clocks."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from usn.formats.interpret.clock import is_time
from usn.formats.names import is_bookkeeping
from usn.formats.source import Routine, quote

# A row with more values than this is a picture, a point cloud or an embedding.
WIDEST_STATE = 1000


class Header(NamedTuple):
    """What is known of an array before it is read."""

    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def is_picture(self) -> bool:
        row = self.shape[1:]
        return prod(row) > WIDEST_STATE or len(row) > (1 if self.dtype == np.uint8 else 2)


def choose_states(
    candidates: Sequence[str], headers: Mapping[str, Header]
) -> tuple[list[str], list[str]]:
    """The candidates that are state, and a note on the cameras. With no state, the first camera."""
    numbers = [n for n in candidates if headers[n].dtype.kind in "biuf" and headers[n].shape]
    pictures = [name for name in numbers if headers[name].is_picture]
    states = [n for n in numbers if n not in pictures and not is_time(n) and not is_bookkeeping(n)]
    states = states or pictures[:1]
    return states, describe_cameras([name for name in pictures if name not in states])


def describe_cameras(names: Sequence[str]) -> list[str]:
    return [Routine(f"Skipped the images in {quote(names, 4)}.")] * bool(names)
