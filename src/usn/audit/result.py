"""What an audit has found. `folder.Audit` adds saving and showing it."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from usn.audit.summing_up import LISTED
from usn.audit.tables import in_turns, row_table
from usn.audit.trust import Reliability
from usn.data.origin import Origin
from usn.data.value import Demonstrations
from usn.repair.episodes import source_episodes
from usn.spaces.comparing import rows_that_differ


@dataclass(frozen=True, eq=False)
class Results:
    """A verdict on each of N labels.

    Attributes:
        recorded: the demonstrations that were audited.
        suspicion: (N,) the probability that each action is wrong.
        estimated_noise_rate: the mean suspicion, unless trusted rows rule that out. NaN if the
            reliability is poor and there are none.
        confusion: (K, K) expected counts. Rows are true actions, columns the recorded labels.
        findings: what holds for the file as a whole, in plain sentences.
        extra_information: what the audit had besides the file, or "none".
        relabelled: the demonstrations with the suggested actions.
        proposed_rows: the rows whose true actions would teach a second audit most.
        faults: id, kind, source_episode, episode, start, stop, channel, size, score, applied,
            message, only_offered_because and stream.
        fixes: id, episode, step and action, for each label that a fault's fix would change.
        conversions: the fixes that are rules, such as from degrees to radians.
        episodes: episode, source_episode, score (its expected number of wrong rows) and kinds.
        reliability: good, limited or poor. A poor audit changes no label unasked.
        predictability: the share of a constant guess's errors that the model avoids, held out.
        noise_interval: the 95% interval that trusted rows give the noise rate.
        channels: for continuous actions, each one's name, the share of it that the states
            explain, whether it is judged, and which state column follows it, how and how late.
        cameras: each one's name, whether it is judged, its usual delay in frames, its rate, and
            how well its motion usually matches the joints'.
        origins: the files that were audited and how they were read, for `apply_audit`.

    For continuous actions a fix has a channel too, and there is no confusion matrix.
    """

    recorded: Demonstrations
    suspicion: np.ndarray
    estimated_noise_rate: float
    confusion: np.ndarray
    findings: tuple[str, ...]
    extra_information: str
    relabelled: Demonstrations
    proposed_rows: np.ndarray
    faults: pd.DataFrame
    fixes: pd.DataFrame
    conversions: pd.DataFrame
    episodes: pd.DataFrame
    reliability: Reliability
    predictability: float | None
    noise_interval: tuple[float, float] | None
    channels: pd.DataFrame | None
    cameras: pd.DataFrame | None
    origins: tuple[Origin, ...]

    @cached_property
    def table(self) -> pd.DataFrame:
        """N rows of episode, step, action, suggested_action, suspicion, flagged (the suggestion
        differs), source_row and source_episode. A continuous action is an array."""
        return self.rows(slice(None)).to_pandas()

    def rows(self, rows: slice) -> pa.Table:
        return row_table(self.recorded, self.relabelled.actions, self.suspicion, rows)

    @cached_property
    def n_flagged(self) -> int:
        return int(rows_that_differ(self.recorded.actions, self.relabelled.actions).sum())

    def summary(self) -> dict[str, Any]:
        """The totals, ready for JSON."""
        rate = self.estimated_noise_rate
        totals = {
            "steps": len(self.recorded),
            "episodes": self.relabelled.n_episodes,
            "flagged": self.n_flagged,
            "estimated_noise_rate": None if np.isnan(rate) else rate,
            "noise_interval": self.noise_interval and list(self.noise_interval),
            "reliability": self.reliability,
            "predictability": self.predictability,
            "faults": {str(kind): n for kind, n in self.faults["kind"].value_counts().items()},
            "action_names": list(self.relabelled.label_names),
            "confusion": self.confusion.round(1).tolist(),
            "findings": list(self.findings),
            "extra_information": self.extra_information,
        }
        for name, table in {"channels": self.channels, "cameras": self.cameras}.items():
            if table is not None:
                totals[name] = json.loads(table.to_json(orient="records"))
        return totals

    def main_faults(self, count: int) -> pd.DataFrame:
        """At most `count` faults: those of the whole file, then the largest of each kind in turn.

        Scattered errors are too many to list, and a group's convention is among the findings.
        """
        faults = self.faults.assign(labels=self.faults["id"].map(self.fixes["id"].value_counts()))
        faults = faults[
            ~faults["kind"].isin(["scattered", "convention"]) | faults["episode"].isna()
        ]
        faults = faults.sort_values(["labels", "score"], ascending=False)
        return self.faults.loc[in_turns(faults)[:count]]

    def describe(self) -> list[str]:
        """The verdict in a few lines."""
        lines = [*self.findings, *self.main_faults(LISTED)["message"]]
        if counts := self.summary()["faults"]:
            lines.append(f"Faults: {', '.join(f'{n:,} {kind}' for kind, n in counts.items())}.")
        totals = f"Flagged {self.n_flagged:,} of {len(self.recorded):,} labels."
        if not np.isnan(self.estimated_noise_rate):
            interval = self.noise_interval and " [{:.1%}, {:.1%}]".format(*self.noise_interval)
            totals += f" Estimated noise rate: {self.estimated_noise_rate:.1%}{interval or ''}."
        trust = f"Reliability: {self.reliability}. Extra information: {self.extra_information}."
        return [*lines, f"{totals} {trust}"]

    def checklist(self) -> pd.DataFrame:
        """The proposed rows with an empty action column, to fill in and give back as trusted rows.

        It shows no label or suggestion, which would sway whoever fills it in.
        """
        episodes = self.recorded.episodes[self.proposed_rows]
        places = {"source_episode": source_episodes(self.recorded)[episodes], "episode": episodes}
        steps = self.recorded.steps_at(self.proposed_rows)
        return pd.DataFrame(places).assign(step=steps, action="")
