"""No result passes for current when something that made it has changed."""

import os
import tomllib

import pytest

from tests.project import TINY_STUDY, Project
from tests.sweep.test_skipping import FIGURES, REPORTING, copy_of_usn, planned

MAZE = """
import gymnasium as gym
from gymnasium.envs.classic_control import CartPoleEnv
import physics

class Maze(CartPoleEnv):
    def __init__(self):
        super().__init__()
        self.gravity = physics.GRAVITY

gym.register("Maze-v0", Maze, max_episode_steps=20)
"""
LOSS = """
from usn.objectives import CrossEntropy, Loss

class Scaled:
    def __init__(self, factor):
        self.factor = factor

    def __call__(self, logits, actions, **_):
        return Loss(CrossEntropy()(logits, actions).total * self.factor, {})
"""
EXPERTS = ["--pipelines", "expert_training"]


def source_folder(project):
    pyproject = tomllib.loads((project.root / "pyproject.toml").read_text())
    return project.root / pyproject["tool"]["kedro"]["source_dir"]


@pytest.fixture(scope="module")
def experts(tmp_path_factory):
    """Experts that a local worker trained on the project's own task and on one of usn's."""
    expert = TINY_STUDY["tasks"]["pole"]["expert"] | {"max_steps": 256, "round_steps": 256}
    ids = {"maze": "maze:Maze-v0", "endless": "usn/EndlessCartPole-v0"}
    tasks = {task: {"environment": {"id": ids[task]}, "expert": expert} for task in ids}
    root = tmp_path_factory.mktemp("experts") / "mazes"
    project = Project.create(root, {"study": {"tasks": list(ids)}, "tasks": tasks})
    (source_folder(project) / "maze.py").write_text(MAZE)
    (source_folder(project) / "physics.py").write_text("GRAVITY = 9.8")
    assert "Ran 2 of 2" in project.run("usn", "sweep", *EXPERTS, "--workers", "1")
    return project


def test_editing_what_ones_own_environment_imports_retrains_its_expert_alone(experts, tmp_path):
    project = experts.copy(tmp_path / "project")
    (source_folder(project) / "physics.py").write_text("GRAVITY = 1.6")
    assert planned(project, *EXPERTS) == {"train_expert__maze": "changed code: physics"}


def test_editing_a_loss_reruns_its_method_alone(finished, tmp_path):
    project = finished.copy(tmp_path / "project")
    mine = {"extends": "bc", "objective": {"kind": "losses.Scaled", "factor": 2}}
    project.configure({"methods": {"mine": mine}, "study": {"methods": ["bc", "bc_usn", "mine"]}})
    (source_folder(project) / "losses.py").write_text(LOSS)
    assert "Ran 10 of 20" in project.run("usn", "sweep")

    (source_folder(project) / "losses.py").write_text(LOSS.replace("* self", "/ self"))
    reasons, stack = planned(project), "pole__state_dependent__a1__mine"
    assert reasons.keys() == {f"train__{stack}", f"evaluate__{stack}", *REPORTING}
    assert reasons[f"train__{stack}"] == "changed code: losses"


@pytest.mark.parametrize(
    ("module", "tasks"),
    [("environments.cartpole", ["endless"]), ("config.tasks", ["endless", "maze"])],
)
def test_usns_own_environments_and_settings_count_as_code(experts, tmp_path, module, tasks):
    package = copy_of_usn(tmp_path)
    with (package / f"{module.replace('.', '/')}.py").open("a") as file:
        file.write("\nEDIT = 1\n")
    reasons = planned(experts, *EXPERTS, env=os.environ | {"PYTHONPATH": str(package.parent)})
    assert reasons == {f"train_expert__{task}": f"changed code: usn.{module}" for task in tasks}


def test_another_matplotlib_redraws_the_figures_and_retrains_nothing(finished, tmp_path):
    for library in ("matplotlib", "rich"):
        (folder := tmp_path / f"{library}-99.0.dist-info").mkdir()
        (folder / "METADATA").write_text(f"Name: {library}\nVersion: 99.0\n")
    reasons = planned(finished, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert reasons.keys() == FIGURES | {"correlate_measures"}
    assert reasons["plot_returns"].startswith("changed code: matplotlib 3.")
    assert reasons["plot_returns"].endswith(" to 99.0")


@pytest.mark.parametrize(
    ("change", "cause"),
    [("study.rates=0.45", "cells"), ("study.methods=bc_gce", "a1__bc_gce")],
)
def test_only_missing_outputs_refuses_to_keep_a_stale_table(finished, tmp_path, change, cause):
    project = finished.copy(tmp_path / "project")
    flags = ["--only-missing-outputs", "--params", change]
    output = project.run("kedro", "run", *flags, succeeds=False)
    assert "Use `usn sweep`" in output and "Mean over seeds" not in output
    assert cause in output


def test_only_missing_outputs_resumes_a_run_and_names_changed_code(experts, tmp_path):
    project = experts.copy(tmp_path / "project", without=["01_experts/endless"])
    (source_folder(project) / "physics.py").write_text("GRAVITY = 1.6")
    output = project.run("kedro", "run", *EXPERTS, "--only-missing-outputs")
    assert "keeps were made with other code: physics." in output
    assert len(project.files("01_experts/**/policy.json")) == 2
