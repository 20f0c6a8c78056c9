"""Long arrays in blocks of rows, so that no step needs a second copy of one."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from math import prod
from typing import TypeVar

from usn.runtime.progress import progress_bar

VALUES_AT_ONCE = 2**22

Block = TypeVar("Block", bound=Sized)


def rows_at_once(row_shape: Sequence[int]) -> int:
    return max(1, VALUES_AT_ONCE // max(1, prod(row_shape)))


def row_blocks(shape: Sequence[int]) -> list[slice]:
    """Slices that cover the rows of an array of this shape."""
    size = rows_at_once(shape[1:])
    return [slice(start, min(start + size, shape[0])) for start in range(0, shape[0], size)]


def with_progress(description: str, blocks: Iterable[Block], n_rows: int) -> Iterator[Block]:
    """The blocks, with a bar that counts their rows unless the first has them all."""
    remaining = iter(blocks)
    if (first := next(remaining, None)) is None:
        return
    yield first
    if len(first) < n_rows:
        with progress_bar(description, n_rows, len(first)) as advance:
            for block in remaining:
                yield block
                advance(len(block))
    yield from remaining
