"""Studies on a user's own recordings or expert."""

import pandas as pd
import pytest

import usn
from tests.project import Project
from tests.toy import toy_demonstrations


def test_a_csv_runs_through_training_and_the_audit_with_no_expert_or_simulator(tmp_path):
    data = toy_demonstrations(600)
    table = (
        pd.DataFrame(data.observations)
        .add_prefix("x")
        .assign(key=data.actions, episode=data.episodes)
    )
    task = {
        "recordings_file": {
            "path": "mine.csv",
            "map": {"observation": "x0,x1,x2,x3", "action": "key"},
        }
    }
    study = {"tasks": ["mine"], "methods": ["bc_relabel"], "rates": [0], "seeds": 1}
    project = Project.create(tmp_path / "project", {"tasks": {"mine": task}, "study": study})
    table.to_csv(project.root / "mine.csv", index=False)

    output = project.run("usn", "sweep", "--pipelines", "__default__,label_audit")

    assert "agreement with held-out episodes" in output
    row = project.table().iloc[0]
    assert row["agreement"] > 0.85 and pd.isna(row["mean_return"])
    policy = usn.load_policy(project.files("06_models/**/policy.json")[-1])
    held_out = usn.evaluate(policy, demonstrations=data.split(seed=0)[1])
    assert row["agreement"] == pytest.approx(held_out["accuracy"])
    assert row["recall_2"] == pytest.approx(held_out["recall"]["2"])
    assert "Recall by action" in project.files("08_reporting/**/report.html")[-1].read_text()
    assert len(pd.read_parquet(project.files("08_reporting/**/audit.parquet")[-1])) == 600
    table.iloc[:-1].to_csv(project.root / "mine.csv", index=False)
    assert "import_recordings__mine: new inputs" in project.run("usn", "sweep", "--dry-run")


def test_a_supplied_expert_gives_the_recordings_that_it_gave_before(finished, tmp_path):
    project = finished.copy(tmp_path / "project", without=["01_experts", "02_demonstrations"])
    path = finished.files("01_experts/**/policy.json")[-1].parent
    project.configure({"tasks": {"pole": {"expert": {"kind": "supplied", "path": str(path)}}}})

    project.run("kedro", "run", "--pipelines", "expert_training,demonstration_recording")

    before, after = (pd.read_parquet(p.files("02_*/**/*.parquet")[-1]) for p in (finished, project))
    pd.testing.assert_frame_equal(before, after)
