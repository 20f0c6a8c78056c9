"""Excel workbooks. A sheet is read as the text table that it would be saved as."""

import warnings
import zipfile
from contextlib import suppress
from pathlib import Path

import pandas as pd

from usn.formats.delimited import read_table
from usn.formats.names import find_roles
from usn.formats.source import NoRows, Reading, Source, quote
from usn.formats.storage import Sheet


def read_workbook(path: Path, reading: Reading) -> Source:
    """The first sheet that has actions."""
    with zipfile.ZipFile(path) as archive:
        reading.budget.spend_on_text(sum(member.file_size for member in archive.infolist()))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # openpyxl warns of each style that it does not keep.
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    sheets = {name: sheet for name, sheet in sheets.items() if sheet.size}
    sources = []
    for name, sheet in sheets.items():
        one_line_each = sheet.map(lambda cell: " ".join(str(cell).splitlines()))
        text = one_line_each.to_csv(sep="\t", header=False, index=False, lineterminator="\n")
        with suppress(NoRows):
            source, lines = read_table(text, "\t", "row", f"the sheet {quote([name])}")
            source.storage = Sheet(path, name, lines)
            sources.append(source)
            if others := [other for other in sheets if other != name]:
                source.notes.append(f"Did not read the other sheets: {quote(others)}.")
            if "action" in find_roles(list(source.fields), reading):
                return source
    if not sources:
        raise NoRows
    return sources[0]
