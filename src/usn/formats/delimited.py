"""Delimited text, as programs write it and as spreadsheets save it."""

import csv
import io
import re
from array import array
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from usn.errors import UsnError
from usn.formats.limits import check_rows, check_text_size
from usn.formats.names import is_column_title
from usn.formats.number_marks import decimal_marks, with_decimal_points
from usn.formats.source import Loader, Source, count, quote, read_text

# In order of preference: a comma may also be a decimal mark, and a space may be padding.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
SAMPLE_ROWS = 200
SAMPLE_CHARACTERS = 1_000_000
# Python strings are large, so rows move into Arrow this many at a time.
CHUNK_ROWS = 10_000

_NUMERIC = re.compile(r"(?:array|tensor)?[\[(\s]*[-+\N{MINUS SIGN}]?\.?\d.*", re.DOTALL)


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def n_filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def n_numbers(self) -> int:
        return sum(_NUMERIC.fullmatch(cell) is not None for cell in self.cells)

    @property
    def n_titles(self) -> int:
        return sum(map(is_column_title, self.cells))


def read_delimited(path: Path) -> Source:
    check_text_size([path])
    text = read_text(path)
    check_rows(text.count("\n") - 1)
    if "\0" in text:
        raise UsnError("it is neither UTF-8 text nor a binary format that usn reads.")
    separator = _choose_separator(text[:SAMPLE_CHARACTERS])
    rows = _split(text, separator, strict=True)
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        raise UsnError("it is empty.")
    header, n_above = _find_header(sample)
    body = sample[n_above + (header is not None) :]
    if not body:
        raise UsnError("it has no rows of data.")

    notes = []
    if n_above:
        notes.append(f"Skipped {count(n_above, 'line')} of text above the table.")
    width = len(header.cells) if header else _commonest([len(row.cells) for row in body])
    columns, lines = _gather_columns(chain(body, rows), header, width, notes)
    marks = decimal_marks(columns)
    if "," in marks:
        notes.append("Read commas inside numbers as decimal marks.")

    fields: dict[str, Loader] = {}
    for position, column in enumerate(columns):
        title = header.cells[position] if header else ""
        if title in fields:
            fields[title] = partial(_refuse_repeated_title, title)
            title = ""
        fields[title or str(position)] = partial(with_decimal_points, column, marks)
    heading = f"its header on line {header.line}" if header else "no header"
    return Source(
        layout=f"a table separated by {SEPARATORS[separator]}, with {heading}",
        fields=fields,
        notes=notes,
        place=lambda row: f"line {lines[row]}",
    )


def _split(text: str, separator: str, strict: bool) -> Iterator[Row]:
    """The rows that hold anything, without the padding around their cells."""
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if separator == " ":
                # The comment mark is how np.savetxt starts a header.
                cells = [cell for cell in cells if cell not in ("", "#")]
            if any(cells):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise UsnError(
                f"line {line} cannot be split into cells ({error}). Check its quotation marks."
            ) from error


def _commonest(numbers: list[int]) -> int:
    return max(Counter(numbers).items(), key=lambda item: (item[1], item[0]))[0]


def _choose_separator(sample: str) -> str:
    """The separator that reveals a header, or else splits the most rows to one width."""

    def fit(separator: str) -> tuple[bool, int]:
        rows = list(islice(_split(sample, separator, strict=False), SAMPLE_ROWS))
        widths = [len(row.cells) for row in rows if len(row.cells) > 1]
        if not widths:
            return False, 0
        has_header = separator != " " and any(row.n_titles and row.n_filled > 1 for row in rows)
        return has_header, widths.count(_commonest(widths))

    return max(SEPARATORS, key=fit)


def _find_header(sample: list[Row]) -> tuple[Row | None, int]:
    """The header, if there is one, and how many rows of titles come before the table."""
    usual_filled = _commonest([row.n_filled for row in sample])
    first = sample[0]
    counted = [str(number) for number in range(first.n_filled)]
    if first.n_filled > 2 and [cell for cell in first.cells if cell] == counted:
        # That is how pandas titles unnamed columns, but among whole numbers it may be a step.
        if all(re.fullmatch(r"-?\d*", cell) for row in sample for cell in row.cells):
            raise UsnError(
                f"line {first.line} counts 0, 1, 2, so it could be a header or a step. "
                "Give the table a header of names."
            )
        return first, 0
    candidates = []
    for position, row in enumerate(sample):
        if row.n_titles or not row.n_numbers:
            if 2 * row.n_filled > usual_filled:
                candidates.append(position)
        elif row.n_filled >= usual_filled or row.n_numbers == row.n_filled > 1:
            break
    if candidates:
        best = max(candidates, key=lambda at: (sample[at].n_titles, sample[at].n_filled))
        return sample[best], best
    return None, next((at for at, row in enumerate(sample) if row.n_numbers), 0)


def _gather_columns(
    rows: Iterator[Row], header: Row | None, width: int, notes: list[str]
) -> tuple[list[pa.Array], "array[int]"]:
    """The table's columns, and the line on which each of its rows starts."""
    lines = array("q")
    repeated_headers, short = [], []
    n_titled = max(at for at, title in enumerate(header.cells) if title) + 1 if header else width

    def full_rows() -> Iterator[list[str]]:
        for line, cells in rows:
            if header and cells == header.cells:
                repeated_headers.append(line)
                continue
            if any(cells[width:]) or (header is None and len(cells) < width):
                raise UsnError(
                    f"line {line} has {count(len(cells), 'cell')}, and the table has {width} "
                    "columns. Correct the line, and quote any cell that holds the separator."
                )
            if len(cells) < n_titled:
                short.append(line)
            lines.append(line)
            yield cells[:width] + [""] * (width - len(cells))

    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    remaining = full_rows()
    while block := list(islice(remaining, CHUNK_ROWS)):
        for chunk, cells in zip(chunks, zip(*block, strict=True), strict=True):
            chunk.append(pa.array(cells, pa.large_string()))
    if not lines:
        raise UsnError("it has no rows of data.")
    if repeated_headers:
        notes.append(
            f"Skipped {count(len(repeated_headers), 'repeat')} of the header, "
            f"the first on line {repeated_headers[0]}."
        )
    if short:
        notes.append(
            f"Took the last cells to be empty in {count(len(short), 'line')} shorter than the "
            f"header; the first is line {short[0]}."
        )
    return [pa.concat_arrays(chunk) for chunk in chunks], lines


def _refuse_repeated_title(title: str) -> np.ndarray:
    raise UsnError(f"more than one column is titled {quote([title])}. Rename all but one.")
