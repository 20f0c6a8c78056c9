"""Saving an audit as a folder of results, and opening one."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from usn.audit import tables
from usn.audit.batches import BATCH_ROWS
from usn.audit.result import Results
from usn.audit.review.page import render_report
from usn.data.parquet import read_demonstrations, write_demonstrations
from usn.errors import UsnError
from usn.formats.files import digest_of_contents
from usn.formats.source import reporting
from usn.repair import audit_folder as files
from usn.repair import earlier_audits as earlier
from usn.repair.tables import read_cells
from usn.repair.trusted_rows import locate_trusted, read_trusted
from usn.runtime.csv_tables import write_table
from usn.runtime.files import PathLike
from usn.runtime.outputs import staging
from usn.spaces.actions import NO_LABEL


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
        sources = [Path(path) for own in self.origins for path in own.paths]
        earlier.check_folder(folder, force, sources)
        try:
            with staging(folder) as stage:
                self._write(stage, folder)
                notes = earlier.set_aside(folder, self.relabelled)
                if self._takes_over(checklist := folder / files.CHECKLIST):
                    notes += earlier.move_aside(folder, [checklist])
                    notes.append(f"The new {files.CHECKLIST} has new rows, and then your answers.")
                elif earlier.is_filled_in(checklist):
                    (stage / files.CHECKLIST).unlink()
                    notes.append(f"Kept your {files.CHECKLIST}.")
                # Not every audit has these.
                for name in (files.SOURCE, files.AUDITED, files.ANNOTATORS):
                    (folder / name).unlink(missing_ok=True)
                for file in stage.glob("[!.]*"):
                    file.replace(folder / file.name)
        except OSError as error:
            reason = error.strerror
            raise UsnError(f"cannot write to {folder}: {reason}. Choose another folder.") from error
        return notes

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        """Open a folder that `save` or `usn audit` wrote."""
        if not ((folder := Path(folder)) / files.TABLE).is_file():
            raise UsnError(
                f"{folder} has no {files.TABLE}. Name the folder that `usn audit` wrote."
            )
        relabelled = read_demonstrations(files.with_every_row(folder))
        with reporting(folder):
            stored = pq.read_table(folder / files.TABLE)
            suspicion, actions = stored["suspicion"].to_numpy(), stored["action"].combine_chunks()
            actions = actions.flatten() if relabelled.is_continuous else actions.fill_null(NO_LABEL)
            actions = actions.to_numpy(zero_copy_only=False).reshape(relabelled.actions.shape)
            has_blanks = "probability" in stored.column_names
            recorded = replace(relabelled, actions=actions, has_blanks=has_blanks)
            faults = pd.DataFrame(columns=list(files.FAULT_COLUMNS))
            fixes = pd.DataFrame(columns=earlier.FIX_COLUMNS, dtype=np.int64)
            scores = np.bincount(recorded.episodes, suspicion)
            if (folder / files.FAULTS).is_file():
                faults, fixes = files.read_faults(folder), pd.read_parquet(folder / files.FIXES)
                columns = {"episode": ["episode"], "score": ["score"]}
                listed = read_cells(folder / files.EPISODES, columns)
                scores[listed["episode"].astype(int)] = listed["score"].astype(float)
            faults = tables.typed_faults(faults, recorded)
            about = earlier.read_summary(folder) or earlier.recovered_summary(folder, relabelled)
            size, rate = len(about["confusion"]), about["estimated_noise_rate"]
            channels = about.get("channels")
            return cls(
                recorded=recorded,
                suspicion=suspicion,
                estimated_noise_rate=np.nan if rate is None else rate,
                confusion=np.reshape(about["confusion"], (size, size)),
                findings=tuple(about["findings"]),
                extra_information=about["extra_information"],
                relabelled=tables.with_gaps(relabelled, faults),
                proposed_rows=np.array(about["proposed_rows"], np.int64),
                faults=faults,
                fixes=fixes,
                conversions=files.read_conversions(folder),
                episodes=tables.episode_table(recorded, scores, faults),
                reliability=about["reliability"],
                predictability=about["predictability"],
                noise_interval=about["noise_interval"] and tuple(about["noise_interval"]),
                channels=pd.DataFrame(channels).astype({"lag": "Int64"}) if channels else None,
                cameras=pd.DataFrame(about["cameras"]) if about.get("cameras") else None,
                origins=tuple(earlier.where_now(own, folder) for own in files.read_origins(folder)),
                probabilities=stored["probability"].to_numpy() if has_blanks else None,
                annotators=pd.DataFrame(about["annotators"]).astype(
                    {"accuracy": float, "mistake_share": float}
                )
                if "annotators" in about
                else None,
                answered_rows=np.array(about.get("answered_rows", []), np.int64),
            )

    def _takes_over(self, checklist: Path) -> bool:
        """Whether this audit was given every answer in that file, and so lists them itself."""
        with suppress(UsnError):
            if len(self.answered_rows) and earlier.is_filled_in(checklist):
                rows = locate_trusted(read_trusted(checklist), self.recorded).rows
                return bool(np.isin(rows, self.answered_rows).all())
        return False

    def _write(self, stage: Path, folder: Path) -> None:
        with pq.ParquetWriter(stage / files.TABLE, self.rows(slice(1)).schema) as writer:
            for start in range(0, len(self.recorded), BATCH_ROWS):
                writer.write_table(self.rows(slice(start, start + BATCH_ROWS)))
        self.fixes.to_parquet(stage / files.FIXES, index=False)
        self.conversions.to_parquet(stage / files.CONVERSIONS, index=False)
        for name, table in [(files.FAULTS, self.faults), (files.EPISODES, self.episodes)]:
            write_table(table, stage / name)
        write_table(self.checklist(), stage / files.CHECKLIST)
        if self.annotators is not None:
            write_table(self.annotators, stage / files.ANNOTATORS)
        write_demonstrations(self.relabelled, stage / files.RELABELLED)
        if len(tables.gaps(self.faults)):
            whole = replace(self.relabelled, missing_observations=None)
            write_demonstrations(whole, stage / files.AUDITED)
        sources = self.origins[0].paths if self.origins else []
        page = render_report(self, sources[0] if len(sources) == 1 else None, folder)
        (stage / files.REPORT).write_bytes(page.encode())
        if self.origins:
            (stage / files.SOURCE).write_text(files.encode_origins(self.origins, folder), "utf-8")
        editable = files.FAULTS, files.EPISODES
        about = self.summary() | {
            "format_version": earlier.FORMAT_VERSION,
            "confusion": self.confusion.tolist(),
            "proposed_rows": self.proposed_rows.tolist(),
            "answered_rows": self.answered_rows.tolist(),
            "checksums": {name: digest_of_contents(stage / name) for name in editable},
        }
        (stage / files.SUMMARY).write_text(json.dumps(about), encoding="utf-8")
