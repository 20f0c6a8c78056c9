"""Decimal commas and thousands marks. What "1,234" means is settled by the rest of its table."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from usn.formats.cells import matches
from usn.formats.source import BadCell

_SIGN = "^[-+\N{MINUS SIGN}]?"
_OTHER_MARK = {",": ".", ".": ","}
_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"


def decimal_marks(columns: Sequence[pa.Array]) -> set[str]:
    """The marks that some cell uses in a way that can only be decimal."""
    if not any(pc.any(pc.match_substring(cells, ",")).as_py() for cells in columns):
        return set()
    return {
        mark
        for mark in _OTHER_MARK
        if any((_is_decimal(cells, mark) & ~_is_ambiguous(cells, mark)).any() for cells in columns)
    }


def with_decimal_points(cells: pa.Array, marks: set[str]) -> pa.Array:
    """A column's cells, with each number rewritten as Python would print it."""
    if marks != {","}:
        if not matches(cells, f"[,{_SPACES}]").any():
            return cells
        if marks != {"."}:
            _refuse_ambiguous(cells, ",")
        cells = _replace(cells, _is_grouped(cells, ",", "."), ",", "")
    else:
        _refuse_ambiguous(cells, ".")
        cells = _replace(cells, _is_grouped(cells, ".", ","), r"\.", "")
    # A plain space also separates a vector's numbers, so it counts only before a decimal comma.
    spaced = _is_grouped(cells, _SPACES[1:], ".,")
    spaced |= _is_grouped(cells, " ", ",") & matches(cells, ",")
    cells = _replace(cells, spaced, f"[{_SPACES}]", "")
    return _replace(cells, _is_decimal(cells, ","), ",", ".")


def _is_decimal(cells: pa.Array, mark: str) -> np.ndarray:
    plain = matches(cells, rf"{_SIGN}\d*[{mark}]\d+([eE][-+]?\d+)?$")
    return plain | matches(cells, rf"{_SIGN}\d{{1,3}}([{_OTHER_MARK[mark]}]\d{{3}})+[{mark}]\d+$")


def _is_grouped(cells: pa.Array, group: str, decimal: str) -> np.ndarray:
    return matches(cells, rf"{_SIGN}[1-9]\d{{0,2}}([{group}]\d{{3}})+([{decimal}]\d+)?$")


def _is_ambiguous(cells: pa.Array, mark: str) -> np.ndarray:
    return matches(cells, rf"{_SIGN}[1-9]\d{{0,2}}[{mark}]\d{{3}}$")


def _refuse_ambiguous(cells: pa.Array, mark: str) -> None:
    if (ambiguous := _is_ambiguous(cells, mark)).any():
        row = int(ambiguous.argmax())
        raise BadCell(
            row,
            f"is '{cells[row]}', where '{mark}' could mark decimals or thousands. "
            "Save the table with one decimal mark throughout and no thousands marks.",
        )


def _replace(cells: pa.Array, where: np.ndarray, pattern: str, replacement: str) -> pa.Array:
    if not where.any():
        return cells
    return pc.if_else(where, pc.replace_substring_regex(cells, pattern, replacement), cells)
