"""A scripted expert through every stage, on a task that reports success."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import usn
from scripts import success_tables
from tests.project import Project
from usn.cli import main
from usn.environments.evaluation import Scores
from usn.environments.rollouts import Episode
from usn.pipelines.evaluation.table_nodes import collect_results

CODE = """
import gymnasium as gym
import numpy as np


class Line(gym.Env):
    observation_space = action_space = gym.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = self.np_random.uniform(-1, 1, 1), 0
        return self.place.astype(np.float32), {}

    def step(self, action):
        self.place, self.steps = (self.place + action).clip(-1, 1), self.steps + 1
        gap = abs(self.place[0])
        info = {"is_success": gap < 0.1}
        return self.place.astype(np.float32), -gap, False, self.steps == 8, info


def home(observation, rng, wobble):
    return -0.5 * observation + rng.normal(0, wobble)
"""
STUDY = {
    "study": {
        **{"tasks": ["line"], "noise": ["sign"], "rates": [0, 1], "methods": ["bc", "asks"]},
        **{"experts": 5, "baselines": ["bc"]},
    },
    "tasks": {
        "line": {
            "environment": {"id": "homing.Line"},
            "expert": {"kind": "homing.home", "wobble": 0.01},
            "recording": {"episodes": 20},
        }
    },
    "methods": {"asks": {"extends": "dagger", "learner": {"labels": 40, "rounds": 1}}},
    "correlation": {"seeds": 1, "optimality": True},
}


def test_a_script_is_recorded_scored_and_asked_and_success_is_reported(tmp_path, monkeypatch):
    project = Project.create(tmp_path / "lab", STUDY)
    (project.root / "src/homing.py").write_text(CODE)
    output = project.run("usn", "sweep")
    assert "succeeded in 10" in output and "success rate (expert 1.00)" in output
    results, summary = project.table(), project.table("summary")
    assert (results["success_rate"] == 1 - results["rate"]).all() and len(results) == 8
    assert results["expert_success_rate"].eq(1).all() and results["own_state_error"].notna().all()
    assert "success rate" in project.files("**/report.html")[-1].read_text()
    logged = project.query_mlflow("SELECT value FROM metrics WHERE key = 'success_rate'")
    assert sorted(logged["value"]) == sorted(results["success_rate"])

    monkeypatch.setattr(success_tables, "summary", lambda study: summary)
    assert success_tables.success_by_fault("")[["fault", "bc"]].to_numpy().tolist() == [
        ["none", "1.00 [1.00, 1.00]"],
        ["sign", "0.00 [0.00, 0.00]"],
    ]

    # A recording or a policy opens and plays with no sign of the expert's code.
    (tmp_path / "line_alone.py").write_text(CODE.partition("def home")[0])
    monkeypatch.syspath_prepend(tmp_path)
    data = usn.demonstrations.import_demonstrations(project.files("02*/**/*.parquet")[-1])
    assert data.demonstrations.n_episodes == 20
    policy = str(project.files("06_models/**/bc/**/policy.json")[-1])
    command = ["evaluate", policy, "--member", "0", "--env", "line_alone.Line"]
    assert "Success rate: 1.00 [0.84, 1.00]" in CliRunner().invoke(main, command).output
    assert json.loads(CliRunner().invoke(main, [*command, "--json"]).stdout)["success_rate"] == 1

    (project.root / "src/homing.py").write_text(CODE.replace("-0.5", "-0.6"))
    assert "record_expert__line: changed code: homing" in project.run("usn", "sweep", "--dry-run")


@pytest.mark.parametrize(
    ("reports", "means"),
    [([None, None], {}), ([True, None], {"success_rate": 0.5}), ([False], {"success_rate": 0})],
)
def test_only_a_task_that_reports_success_has_a_rate(reports, means):
    scores = Scores.of(Episode([], is_success=report) for report in reports)
    assert scores.means() == {"mean_return": 0} | means


def test_a_policy_that_never_hears_of_success_has_failed_if_its_expert_does():
    references = pd.DataFrame({"task": ["arm", "pole"], "expert_success_rate": [1, np.nan]})
    references = references.assign(seed=0, expert_return=1, random_return=0)
    scores = pd.DataFrame({"task": ["arm", "arm", "pole"], "mean_return": [0, np.nan, 0]})
    scores = scores.assign(seed=0, method="bc", noise="sign", rate=0, realised_rate=0)
    results = collect_results(references, scores, n_references=1)
    np.testing.assert_array_equal(results["success_rate"], [0, np.nan, np.nan])
