"""Numbers, vectors and flags as they are printed in text cells."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from usn.formats.source import BadCell, Column, quote

NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)$"
_MISSING = r"(?i)^(|nan|#?n/?a|<na>|null|\?)$"
_TRUE = r"(?i)^(true|yes)$"
_FALSE = r"(?i)^(false|no)$"
_NUMERIC = (
    r"(?i)^(array|tensor|np\.\w+)?[\[(][-\d\s.,\[]"  # a printed vector
    r"|^[-+\x{2212}]?\.?\d[-+\d.,;e\s]*$|^(true|false)$"
)
# In an observation, 'yes' is 1, and '3.5 m', '12%' or '$4' is a number that was written wrongly.
_MEASURED = r"^(yes|no|[-+]?inf|[\[(].*[\])])$|^\W{0,2}\d+([.,:]\d|-\d+-\d|\s|\W*$)"
CELLS_SAMPLED = 10_000
_WRAPPERS = r"(np\.|numpy\.)?(array|tensor|u?int\d+|float\d+)\(|dtype=[\w.]+|[\[\](){}]"


def is_text(values: Column) -> bool:
    return isinstance(values, pa.Array) or values.dtype.kind == "O"


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)


def trimmed(values: Column) -> pa.Array:
    """Every cell, row after row."""
    if isinstance(values, pa.Array):
        return values
    return pc.utf8_trim_whitespace(pa.array(values.ravel(), pa.string()).fill_null(""))


def is_missing(cells: pa.Array) -> np.ndarray:
    return matches(cells, _MISSING)


def with_none_for_missing(cells: pa.Array) -> np.ndarray:
    return pc.if_else(is_missing(cells), None, cells).to_numpy(zero_copy_only=False)


def written_ids(values: Column) -> np.ndarray:
    """'3' and '3.0' are one id. Parsing them as floats would merge long ids."""
    if not is_text(values):
        return values.ravel()
    return with_none_for_missing(pc.replace_substring_regex(trimmed(values), r"^(\d+)\.0+$", r"\1"))


def holds_words(values: Column, is_observation: bool = False) -> bool:
    """A few words among numbers are typing errors, which the number parser reports."""
    if not is_text(values) or len(text := trimmed(values)) != len(values):
        return False
    if not is_observation:  # Labels may be so few that a sample would miss them.
        text = text.filter(~is_missing(text))
    text = text.take(np.arange(0, len(text), 1 + len(text) // CELLS_SAMPLED))
    text = text.filter(~is_missing(text))
    if is_observation and matches(text, r"^[-+]?\d*\.\d*[1-9]").any():
        return False  # Measurements, however many of them are 'None' or '-'.
    is_number = matches(text, f"{_NUMERIC}|{_MEASURED}" if is_observation else _NUMERIC)
    return bool(2 * (~is_number).sum() > len(text))


def parse_numbers(values: Column) -> np.ndarray:
    """N strings to (N, width) floats. An empty cell becomes a row of NaN."""
    cells = trimmed(values)
    with suppress(pa.ArrowInvalid):
        return cells.cast(pa.float64()).to_numpy()[:, None]
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    present, n_cells = np.flatnonzero(~is_missing(cells)), len(cells)
    if not present.size:
        return np.full((len(cells), 1), np.nan)
    cells = cells.take(present)
    width = 1
    try:
        if not matches(cells, NUMBER).all():
            cells, width = _split_vectors(cells)
    except BadCell as error:
        raise BadCell(present[error.row], error.problem) from None
    numbers = np.full((n_cells, width), np.nan)
    numbers[present] = cells.cast(pa.float64()).to_numpy().reshape(-1, width)
    return numbers


def common_width(widths: np.ndarray) -> int:
    """The length that all vectors share."""
    width = int(np.bincount(widths).argmax())
    if (odd := np.flatnonzero(widths != width)).size:
        raise BadCell(
            odd[0],
            f"has length {widths[odd[0]]}, where other rows have {width}. "
            "Every row needs the same length.",
        )
    return width


def _split_vectors(cells: pa.Array) -> tuple[pa.Array, int]:
    """The numbers of all cells, in a row, and how many each cell holds."""
    if (accounting := matches(cells, r"^\(\d+(\.\d+)?\)$")).any():
        raise BadCell(
            accounting.argmax(),
            f"is '{cells[int(accounting.argmax())]}', which could be a negative number. "
            "Write it with a minus sign or without the parentheses.",
        )
    bare = pc.replace_substring_regex(cells, _WRAPPERS, " ")
    # In "0,5; 1,5" something else separates the numbers, so the commas are decimal marks.
    if matches(bare, r"\d(\s+|\s*;\s*)-?\d").any() and not matches(bare, r"\.|,\s").any():
        bare = pc.replace_substring(bare, ",", ".")
    spaced = pc.utf8_trim_whitespace(pc.replace_substring_regex(bare, "[,;|]", " "))
    vectors = pc.utf8_split_whitespace(spaced)
    items = vectors.flatten()
    for pattern, number in [(_TRUE, "1"), (_FALSE, "0"), ("(?i)^(null|none)$", "nan")]:
        items = pc.replace_substring_regex(items, pattern, number)
    if not (readable := matches(items, NUMBER)).all():
        row = pc.list_parent_indices(vectors)[int(readable.argmin())].as_py()
        raise BadCell(row, _why_unreadable(cells[row].as_py()))
    return items, common_width(pc.list_value_length(vectors).to_numpy())


def _why_unreadable(cell: str) -> str:
    if "..." in cell:
        return (
            "was shortened with '...' when it was printed, so values are lost. "
            "Save it again with array.tolist(), or as Parquet or .npz."
        )
    return f"is {quote([cell])}, not a number. Correct it, remove the row, or use --map."
