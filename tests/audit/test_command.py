import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from tests.audit.walker import NAMES, SIMULATOR, walk, with_noise
from usn.cli.audit_command import audit_command
from usn.demonstrations import read_demonstrations, write_demonstrations
from usn.errors import UsnError

CLEAN = walk(20)


def audit(demonstrations, *options):
    write_demonstrations(demonstrations, "demos.parquet")
    arguments = ["demos.parquet", "--out", "out", *options]
    return CliRunner().invoke(audit_command, arguments, catch_exceptions=False).stdout


def share_right():
    return (read_demonstrations("out/relabelled.parquet").actions == CLEAN.actions).mean()


def test_the_filled_in_checklist_overrules_the_labels_and_is_kept():
    noisy = with_noise(CLEAN, "pairflip", 0.8)
    audit(noisy)
    assert share_right() < 0.1
    checklist = pd.read_csv("out/to_check.csv", dtype={"action": object})
    rows = CLEAN.first_rows[checklist["episode"]] + checklist["step"]
    checklist.loc[:39, "action"] = [NAMES[action] for action in CLEAN.actions[rows[:40]]]
    checklist.to_csv("out/to_check.csv", index=False)
    filled_in = Path("out/to_check.csv").read_bytes()

    summary = json.loads(audit(noisy, "--trusted", "out/to_check.csv", "--json"))

    assert share_right() > 0.97
    assert summary["extra_information"] == "40 trusted rows"
    assert summary["estimated_noise_rate"] == pytest.approx(0.8, abs=0.05)
    assert summary["flagged"] == pd.read_parquet("out/audit.parquet")["flagged"].sum()
    assert Path("out/to_check.csv").read_bytes() == filled_in


def test_a_probe_is_used_and_declared():
    noisy = with_noise(CLEAN, "pairflip", 0.8)
    assert "400 simulator steps" in audit(noisy, "--probe", SIMULATOR.id, "--probe-steps", "400")
    assert share_right() > 0.97


def test_the_report_leads_with_rows_to_check_and_keeps_names_as_text():
    names = ("<script>alert(1)</script>", "=1+1", "{{ 7 * 7 }}", "a & b")
    noisy = with_noise(CLEAN, "symmetric", 0.2)
    audit(replace(noisy, action_names=names, provenance={"source": "<img src=x>.csv"}))

    page = Path("out/report.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert "{{ 7 * 7 }}" in page
    assert "<script>alert(1)" not in page
    assert "=" not in Path("out/to_check.csv").read_text()


def test_a_file_that_cannot_be_judged_still_gets_a_report():
    assert json.loads(audit(walk(1, 5), "--json"))["estimated_noise_rate"] is None
    assert "could not be judged" in Path("out/report.html").read_text()


def test_an_audit_never_overwrites_its_input():
    with pytest.raises(UsnError, match="would be overwritten"):
        CliRunner().invoke(
            audit_command, ["out/relabelled.parquet", "--out", "out"], catch_exceptions=False
        )


def test_the_verdict_comes_first_and_of_the_imports_notes_only_those_to_check():
    table = pd.DataFrame(CLEAN.observations).add_prefix("obs_")
    table.assign(action=CLEAN.actions, episode=CLEAN.episodes, pilot="Ada").to_csv("log.csv")
    text, as_json = (
        CliRunner().invoke(audit_command, ["log.csv", "--out", "out", *flags]).stdout
        for flags in ([], ["--json"])
    )

    assert text.startswith("Flagged 0 of") and "\n  Did not use" in text
    assert "final observation is known" in as_json and "final observation is known" not in text
