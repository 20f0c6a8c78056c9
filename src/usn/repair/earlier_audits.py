"""What an audit's folder already holds: an earlier audit, in any format, and a person's work."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from html import unescape
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from usn.data.origin import Origin
from usn.data.parquet import METADATA_KEY, read_demonstrations
from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.formats.files import digest_of_contents
from usn.formats.source import reporting
from usn.repair import conversions
from usn.repair.audit_folder import (
    ANNOTATORS,
    AUDITED,
    CHECKLIST,
    CONVERSIONS,
    EPISODES,
    FAULTS,
    FIXES,
    RELABELLED,
    REPORT,
    SOURCE,
    SUMMARY,
    TABLE,
    read_origins,
    with_every_row,
)
from usn.repair.decisions import exports_in
from usn.runtime.csv_tables import has_columns
from usn.runtime.outputs import check_outside, check_replaceable, real_places

FORMAT_VERSION = 3
EARLIER = "earlier"

_BLANK_CHECKLIST = re.compile(rb"(source_episode,)?episode,step,action\r?\n((.*,)?\d+,\d+,\r?\n)*")
_TABLE_COLUMNS = {"episode", "step", "action", "suggested_action", "suspicion", "flagged"}
_OPTIONAL_COLUMNS = {"source_row", "source_episode", "probability", "demonstrator"}
FIX_COLUMNS = ["id", "episode", "step", "action"]
_IS_OWN: dict[str, Callable[[Path], bool]] = {
    # A column of a person's own would be lost.
    TABLE: lambda path: set(pq.read_schema(path).names) - _OPTIONAL_COLUMNS == _TABLE_COLUMNS,
    **dict.fromkeys(
        [RELABELLED, AUDITED],
        lambda path: b'"relabelled"' in pq.read_schema(path).metadata[METADATA_KEY],
    ),
    REPORT: lambda path: b"<title>Label audit" in path.read_bytes(),
    FAULTS: lambda path: path.read_bytes().startswith(b"id,kind,"),
    FIXES: lambda path: set(pq.read_schema(path).names) - {"channel"} == set(FIX_COLUMNS),
    CONVERSIONS: lambda path: pq.read_schema(path).names == list(conversions.COLUMNS),
    EPISODES: lambda path: has_columns(path, ["episode", "source_episode", "score", "kinds"]),
    ANNOTATORS: lambda path: path.read_bytes().startswith(b"annotator,labels,accuracy,mistaken_"),
    SOURCE: lambda path: bool(read_origins(path.parent)),
    SUMMARY: lambda path: "checksums" in json.loads(path.read_bytes()),
}


def check_folder(folder: Path, force: bool, inputs: Sequence[Path]) -> None:
    check_outside(folder, inputs)
    places = real_places(inputs)
    if not force:
        check_replaceable(folder / SUMMARY, _IS_OWN[SUMMARY])
        for name, checksum in read_summary(folder).get("checksums", {}).items():
            if (path := folder / name).is_file() and digest_of_contents(path) != checksum:
                raise UsnError(
                    f"{path} has been edited, and a new audit would overwrite it. Rename it, "
                    "choose another folder, or replace it with --force (in Python, force=True)."
                )
    for name, is_own in _IS_OWN.items():
        check_replaceable(folder / name, is_own, force, places)


def read_summary(folder: Path) -> dict[str, Any]:
    if not (path := folder / SUMMARY).is_file() or not path.stat().st_size:
        return {}
    with reporting(path):
        if (about := json.loads(path.read_bytes()))["format_version"] > FORMAT_VERSION:
            raise UsnError("a newer usn wrote it. Upgrade usn.")
    return about


def recovered_summary(folder: Path, relabelled: Demonstrations) -> dict[str, Any]:
    """Formats 1 and 2 kept their verdict in the page alone, and format 1 gave no reliability."""
    page = (folder / REPORT).read_text("utf-8") if (folder / REPORT).is_file() else ""
    verdict = page.partition("<noscript>")[0]
    packed = re.search(r'<script type="application/json" id="data">(.*?)</script>', page)
    data = json.loads(packed[1]) if packed else {}
    reliability = re.search("Reliability: (good|limited|poor)", verdict)
    table = pd.read_parquet(folder / TABLE)
    size = 0 if relabelled.is_continuous else relabelled.n_actions
    confusion = np.zeros((size, size))
    if size:
        np.add.at(confusion, (table["suggested_action"], table["action"]), 1)
    rate = table["flagged" if relabelled.is_continuous else "suspicion"].mean()
    return {
        "estimated_noise_rate": None if "could not be judged" in verdict else float(rate),
        "confusion": confusion,
        "findings": list(map(unescape, re.findall('<p class="finding">(.*?)</p>', verdict))),
        "extra_information": relabelled.provenance["relabelled"]["extra_information"],
        "proposed_rows": [row for row, *_ in data.get("proposed", [])],
        "reliability": reliability[1] if reliability else "limited",
        "predictability": None,
        "noise_interval": None,
        "channels": data.get("channels"),
    }


def where_now(origin: Origin, folder: Path) -> Origin:
    candidates = origin.candidates(folder)
    return origin.at(next((own for own in candidates if all(map(Path.exists, own))), candidates[0]))


def is_filled_in(checklist: Path) -> bool:
    return checklist.exists() and not _BLANK_CHECKLIST.fullmatch(checklist.read_bytes())


def set_aside(folder: Path, recorded: Demonstrations) -> list[str]:
    """What a person may have written for the folder's earlier audit, and this one must not use."""
    # Without a checksum, nobody can say whether it was edited.
    files = [] if (folder / SUMMARY).is_file() else [folder / FAULTS]
    own = [*exports_in(folder), *[folder / CHECKLIST] * is_filled_in(folder / CHECKLIST)]
    with suppress(UsnError):
        if own and not np.array_equal(
            read_demonstrations(with_every_row(folder)).observations, recorded.observations
        ):
            files += own
    return move_aside(folder, files)


def move_aside(folder: Path, files: list[Path]) -> list[str]:
    if not (files := list(filter(Path.is_file, files))):
        return []
    place = next(path for n in count(1) if not (path := folder / f"{EARLIER}_{n}").exists())
    place.mkdir()
    for file in files:
        file.rename(place / file.name)
    return [f"Moved the earlier audit's {', '.join(file.name for file in files)} to {place}."]
