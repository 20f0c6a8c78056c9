"""An audit of continuous actions for a person to read."""

from dataclasses import replace

import numpy as np
import pandas as pd

from usn.audit import tables
from usn.audit.continuous import wording
from usn.audit.continuous.judging import Verdict, judge
from usn.audit.continuous.trusted import as_faults, without_the_refuted
from usn.audit.faults import Fault, apply_fixes, count_of
from usn.audit.folder import Audit
from usn.audit.timeline import Timeline
from usn.audit.trust import Reliability
from usn.data.value import Demonstrations
from usn.repair.trusted_rows import locate_trusted

FEWEST_EPISODES = 8
GOOD_FROM = 0.75  # The share of the moving channels that the model is sure of.
# In standard deviations; and the share of the trusted rows that the repair may miss by that much.
TRUSTED_WITHIN, MOST_MISSED = 0.3, 0.25


def audit_channels(
    recorded: Demonstrations, trusted: pd.DataFrame | None, shift: int, seed: int
) -> Audit:
    answers = None if trusted is None else locate_trusted(trusted, recorded)
    faults = [_shift(recorded, shift)] if shift else []
    verdict = judge(replace(recorded, actions=apply_fixes(recorded.actions, faults)), seed)
    faults += verdict.faults
    channels, reliability = _channel_table(verdict), _grade(verdict)
    findings = [*wording.shared_faults(recorded, faults), *wording.about_channels(channels)]
    if verdict.expectation is None:
        findings = [wording.NOTHING_TO_LEARN]
    elif recorded.n_episodes < FEWEST_EPISODES:
        findings.append(wording.FEW_EPISODES)
    if reliability == "poor":
        faults = [
            replace(fault, is_applied=fault.is_applied and not fault.span) for fault in faults
        ]
    if answers is not None:
        rows, actions, is_sample = answers
        errors = np.abs(apply_fixes(recorded.actions, faults)[rows] - actions)
        missed = (errors > TRUSTED_WITHIN * verdict.recording.scale).any(axis=1)
        findings.append(
            f"The repair missed {missed.sum():,} of {count_of(len(rows), 'trusted row')}."
        )
        if reliability == "good" and missed[is_sample].sum() > MOST_MISSED * is_sample.sum():
            reliability = "limited"
        faults = without_the_refuted(faults, recorded, rows, actions, verdict.recording.scale)
        faults += as_faults(recorded, apply_fixes(recorded.actions, faults), rows, actions)

    suggested, suspicion = apply_fixes(recorded.actions, faults), np.zeros(len(recorded))
    for fault in faults:
        if fault.span or fault.is_applied:
            suspicion[fault.rows] = np.maximum(suspicion[fault.rows], fault.score)
    table, listed = (
        tables.row_table(recorded, suggested, suspicion),
        tables.fault_table(recorded, faults),
    )
    extra = "none" if answers is None else f"{len(answers[0])} trusted rows"
    repair = {"changed": int(table["flagged"].sum()), "extra_information": extra, "seed": seed}
    provenance = {**recorded.provenance, "relabelled": repair}
    explained = channels.loc[channels["judged"] != "constant", "explained"]
    return Audit(
        table=table,
        estimated_noise_rate=np.nan if reliability == "poor" else float(table["flagged"].mean()),
        confusion=np.zeros((0, 0)),
        findings=tuple(findings),
        extra_information=extra,
        relabelled=replace(recorded, actions=suggested, provenance=provenance),
        proposed_rows=np.empty(0, np.int64),
        faults=listed,
        fixes=tables.fix_table(recorded, faults, listed["id"]),
        episodes=tables.episode_table(recorded, verdict.scores, listed),
        reliability=reliability,
        predictability=float(explained.median())
        if verdict.expectation and len(explained)
        else None,
        noise_interval=None,
        channels=channels,
        origins=recorded.current_origins(),
    )


def _shift(recorded: Demonstrations, by: int) -> Fault:
    """The rows at an episode's end that have nothing to take keep the nearest action."""
    timeline = Timeline(recorded.steps == 0)
    moved = recorded.actions[timeline.nearest(np.arange(len(recorded)), by)]
    rows, channels = np.nonzero(moved != recorded.actions)
    message = (
        f"the actions were moved {count_of(abs(by), 'row')} {'back' if by > 0 else 'on'}, as asked"
    )
    return Fault("lag", message, 1, None, None, by, rows, moved[rows, channels], True, channels)


def _channel_table(verdict: Verdict) -> pd.DataFrame:
    recording, expectation = verdict.recording, verdict.expectation
    recorded, judged = recording.demonstrations, np.where(recording.moves, "no", "constant")
    if expectation is not None:
        judged = np.select(
            [expectation.is_switch, expectation.is_judged], ["values only", "yes"], judged
        )
    states = np.array(recorded.observation_space.feature_names)[recording.columns]
    links = [twin or own for twin, own in zip(recording.twins, recording.couplings, strict=True)]
    return pd.DataFrame(
        {
            "channel": range(recorded.n_actions),
            "name": recorded.label_names,
            "explained": np.nan if expectation is None else expectation.explained.round(3),
            "judged": judged,
            "follower": [link and str(states[link.column]) for link in links],
            "relation": [link and link.relation for link in links],
            "lag": pd.array([link and link.lag for link in links], "Int64"),
        }
    )


def _grade(verdict: Verdict) -> Reliability:
    expectation, recording = verdict.expectation, verdict.recording
    if expectation is None or not expectation.is_judged.any():
        return "poor"
    is_good = expectation.is_sure[recording.moves].mean() >= GOOD_FROM
    return (
        "good" if is_good and recording.demonstrations.n_episodes >= FEWEST_EPISODES else "limited"
    )
