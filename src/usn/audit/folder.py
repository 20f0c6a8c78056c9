"""An audit's folder of results, in which a person's own files are safe."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import pyarrow.parquet as pq

from usn.audit.result import Audit
from usn.audit.review.page import render_report
from usn.audit.tables import FAULT_COLUMNS
from usn.demonstrations.parquet import METADATA_KEY, write_demonstrations
from usn.runtime.csv_tables import has_columns, write_table
from usn.runtime.files import atomic_write
from usn.runtime.outputs import check_replaceable

TABLE, RELABELLED, REPORT = "audit.parquet", "relabelled.parquet", "report.html"
FAULTS, FIXES, EPISODES, CHECKLIST = "faults.csv", "fixes.parquet", "episodes.csv", "to_check.csv"
RESULTS = (TABLE, RELABELLED, REPORT, FAULTS, FIXES, EPISODES, CHECKLIST)

_BLANK_CHECKLIST = re.compile(rb"episode,step,action\r?\n(\d+,\d+,\r?\n)*")
_TABLE_COLUMNS = {"episode", "step", "action", "suggested_action", "suspicion", "flagged"}
_FIX_COLUMNS = {"id", "episode", "step", "action"}
_IS_OWN: dict[str, Callable[[Path], bool]] = {
    # A column of a person's own would be lost.
    TABLE: lambda path: (
        set(pq.read_schema(path).names) - {"source_row", "source_episode"} == _TABLE_COLUMNS
    ),
    RELABELLED: lambda path: b'"relabelled"' in pq.read_schema(path).metadata[METADATA_KEY],
    REPORT: lambda path: b"<title>Label audit" in path.read_bytes(),
    FAULTS: lambda path: has_columns(path, list(FAULT_COLUMNS)),
    FIXES: lambda path: set(pq.read_schema(path).names) - {"channel"} == _FIX_COLUMNS,
    EPISODES: lambda path: has_columns(path, ["episode", "source_episode", "score", "kinds"]),
}


def check_audit_folder(folder: Path, force: bool, inputs: Sequence[Path | None]) -> None:
    for name, is_own in _IS_OWN.items():
        check_replaceable(folder / name, is_own, force, inputs)


def write_audit(audit: Audit, folder: Path, source: Path | None = None) -> bool:
    """Returns whether the checklist was kept. One that was edited in any way always is."""
    for name, table in [(TABLE, audit.table), (FIXES, audit.fixes)]:
        with atomic_write(folder / name) as file:
            table.to_parquet(file, index=False)
    write_table(audit.faults, folder / FAULTS)
    write_table(audit.episodes, folder / EPISODES)
    write_demonstrations(audit.relabelled, folder / RELABELLED)
    with atomic_write(folder / REPORT) as file:
        file.write(render_report(audit, source, folder).encode())
    checklist = folder / CHECKLIST
    if checklist.exists() and not _BLANK_CHECKLIST.fullmatch(checklist.read_bytes()):
        return True
    with atomic_write(checklist) as file:
        audit.checklist().to_csv(file, index=False)
    return False
