"""What an audit returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from usn.demonstrations.value import Demonstrations


@dataclass(frozen=True, eq=False)
class Audit:
    """A verdict on each of N labels.

    Attributes:
        table: N rows of episode, step, action, suggested_action, suspicion (the estimated chance
            that the label is wrong) and flagged (the suggestion differs from the label). Imported
            data also has the source_row and source_episode of each.
        estimated_noise_rate: the mean suspicion; NaN if a finding says the labels were left alone.
        confusion: (K, K) expected counts. Rows are true actions, columns the recorded labels.
        findings: what holds for the file as a whole, in plain sentences.
        extra_information: what the audit had besides the file, or "none".
        relabelled: the demonstrations with the suggested actions.
        proposed_rows: the rows whose true actions would teach a second audit most.
    """

    table: pd.DataFrame
    estimated_noise_rate: float
    confusion: np.ndarray
    findings: tuple[str, ...]
    extra_information: str
    relabelled: Demonstrations
    proposed_rows: np.ndarray

    def summary(self) -> dict[str, Any]:
        """The totals, ready for JSON."""
        rate = self.estimated_noise_rate
        return {
            "steps": len(self.table),
            "episodes": self.relabelled.n_episodes,
            "flagged": int(self.table["flagged"].sum()),
            "estimated_noise_rate": None if np.isnan(rate) else rate,
            "action_names": list(self.relabelled.label_names),
            "confusion": self.confusion.round(1).tolist(),
            "findings": list(self.findings),
            "extra_information": self.extra_information,
        }

    def checklist(self) -> pd.DataFrame:
        """The proposed rows with an empty action column, to fill in and give back as trusted rows.

        It shows no label or suggestion, which would sway whoever fills it in.
        """
        return self.table.loc[self.proposed_rows, ["episode", "step"]].assign(action="")
