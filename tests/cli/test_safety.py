"""A command replaces only its own output, and runs no code on a file's word."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.project import Project
from tests.toy import toy_demonstrations
from usn.cli import main
from usn.demonstrations import write_demonstrations

TRAIN = "train toy.parquet --method bc --updates 2 --out"


def run(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


@pytest.fixture(autouse=True)
def trained(throwaway_folder, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    data = toy_demonstrations(20)
    pole = replace(data, n_actions=2, actions=data.actions % 2)
    write_demonstrations(
        replace(pole, environment={"id": "CartPole-v1", "kwargs": {}}), "toy.parquet"
    )
    assert run(f"{TRAIN} p").exit_code == 0


@pytest.mark.parametrize(
    ("line", "theirs"),
    [
        ("export p model.onnx", "model.onnx"),
        ("audit toy.parquet --out .", "report.html"),
        ("audit toy.parquet --out .", "audit.parquet"),
        ("audit toy.parquet --out .", "relabelled.parquet"),
        ("audit toy.parquet --out .", "episodes.csv"),
        (f"{TRAIN} .", "weights.safetensors"),
        (f"{TRAIN} .", "policy.json"),
        ("evaluate p --episodes 1 --video holiday.mp4", "holiday.mp4"),
    ],
)
def test_a_strangers_file_is_replaced_only_when_forced_and_its_own_output_freely(line, theirs):
    Path(theirs).write_text('{"mine": "a week of work"}')
    refused = run(line)
    assert refused.exit_code == 1 and theirs in refused.stderr and "--force" in refused.stderr
    assert Path(theirs).read_text() == '{"mine": "a week of work"}'
    assert run(f"{line} --force").exit_code == 0
    assert b"a week of work" not in Path(theirs).read_bytes()
    assert run(line).exit_code == 0


@pytest.mark.parametrize("name", ["weights.safetensors", "policy.json"])
def test_an_export_never_replaces_its_policy(name):
    before = Path("p", name).read_bytes()
    for flag in ("", "--force"):
        refused = run(f"export p p/../p/{name} {flag}")
        assert Path("p", name).read_bytes() == before
        assert "is an input" in refused.stderr


@pytest.mark.parametrize(
    "edited",
    [
        "episode,step,action,note\n0,1,1,\n",
        "episode,step,action,note\n0,1,,ask Kim\n",
        "episode;step;action\n0;1;1\n",
    ],
)
def test_a_checklist_that_was_edited_in_any_way_is_kept(edited):
    Path("out").mkdir()
    Path("out/to_check.csv").write_text(edited)
    assert "Kept your to_check.csv" in run("audit toy.parquet --out out").stdout
    assert Path("out/to_check.csv").read_text() == edited


def name_environment(policy, env_id):
    path = Path(policy, "policy.json")
    environment = {"id": env_id, "kwargs": {}}
    path.write_text(json.dumps(json.loads(path.read_text()) | {"environment": environment}))


@pytest.mark.parametrize("env_id", ["side_effect:CartPole-v1", "side_effect.make"])
def test_a_file_cannot_choose_a_module_but_a_flag_can(env_id, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("side_effect.py").write_text(
        "import gymnasium\nopen('imported', 'w').close()\n"
        "def make(): return gymnasium.make('CartPole-v1')"
    )
    name_environment("p", env_id)
    write_demonstrations(
        replace(toy_demonstrations(20), environment={"id": env_id, "kwargs": {}}), "other.parquet"
    )
    for line in ("evaluate p", "train other.parquet --method gail --out q"):
        assert "may not choose code" in run(line).stderr
    assert not Path("imported").exists()
    assert run(f"evaluate p --episodes 1 --env {env_id}").exit_code == 0
    assert Path("imported").exists()
    del sys.modules["side_effect"]


def test_the_projects_own_environment_is_found(tmp_path, monkeypatch):
    task = {
        "environment": {"id": "own_task:OwnPole-v0"},
        "expert": {"kind": "dqn", "target_return": 1},
    }
    project = Project.create(tmp_path / "project", {"tasks": {"own": task}})
    (project.root / "src/own_task.py").write_text(
        "import gymnasium\n"
        "gymnasium.register('OwnPole-v0', 'gymnasium.envs.classic_control:CartPoleEnv')"
    )
    name_environment(shutil.copytree("p", project.root / "p"), "own_task:OwnPole-v0")
    monkeypatch.chdir(project.root)
    assert "Mean return on own_task:OwnPole-v0" in run("evaluate p --episodes 1").stdout


def test_an_audit_past_its_limits_is_refused_at_once():
    write_demonstrations(replace(toy_demonstrations(2000), n_actions=10_000), "wide.parquet")
    assert "an audit takes at most 1,000" in run("audit wide.parquet --out out").stderr
