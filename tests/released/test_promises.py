"""What a release stored still opens, and what was written against it still runs.

Each archive here was made by `make_artifacts.py` under the release that it is named after.
Never make one again with later code.
"""

import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

import usn
from tests.project import Project
from usn.demonstrations import read_demonstrations

HERE = Path(__file__).parent


@pytest.fixture(params=sorted(HERE.glob("*.tar.xz")), ids=lambda path: path.name)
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


def test_a_program_over_its_public_surface_still_runs(released):
    assert "ran to its end" in released.run(sys.executable, HERE / "program.py")
