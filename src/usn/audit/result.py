"""What an audit has found. `folder.Audit` adds saving and showing it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from usn.audit.faults import count_of
from usn.audit.summing_up import LISTED
from usn.audit.tables import demonstrator_table, flagged_rows, in_turns, row_table
from usn.audit.trust import Reliability
from usn.data.origin import Origin
from usn.data.value import Demonstrations
from usn.repair.conversions import ACTION
from usn.repair.episodes import source_episodes
from usn.repair.kinds import MISSING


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
        probabilities: (N,) for a step that had no label, that of its likeliest action, and NaN for
            the others. None if every step had one.
        annotators: each one's name, count of labels and accuracy, and their commonest mistake.
        answered_rows: the trusted rows, if some steps had no label.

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
    probabilities: np.ndarray | None
    annotators: pd.DataFrame | None
    answered_rows: np.ndarray

    @cached_property
    def table(self) -> pd.DataFrame:
        """N rows of episode, step, action, suggested_action, suspicion, flagged (the suggestion
        differs), source_row and source_episode. A continuous action is an array, and a blank one
        is NaN. Where they apply, it has probability and demonstrator too."""
        return self.rows(slice(None)).to_pandas()

    def rows(self, rows: slice) -> pa.Table:
        return row_table(
            self.recorded, self.relabelled.actions, self.suspicion, self.probabilities, rows
        )

    @cached_property
    def n_flagged(self) -> int:
        return int(flagged_rows(self.recorded.actions, self.relabelled.actions).sum())

    @cached_property
    def demonstrators(self) -> pd.DataFrame | None:
        """The totals for each, if the recordings say who took each step."""
        if self.recorded.demonstrators is None:
            return None
        table = demonstrator_table(self.recorded, self.relabelled, self.suspicion)
        return (
            table.assign(estimated_noise_rate=np.nan)
            if np.isnan(self.estimated_noise_rate)
            else table
        )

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
        if self.recorded.has_blanks:
            is_blank = ~self.recorded.is_labelled
            totals["unlabelled"] = int(is_blank.sum())
            is_blank[self.answered_rows] = False
            totals["inferred"] = int((is_blank & self.relabelled.is_labelled).sum())
        for name in ("channels", "cameras", "annotators", "demonstrators"):
            if (table := getattr(self, name)) is not None:
                totals[name] = json.loads(table.to_json(orient="records"))
        return totals

    def main_faults(self, count: int) -> pd.DataFrame:
        """At most `count` faults: those of the whole file, then the largest of each kind in turn.

        Scattered errors are too many to list, and blank actions and a group's convention are
        among the findings.
        """
        faults = self.faults.assign(labels=self.faults["id"].map(self.fixes["id"].value_counts()))
        is_blank = (faults["kind"] == MISSING) & (faults["stream"] == ACTION)
        is_blank &= is_blank.sum() > LISTED
        is_summed_up = faults["kind"].isin(["scattered", "convention"]) | is_blank
        faults = faults[~is_summed_up | faults["episode"].isna()]
        faults = faults.sort_values(["labels", "score"], ascending=False)
        return self.faults.loc[in_turns(faults)[:count]]

    def describe(self) -> list[str]:
        """The verdict in a few lines."""
        n_labels = int(self.recorded.is_labelled.sum())
        totals = f"Flagged {self.n_flagged:,} of {n_labels:,} labels." * bool(n_labels)
        if not np.isnan(self.estimated_noise_rate):
            interval = self.noise_interval and " [{:.1%}, {:.1%}]".format(*self.noise_interval)
            totals += f" Estimated noise rate: {self.estimated_noise_rate:.1%}{interval or ''}."
        totals += f" Reliability: {self.reliability}."
        if self.extra_information != "none":
            totals += f" Extra information: {self.extra_information}."
        lines = [totals.strip(), *self.findings, *self._by_person()]
        if counts := self.summary()["faults"]:
            lines.append(f"Faults: {', '.join(f'{n:,} {kind}' for kind, n in counts.items())}.")
        return lines + [f"  {message}" for message in self.main_faults(LISTED)["message"]]

    def _by_person(self) -> Iterator[str]:
        for own in () if self.annotators is None else self.annotators[:LISTED].itertuples():
            line = f"Annotator '{own.annotator}': {count_of(own.labels, 'label')}"
            line += f", {own.accuracy:.1%} right" * bool(own.labels)
            if own.mistaken_action:
                line += f"; most often takes '{own.mistaken_action}' for '{own.mistaken_for}'"
            yield f"{line}."
        for own in () if self.demonstrators is None else self.demonstrators[:LISTED].itertuples():
            line = f"Demonstrator '{own.demonstrator}': {count_of(own.steps, 'step')}"
            line += f", {own.flagged:,} flagged" + f", {own.inferred:,} filled in" * bool(
                own.inferred
            )
            if not np.isnan(own.estimated_noise_rate):
                line += f"; estimated noise rate {own.estimated_noise_rate:.1%}"
            yield f"{line}."

    def checklist(self) -> pd.DataFrame:
        """The proposed rows with an empty action column, to fill in and give back as trusted rows.

        It shows no label or suggestion, which would sway whoever fills it in. After them come the
        `answered_rows` with their answers, so that one round of labelling adds to the last.
        """
        answered = self.answered_rows[self.relabelled.is_labelled[self.answered_rows]]
        rows = np.append(self.proposed_rows, answered).astype(np.int64)
        episodes, actions = self.recorded.episodes[rows], self.relabelled.actions[answered].tolist()
        names = self.recorded.label_names
        cells = [str(own) if self.recorded.is_continuous else names[own] for own in actions]
        places = {"source_episode": source_episodes(self.recorded)[episodes], "episode": episodes}
        blanks = [""] * len(self.proposed_rows)
        return pd.DataFrame(places).assign(step=self.recorded.steps_at(rows), action=blanks + cells)
