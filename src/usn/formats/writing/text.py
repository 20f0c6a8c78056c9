"""Delimited text, in which every byte outside the changed cells and dropped rows stays."""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from usn.formats.source import CODECS, open_bytes
from usn.formats.storage import Text
from usn.formats.writing.edit import Edit, Unwritable, Value
from usn.formats.writing.spelling import respell_text

# The start and end of some text, and what takes its place.
Splice: TypeAlias = tuple[int, int, str]

LINE_END = re.compile(r"\r\n?|\n|\Z")
_CELL_PARTS = re.compile(r'(\s*)("?)(\s*)(.*?)(\s*)\2(\s*)', re.DOTALL)


class Document:
    """A text file with its own line ends, byte-order mark, encoding and compression."""

    def __init__(self, path: Path, encoding: str) -> None:
        with path.open("rb") as file:
            start = file.read(4)
        self.codec = next((c for magic, c in CODECS.items() if start.startswith(magic)), None)
        with open_bytes(path) as file:
            data = file.read()
        # These names would add or drop a byte-order mark, or change the order.
        self.encoding = codecs.lookup(encoding).name.removesuffix("-sig")
        if self.encoding in ("utf-16", "utf-32"):
            self.encoding += "-le" if data.startswith(codecs.BOM_UTF16_LE) else "-be"
        self.text = data.decode(self.encoding)
        self.start = int(self.text.startswith("\N{BYTE ORDER MARK}"))

    def save(self, target: Path, splices: Iterable[Splice]) -> None:
        try:
            data = spliced(self.text, splices).encode(self.encoding)
        except UnicodeEncodeError as error:
            missing = error.object[error.start : error.end]
            raise Unwritable(f"its encoding, {self.encoding}, has no {missing!r}.") from error
        with pa.output_stream(target, self.codec) as file:
            file.write(data)


def spliced(text: str, splices: Iterable[Splice]) -> str:
    pieces, position = [], 0
    for start, end, new in sorted(splices):
        pieces += [text[position:start], new]
        position = end
    return "".join([*pieces, text[position:]])


def write_text(
    stored: Text, titles: Sequence[str], edit: Edit, encoding: str, target: Path
) -> None:
    document = Document(stored.path, encoding)
    text, separator = document.text, stored.separator
    line_starts = np.array([document.start, *(end.end() for end in LINE_END.finditer(text))])
    starts = line_starts[stored.lines - 1].tolist()
    by_row, splices = defaultdict[int, dict[int, Value]](dict), []
    for title, cells in edit.changes.items():
        column = titles.index(title)
        for row, value in cells.items():
            by_row[row][column] = value
    for row, values in by_row.items():
        for column, (start, end) in enumerate(_cells(text, starts[row], separator)):
            if column in values:
                splices.append((start, end, _rewritten(text[start:end], values[column], stored)))
    for row in np.flatnonzero(~edit.kept_of(len(starts))).tolist():
        *_, (_, last) = _cells(text, starts[row], separator)
        line_end = LINE_END.search(text, last)
        assert line_end is not None
        splices.append((starts[row], line_end.end(), ""))
    document.save(target, splices)


def _cells(text: str, position: int, separator: str) -> Iterator[tuple[int, int]]:
    """The span of each cell of the row that starts here. A quoted cell may have several lines."""
    gap = " *" * (separator == " ")
    cell = re.compile(rf'{gap}((?: *"(?:[^"]|"")*")?[^{separator}\r\n]*)([{separator}]?)')
    while found := cell.match(text, position):
        yield found.span(1)
        if not found[2]:
            return
        position = found.end()


def _rewritten(cell: str, value: Value, stored: Text) -> str:
    """With the same padding and quotation marks."""
    parts = _CELL_PARTS.fullmatch(cell)
    assert parts is not None
    before, mark, left, old, right, after = parts.groups()
    new = respell_text(old, value, stored.decimal_mark)
    if mark or re.search(f'[{stored.separator}"\r\n]', new):
        mark, new = '"', new.replace('"', '""')
    return f"{before}{mark}{left}{new}{right}{mark}{after}"
