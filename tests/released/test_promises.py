"""What a release stored still opens, and what was written against it still runs.

Each archive here was made by `make_artifacts.py` under the release that it is named after.
Never make one again with later code.
"""

import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import usn
from tests.project import Project
from usn.audit import Audit, audit_labels, read_trusted
from usn.demonstrations import import_demonstrations, read_demonstrations

HERE = Path(__file__).parent
ARCHIVES = sorted(HERE.glob("*.tar.xz"))
WITH_REVIEWS = [path for path in ARCHIVES if path.name != "6c9d0c8.tar.xz"]


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def released(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return Project(tmp_path)


@pytest.mark.parametrize("name", ["vectors", "frames", "hands"])
def test_its_demonstrations_open_whole(released, name):
    answers, opened = np.load("files/answers.npz"), read_demonstrations(f"files/{name}.parquet")
    for column in ("observations", "actions", "episodes", "terminated", "truncated"):
        np.testing.assert_array_equal(
            getattr(opened, column), answers[f"{name}.{column}"], strict=True
        )


@pytest.mark.parametrize("name", ["bc", "bcq", "frames", "blackjack"])
def test_its_policies_act_as_they_did(released, name):
    answers, policy = np.load("files/answers.npz"), usn.load_policy(f"files/{name}")
    states, probabilities = answers[f"{name}.states"], answers[f"{name}.probabilities"]
    np.testing.assert_allclose(policy.probabilities(states), probabilities, atol=1e-5)
    np.testing.assert_array_equal(policy.predict(states), probabilities.argmax(axis=1))


def test_its_project_is_scored_again_and_run_again_and_loses_nothing(released):
    stored = {path: path.read_bytes() for path in released.files("0*/**/*")}
    kept = {path: old for path, old in stored.items() if path.name != "mlflow.json"}
    before = released.table()

    released.run("kedro", "run", "--pipelines", "evaluation")
    np.testing.assert_allclose(released.table()["mean_return"], before["mean_return"])
    released.run("usn", "sweep")
    assert set(released.table()) >= set(before) and len(released.table()) == len(before)
    assert {path: path.read_bytes() for path in kept} == kept
    assert (released.mlflow_runs()["parent"] == "default").sum() == len(before)


def test_its_audit_folder_opens_and_is_applied(released):
    table, audit = pd.read_parquet("files/audit/audit.parquet"), Audit.load("files/audit")
    pd.testing.assert_frame_equal(audit.table[list(table)], table)
    usn.apply_audit("files/audit", "fixed.parquet", source="files/vectors.parquet")
    assert (read_demonstrations("fixed.parquet").actions == table["suggested_action"]).all()


@pytest.mark.parametrize("released", WITH_REVIEWS, indirect=True, ids=lambda path: path.name)
@pytest.mark.parametrize("name", ["walk", "slide"])
def test_its_pages_export_keeps_its_meaning(released, name):
    folder, export = f"files/{name}_audit", f"files/{name}_export.csv"
    faults = pd.read_csv(f"{folder}/faults.csv")
    assert Audit.load(folder).faults["id"].tolist() == faults["id"].tolist()
    usn.apply_audit(folder, "fixed.csv", decisions=export)
    assert Path("fixed.csv").read_bytes() == Path(f"files/{name}_fixed.csv").read_bytes()

    # Its episodes count from 0, and the log's from 1.
    rows = pd.read_csv(export).dropna(subset="step")
    rows = (60 * rows["episode"] + rows["step"]).astype(int)
    again = audit_labels(f"files/{name}.csv", trusted=read_trusted(export))
    fixed = import_demonstrations("fixed.csv").demonstrations
    np.testing.assert_allclose(again.relabelled.actions[rows], fixed.actions[rows], atol=1e-5)


def test_a_program_that_follows_its_docs_still_runs(released):
    assert "ran to its end" in released.run("python", HERE / "program.py")
