"""An audit as a folder of results, in which a person's own work is safe."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from html import escape, unescape
from itertools import count
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from usn.audit import tables
from usn.audit.result import Results
from usn.audit.review.page import render_report
from usn.data.origin import Origin
from usn.data.parquet import METADATA_KEY, read_demonstrations, write_demonstrations
from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.formats.files import digest_of_contents
from usn.formats.source import reporting
from usn.repair.audit_folder import (
    CHECKLIST,
    EPISODES,
    FAULT_COLUMNS,
    FAULTS,
    FIXES,
    RELABELLED,
    REPORT,
    SOURCE,
    SUMMARY,
    TABLE,
    encode_origins,
    read_faults,
    read_origins,
)
from usn.repair.decisions import exports_in
from usn.repair.tables import read_cells
from usn.runtime.csv_tables import has_columns, write_table
from usn.runtime.files import PathLike
from usn.runtime.outputs import check_outside, check_replaceable, real_places, staging

FORMAT_VERSION = 3
EARLIER = "earlier"

_BLANK_CHECKLIST = re.compile(rb"(source_episode,)?episode,step,action\r?\n((.*,)?\d+,\d+,\r?\n)*")
_TABLE_COLUMNS = {"episode", "step", "action", "suggested_action", "suspicion", "flagged"}
_FIX_COLUMNS = ["id", "episode", "step", "action"]
_IS_OWN: dict[str, Callable[[Path], bool]] = {
    # A column of a person's own would be lost.
    TABLE: lambda path: (
        set(pq.read_schema(path).names) - {"source_row", "source_episode"} == _TABLE_COLUMNS
    ),
    RELABELLED: lambda path: b'"relabelled"' in pq.read_schema(path).metadata[METADATA_KEY],
    REPORT: lambda path: b"<title>Label audit" in path.read_bytes(),
    FAULTS: lambda path: path.read_bytes().startswith(b"id,kind,"),
    FIXES: lambda path: set(pq.read_schema(path).names) - {"channel"} == set(_FIX_COLUMNS),
    EPISODES: lambda path: has_columns(path, ["episode", "source_episode", "score", "kinds"]),
    SOURCE: lambda path: bool(read_origins(path.parent)),
    SUMMARY: lambda path: "checksums" in json.loads(path.read_bytes()),
}


@dataclass(frozen=True, eq=False)
class Audit(Results):
    """What `audit_labels` returns. In a notebook it shows as the review page."""

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 800px; border: 1px solid #ccc"
        page = escape(render_report(self))
        return f'<iframe title="Label audit" style="{style}" srcdoc="{page}"></iframe>'

    def save(self, folder: PathLike, force: bool = False) -> list[str]:
        """Write the folder that `usn audit` writes and `apply_audit` reads.

        Args:
            force: replace a file that an audit did not write, or that was edited since.

        Returns:
            Notes on any files of your own that were in the folder.
        """
        folder = Path(folder)
        check_folder(folder, force, [Path(path) for own in self.origins for path in own.paths])
        try:
            with staging(folder) as stage:
                self._write(stage, folder)
                notes = _set_aside(folder, self.relabelled)
                if _is_filled_in(folder / CHECKLIST):
                    (stage / CHECKLIST).unlink()
                    notes.append(f"Kept your {CHECKLIST}.")
                (folder / SOURCE).unlink(missing_ok=True)
                for file in stage.glob("[!.]*"):
                    file.replace(folder / file.name)
        except OSError as error:
            raise UsnError(
                f"cannot write to {folder}: {error.strerror}. Choose another folder."
            ) from error
        return notes

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        """Open a folder that `save` or `usn audit` wrote."""
        if not ((folder := Path(folder)) / TABLE).is_file():
            raise UsnError(f"{folder} has no {TABLE}. Name the folder that `usn audit` wrote.")
        relabelled = read_demonstrations(folder / RELABELLED)
        with reporting(folder):
            stored = pd.read_parquet(folder / TABLE)
            suspicion = stored["suspicion"].to_numpy()
            actions = np.stack(stored["action"]) if relabelled.is_continuous else stored["action"]
            recorded = replace(relabelled, actions=np.asarray(actions))
            table = tables.row_table(recorded, relabelled.actions, suspicion)
            faults = pd.DataFrame(columns=list(FAULT_COLUMNS))
            fixes = pd.DataFrame(columns=_FIX_COLUMNS, dtype=np.int64)
            scores = np.bincount(recorded.episodes, suspicion)
            if (folder / FAULTS).is_file():
                faults, fixes = read_faults(folder), pd.read_parquet(folder / FIXES)
                listed = read_cells(folder / EPISODES, {"episode": ["episode"], "score": ["score"]})
                scores[listed["episode"].astype(int)] = listed["score"].astype(float)
            faults = tables.typed_faults(faults, recorded)
            about = _read_summary(folder) or _recovered_summary(folder, table, relabelled)
            size, rate = len(about["confusion"]), about["estimated_noise_rate"]
            channels = about.get("channels")
            return cls(
                table=table,
                estimated_noise_rate=np.nan if rate is None else rate,
                confusion=np.reshape(about["confusion"], (size, size)),
                findings=tuple(about["findings"]),
                extra_information=about["extra_information"],
                relabelled=relabelled,
                proposed_rows=np.array(about["proposed_rows"], np.int64),
                faults=faults,
                fixes=fixes,
                episodes=tables.episode_table(recorded, scores, faults),
                reliability=about["reliability"],
                predictability=about["predictability"],
                noise_interval=about["noise_interval"] and tuple(about["noise_interval"]),
                channels=pd.DataFrame(channels).astype({"lag": "Int64"}) if channels else None,
                origins=tuple(_where_now(own, folder) for own in read_origins(folder)),
            )

    def _write(self, stage: Path, folder: Path) -> None:
        for name, table in [(TABLE, self.table), (FIXES, self.fixes)]:
            table.to_parquet(stage / name, index=False)
        for name, table in [(FAULTS, self.faults), (EPISODES, self.episodes)]:
            write_table(table, stage / name)
        write_table(self.checklist(), stage / CHECKLIST)
        write_demonstrations(self.relabelled, stage / RELABELLED)
        sources = self.origins[0].paths if self.origins else []
        page = render_report(self, sources[0] if len(sources) == 1 else None, folder)
        (stage / REPORT).write_bytes(page.encode())
        if self.origins:
            (stage / SOURCE).write_text(encode_origins(self.origins, folder), encoding="utf-8")
        about = self.summary() | {
            "format_version": FORMAT_VERSION,
            "confusion": self.confusion.tolist(),
            "proposed_rows": self.proposed_rows.tolist(),
            "checksums": {name: digest_of_contents(stage / name) for name in (FAULTS, EPISODES)},
        }
        (stage / SUMMARY).write_text(json.dumps(about), encoding="utf-8")


def check_folder(folder: Path, force: bool, inputs: Sequence[Path]) -> None:
    check_outside(folder, inputs)
    places = real_places(inputs)
    if not force:
        check_replaceable(folder / SUMMARY, _IS_OWN[SUMMARY])
        for name, checksum in _read_summary(folder).get("checksums", {}).items():
            if (path := folder / name).is_file() and digest_of_contents(path) != checksum:
                raise UsnError(
                    f"{path} has been edited, and a new audit would overwrite it. Rename it, "
                    "choose another folder, or replace it with --force (in Python, force=True)."
                )
    for name, is_own in _IS_OWN.items():
        check_replaceable(folder / name, is_own, force, places)


def _read_summary(folder: Path) -> dict[str, Any]:
    if not (path := folder / SUMMARY).is_file() or not path.stat().st_size:
        return {}
    with reporting(path):
        if (about := json.loads(path.read_bytes()))["format_version"] > FORMAT_VERSION:
            raise UsnError("a newer usn wrote it. Upgrade usn.")
    return about


def _recovered_summary(
    folder: Path, table: pd.DataFrame, relabelled: Demonstrations
) -> dict[str, Any]:
    """Formats 1 and 2 kept their verdict in the page alone, and format 1 gave no reliability."""
    page = (folder / REPORT).read_text("utf-8") if (folder / REPORT).is_file() else ""
    verdict = page.partition("<noscript>")[0]
    packed = re.search(r'<script type="application/json" id="data">(.*?)</script>', page)
    data = json.loads(packed[1]) if packed else {}
    reliability = re.search("Reliability: (good|limited|poor)", verdict)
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


def _where_now(origin: Origin, folder: Path) -> Origin:
    candidates = origin.candidates(folder)
    return origin.at(next((own for own in candidates if all(map(Path.exists, own))), candidates[0]))


def _is_filled_in(checklist: Path) -> bool:
    return checklist.exists() and not _BLANK_CHECKLIST.fullmatch(checklist.read_bytes())


def _set_aside(folder: Path, recorded: Demonstrations) -> list[str]:
    """What a person may have written for the folder's earlier audit, and this one must not use."""
    # Without a checksum, nobody can say whether it was edited.
    files = [] if (folder / SUMMARY).is_file() else [folder / FAULTS]
    own = [*exports_in(folder), *[folder / CHECKLIST] * _is_filled_in(folder / CHECKLIST)]
    with suppress(UsnError):
        if own and not np.array_equal(
            read_demonstrations(folder / RELABELLED).observations, recorded.observations
        ):
            files += own
    if not (files := list(filter(Path.is_file, files))):
        return []
    place = next(path for n in count(1) if not (path := folder / f"{EARLIER}_{n}").exists())
    place.mkdir()
    for file in files:
        file.rename(place / file.name)
    return [f"Moved the earlier audit's {', '.join(file.name for file in files)} to {place}."]
