"""Delimited text, as programs write it and as spreadsheets save it."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial, reduce
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from usn.errors import UsnError
from usn.formats.base import Format
from usn.formats.copy import Copy
from usn.formats.edit import Edit, Value
from usn.formats.limits import check_rows
from usn.formats.names import is_column_title
from usn.formats.number_marks import decimal_marks, with_decimal_points
from usn.formats.source import NoRows, Source, count, quote, read_text
from usn.formats.spelling import respell_text
from usn.formats.text import Document

# In order of preference: a comma may also be a decimal mark, and a space may be padding.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
SAMPLE_ROWS = 200
SAMPLE_CHARACTERS = 1_000_000

_LINE_END = re.compile(r"\r\n?|\n|\Z")
_CELL_PARTS = re.compile(r'(\s*)("?)(\s*)(.*?)(\s*)\2(\s*)', re.DOTALL)
_COMMAS = "Read commas inside numbers as decimal marks."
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


class Delimited(Format):
    adds_fields = True

    def read(self) -> Source:
        text = read_text(self.path, self.reading)
        if "\0" in text:
            raise UsnError(
                f"it is neither {self.reading.encoding.upper()} text nor a binary format that usn "
                "reads. If it is text, give its --encoding, such as utf-16."
            )
        self.separator = _choose_separator(text[:SAMPLE_CHARACTERS])
        source, self.lines, self.header = read_table(text, self.separator)
        self.titles = list(source.fields)
        return source

    def write(self, edit: Edit, copy: Copy) -> None:
        document = Document(self.path, self.reading.encoding)
        text, separator = document.text, self.separator
        line_starts = np.array([document.start, *(end.end() for end in _LINE_END.finditer(text))])
        starts = line_starts[self.lines - 1].tolist()
        by_row, splices = defaultdict[int, dict[int, Value]](dict), []
        kept, added = edit.kept_of(len(starts)), self.source.added
        for title, cells in edit.changes.items():
            column = len(self.titles) if title == added else self.titles.index(title)
            for row, value in cells.items():
                by_row[row][column] = value
        if added in edit.changes:
            for row in np.flatnonzero(kept).tolist():
                by_row[row].setdefault(len(self.titles), "nan" * (separator == " "))
            if self.header:
                starts.append(int(line_starts[self.header - 1]))
                by_row[len(starts) - 1][len(self.titles)] = added
        for row, values in by_row.items():
            spans = list(_cells(text, starts[row], separator))
            new = {
                at: self._rewritten(text[slice(*spans[at])], values[at])
                for at in values
                if at < len(spans)
            }
            splices += [(*spans[at], cell) for at, cell in new.items()]
            if beyond := range(len(spans), max(values) + 1):  # The line ends early.
                more = (self._rewritten("", values.get(at, "")) for at in beyond)
                splices.append((spans[-1][1], spans[-1][1], separator + separator.join(more)))
        for row in np.flatnonzero(~kept).tolist():
            *_, (_, last) = _cells(text, starts[row], separator)
            line_end = _LINE_END.search(text, last)
            assert line_end is not None
            splices.append((starts[row], line_end.end(), ""))
        document.save(copy.target(self.path), splices)

    def _rewritten(self, cell: str, value: Value) -> str:
        """With the same padding and quotation marks."""
        parts = _CELL_PARTS.fullmatch(cell)
        assert parts is not None
        before, mark, left, old, right, after = parts.groups()
        new = respell_text(old, value, "," if _COMMAS in self.source.notes else ".")
        if mark or re.search(f'[{self.separator}"\r\n]', new):
            mark, new = '"', new.replace('"', '""')
        return f"{before}{mark}{left}{new}{right}{mark}{after}"


def _cells(text: str, position: int, separator: str) -> Iterator[tuple[int, int]]:
    """The span of each cell of the row that starts here. A quoted cell may have several lines."""
    gap = " *" * (separator == " ")
    cell = re.compile(rf'{gap}((?: *"(?:[^"]|"")*")?[^{separator}\r\n]*)([{separator}]?)')
    while found := cell.match(text, position):
        yield found.span(1)
        if not found[2]:
            return
        position = found.end()


def read_table(
    text: str, separator: str, unit: str = "line", layout: str = ""
) -> tuple[Source, np.ndarray, int | None]:
    """The fields in their columns' order, the line on which each row starts, and the header's."""
    check_rows(text.count("\n") - 1)
    sample = list(islice(_split(text, separator, strict=True), SAMPLE_ROWS))
    if not sample:
        raise NoRows("it is empty.")
    header, n_above = _find_header(sample)
    if not (body := sample[n_above + (header is not None) :]):
        raise NoRows

    notes = [f"Skipped {count(n_above, unit)} of text above the table."] * (n_above > 0)
    titles = header.cells if header else [""] * _commonest([len(row.cells) for row in body])
    table, lines = _read_body(text, separator, body[0].line, titles, notes)
    if header and (repeats := _rows_equal_to(table, titles)).any():
        notes.append(
            f"Skipped {count(repeats.sum(), 'repeat')} of the header, "
            f"the first on {unit} {lines[repeats.argmax()]}."
        )
        table, lines = table.filter(~repeats), lines[~repeats]
    if not len(table):
        raise NoRows
    columns = [column.combine_chunks() for column in table.columns]
    if "," in (marks := decimal_marks(columns)):
        notes.append(_COMMAS)

    layout = layout or f"a table separated by {SEPARATORS[separator]}"
    heading = f"its header on {unit} {header.line}" if header else "no header"
    source = Source(f"{layout}, with {heading}", {}, notes, lambda row: f"{unit} {lines[row]}")
    for position, (title, column) in enumerate(zip(titles, columns, strict=True)):
        if title in source.fields:
            source.fields[title] = partial(_refuse_repeated_title, title)
            title = ""
        if not title:
            title = f"Unnamed: {position}" if str(position) in titles else str(position)
            source.hints.setdefault("ignore", []).extend([title] * (header is not None))
        source.fields[title] = partial(with_decimal_points, column, marks)
    return source, lines, header.line if header else None


def _split(
    text: str, separator: str, strict: bool, first_line: int = 1, skips_empty: bool = True
) -> Iterator[Row]:
    """The rows that hold anything, without the padding around their cells."""
    lines = (found[0] for found in re.finditer(r".*\n|.+", text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = first_line
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if separator == " ":
                # The comment mark is how np.savetxt starts a header.
                cells = [cell for cell in cells if cell not in ("", "#")]
            if any(cells) or not skips_empty:
                yield Row(line, cells)
            line = reader.line_num + first_line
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
    candidates = list[int]()
    for position, row in enumerate(sample):
        # A row of data may hold a word that could be a title, such as "action".
        if row.n_numbers and any(sample[at].n_filled >= row.n_filled for at in candidates):
            break
        if row.n_titles or not row.n_numbers:
            is_indexed = not row.cells[0] and row.n_filled == len(row.cells) - 1 == usual_filled - 1
            if 2 * row.n_filled > usual_filled or is_indexed:
                candidates.append(position)
        elif row.n_filled >= usual_filled or row.n_numbers == row.n_filled > 1:
            break
    if candidates:
        best = max(candidates, key=lambda at: (sample[at].n_titles, sample[at].n_filled))
        return sample[best], best
    return None, next((at for at, row in enumerate(sample) if row.n_numbers), 0)


def _read_body(
    text: str, separator: str, first_line: int, titles: list[str], notes: list[str]
) -> tuple[pa.Table, np.ndarray]:
    """The rows that hold anything, as text without padding, and the line on which each starts."""
    body = text.split("\n", first_line - 1)[-1]
    if separator == " ":
        body = re.sub(r"(?m)^ +| +$|(?<= ) +", "", body)
    elif ' "' in body:
        # Each quoted cell is matched whole, so that a separator inside it is not taken for one.
        body = re.sub(rf'(?m)(^|[{separator}]) *("[^"]*(?:""[^"]*)*"?)', r"\1\2", body)
    names, ragged = [str(position) for position in range(len(titles))], {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    # In one block, since a quoted cell may be of any length.
    data = body.encode()
    table = arrow_csv.read_csv(
        pa.BufferReader(data),
        arrow_csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
        arrow_csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    lines = first_line + np.arange(len(table) + len(ragged))
    if len(lines) < body.count("\n") + (not body.endswith("\n")):
        # A quoted cell has several lines, or its quotation mark is never closed.
        lines = np.array([row.line for row in _split(body, separator, True, first_line, False)])
    if ragged:
        rows = [
            next(_split(cells, separator, True, lines[at]), Row(lines[at], []))
            for at, cells in ragged.items()
        ]
        padded = pa.table(list(zip(*_to_full_width(rows, titles, notes), strict=True)), names)
        records = np.append(np.delete(np.arange(len(lines)), list(ragged)), list(ragged))
        table = pa.concat_tables([table, padded]).take(np.argsort(records))
    table = pa.table([pc.utf8_trim_whitespace(column) for column in table.columns], names)
    is_filled = ~_rows_equal_to(table, [""] * len(titles))
    return table if is_filled.all() else table.filter(is_filled), lines[is_filled]


def _to_full_width(rows: list[Row], titles: list[str], notes: list[str]) -> list[list[str]]:
    width = len(titles)
    n_titled = max((at + 1 for at, title in enumerate(titles) if title), default=0)
    for line, cells in rows:
        if any(cells[width:]) or (not n_titled and 0 < len(cells) < width):
            raise UsnError(
                f"line {line} has {count(len(cells), 'cell')}, and the table has {width} "
                "columns. Correct the line, and quote any cell that holds the separator."
            )
    if short := [line for line, cells in rows if 0 < len(cells) < n_titled]:
        notes.append(
            f"Took the last cells to be empty in {count(len(short), 'line')} shorter than the "
            f"header; the first is line {short[0]}."
        )
    return [cells[:width] + [""] * (width - len(cells)) for _, cells in rows]


def _rows_equal_to(table: pa.Table, cells: list[str]) -> np.ndarray:
    return reduce(pc.and_, map(pc.equal, table.columns, cells)).to_numpy()


def _refuse_repeated_title(title: str) -> np.ndarray:
    raise UsnError(f"more than one column is titled {quote([title])}. Rename all but one.")
