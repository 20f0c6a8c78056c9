"""The files of an audit's folder, and reading those that `usn apply` needs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pandas as pd
import pyarrow as pa
from pydantic import BaseModel, Field, ValidationError

from usn.data.origin import Origin
from usn.errors import UsnError
from usn.formats.cells import is_missing
from usn.formats.source import quote, reporting
from usn.repair.conversions import ACTION, in_table
from usn.repair.conversions import COLUMNS as CONVERSION_COLUMNS
from usn.repair.tables import read_cells

TABLE, RELABELLED, REPORT = "audit.parquet", "relabelled.parquet", "report.html"
FAULTS, FIXES, EPISODES, CHECKLIST = "faults.csv", "fixes.parquet", "episodes.csv", "to_check.csv"
SOURCE, SUMMARY, CONVERSIONS = "source.json", "audit.json", "conversions.parquet"
# Where relabelled.parquet leaves out rows whose states lack values, this has them, with stand-ins.
AUDITED = "audited.parquet"
ANNOTATORS = "annotators.csv"
RESULTS = (
    *(TABLE, RELABELLED, AUDITED, REPORT, FAULTS, FIXES, CONVERSIONS),
    *(EPISODES, CHECKLIST, SOURCE, SUMMARY, ANNOTATORS),
)
# A browser saves a second export as 'decisions (1).csv'.
DECISIONS = "[Dd]ecisions*"

# An id has eleven digits, the most that a spreadsheet shows and saves in full. Folders without a
# SUMMARY count their faults from 0.
FIRST_ID, N_IDS = 10**10, 9 * 10**10

FAULT_COLUMNS = {
    **{"id": "int64", "kind": "string", "source_episode": "string"},
    **dict.fromkeys(["episode", "start", "stop", "channel"], "Int64"),
    **{"size": "Float64", "score": "float64", "applied": "bool", "message": "string"},
    **{"only_offered_because": "string", "stream": "string"},
}
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


class SourceRecord(BaseModel):
    """`origins` ends with what was audited. Before it comes what `usn import` made that from."""

    format_version: Literal[1]
    origins: list[Origin] = Field(min_length=1)


def encode_origins(origins: Sequence[Origin], folder: Path) -> str:
    record = SourceRecord(format_version=1, origins=[own.kept_in(folder) for own in origins])
    return record.model_dump_json(indent=2, exclude_defaults=True)


def read_origins(folder: Path) -> list[Origin]:
    if not (path := folder / SOURCE).is_file():
        return []
    try:
        return SourceRecord.model_validate_json(path.read_bytes()).origins
    except ValidationError as error:
        raise UsnError(
            f"{path} is damaged, or a newer usn wrote it. Audit the source again, with --force."
        ) from error


def read_faults(folder: Path) -> pd.DataFrame:
    """faults.csv, which a person may have sorted, edited or saved from a spreadsheet."""
    path = folder / FAULTS
    cells = read_cells(path, {name: [name] for name in FAULT_COLUMNS})
    if len(cells) and (absent := [n for n in ("id", "kind", "applied") if n not in cells]):
        raise UsnError(f"{path} has no column {quote(absent)}. Audit the source again.")
    table = cells.reindex(columns=list(FAULT_COLUMNS), fill_value="").astype("string")
    for name, kind in FAULT_COLUMNS.items():
        if kind == "string":
            continue
        # R writes an empty cell as NA.
        own = table[name].mask(is_missing(pa.array(table[name])), "")
        values = (
            own.str.lower().map(_FLAGS) if kind == "bool" else pd.to_numeric(own, errors="coerce")
        )
        is_bad = values.isna() & ((own != "") | (name in ("id", "applied")))
        if kind.lower() == "int64":
            is_bad |= (values % 1 > 0).fillna(False)
        if is_bad.any():
            cell = quote([table[name][is_bad].iloc[0]])
            raise UsnError(f"'{name}' at {is_bad.idxmax()} is {cell}. Correct it.")
        table[name] = values.astype(kind)
    return table.replace({"stream": {"": ACTION}}).reset_index(drop=True)


def read_conversions(folder: Path) -> pd.DataFrame:
    """Earlier formats had none."""
    if not (path := folder / CONVERSIONS).is_file():
        return in_table([])
    with reporting(path):
        return pd.read_parquet(path, columns=list(CONVERSION_COLUMNS)).astype(CONVERSION_COLUMNS)


def with_every_row(folder: Path) -> Path:
    """The demonstrations with the suggested actions, row for row as they were audited."""
    return folder / (AUDITED if (folder / AUDITED).is_file() else RELABELLED)
