"""Runs that are bound to fail stop before any training."""

from dataclasses import replace
from pathlib import Path

import pytest
from kedro.framework.session import KedroSession
from kedro.framework.startup import bootstrap_project

import usn
from tests.project import Project
from tests.toy import small_method, toy_demonstrations
from usn.noise.kinds.state_dependent import NoiseSettings
from usn.pipelines.noise_injection.nodes import inject_noise
from usn.pipelines.usn_training.nodes import train
from usn.project.parameters import read_parameters

SWINGING = {"tasks": ["pendulum"], "noise": ["offset"]}


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"traning": {}}, {}, "unknown key 'traning'; did you mean 'training'"),
        ({}, {"runtime_params": {"devise": "cpu"}}, "did you mean 'device'"),
        ({}, {"runtime_params": {"training": {"update": 5}}}, "did you mean 'updates'"),
        ({}, {"env": "quik"}, "unknown study 'quik'; did you mean 'quick'"),
        ({"study": {"methods": ["bc_uns"]}}, {}, "unknown method 'bc_uns'; did you mean 'bc_usn'"),
        (
            {"study": {"rates": [0.1, 1.5]}},
            {},
            "study.rates.1: .* less than or equal to 1; got 1.5",
        ),
        ({"study": {"also": [{"rates": [0.3]}]}}, {}, "two grids both hold"),
        ({"methods": {"mine": {"repair": None}}}, {}, "Write `repair: {}`"),
        ({"study": {"seeds": [1, 1]}}, {}, "1 is listed 2 times"),
        ({"study": {"seeds": True}}, {}, "seeds is yes, no"),
        ({"study": {"noise": ["pairflop"]}}, {}, "did you mean 'pairflip'"),
        ({"study": {"noise": ["absent.Noise"]}}, {}, "cannot import absent.Noise"),
        ({"methods": {"bc": {"objective": {"kind": "absent.Loss"}}}}, {}, "cannot import absent"),
        ({"study": {"seeds": 10**9}}, {}, "a count of seeds"),
        ({"methods": {"bc": {"extends": "bc_usn"}}}, {}, "extend each other"),
        ({"methods": {"bc_usn": {"objective": {"threshold": "mce"}}}}, {}, "'mce' is neither"),
        ({"methods": {"uwac": {"training": {"dropout": 0}}}}, {}, "need training.dropout"),
        (
            {"study": {"methods": ["uwac"]}, "tasks": {"pole": {"training": {"dropout": 0}}}},
            {},
            "uwac, as tasks.pole changes it: .* need training.dropout",
        ),
        ({"tasks": {"pole": {"online": {"step": 5}}}}, {}, "did you mean 'steps'"),
        ({"tasks": {"pole": {"environment": {"id": "Pendulum-v1"}}}}, {}, "noise needs discrete"),
        ({"study": SWINGING}, {}, "tasks.pendulum: bc_usn needs discrete actions"),
        (
            {
                "study": SWINGING,
                "tasks": {"pendulum": {"expert": {"kind": "dqn", "target_return": 0}}},
            },
            {},
            "a dqn expert needs discrete actions",
        ),
        (
            {"study": SWINGING | {"methods": ["bc"]}, "correlation": {"detection_rates": [0.2]}},
            {},
            "detection_rates needs discrete actions",
        ),
        ({"study": {"noise": ["offset"]}}, {}, "offset noise needs continuous actions"),
        ({"study": {"methods": ["bc_huber"]}}, {}, "bc_huber needs continuous actions"),
        (
            {"tasks": {"pole": {"environment": {"id": "CartPol-v1"}}}},
            {},
            "cannot make the environment",
        ),
        (
            {"tasks": {"pole": {"expert": {"kind": "supplied", "path": "no.zip"}}}},
            {},
            "no.zip does not exist",
        ),
    ],
)
def test_bad_settings_are_refused_with_cause_and_cure(tmp_path, changes, options, message):
    project = Project.create(tmp_path / "project", changes)
    bootstrap_project(project.root)
    with (
        pytest.raises(usn.UsnError, match=message),
        KedroSession.create(project.root, **options) as session,
    ):
        session.run()
    assert not (project.root / "data").exists()


def test_a_missing_upstream_dataset_names_the_pipelines_that_make_it(tmp_path):
    project = Project.create(tmp_path / "project")
    output = project.run("kedro", "run", "--pipelines", "usn_training", succeeds=False)
    assert "--pipelines expert_training,demonstration_recording,noise_injection" in output


def test_labels_made_for_other_recordings_are_refused():
    recorded = toy_demonstrations()
    labels, _ = inject_noise(recorded, NoiseSettings(), kind="symmetric", cells=[(0.1, 0)])
    recorded_again = replace(recorded, observations=recorded.observations + 1)
    with pytest.raises(usn.UsnError, match="noise_injection pipeline again"):
        train(
            recorded_again,
            labels,
            small_method("bc"),
            "cpu",
            task="toy",
            method="bc",
            task_changes={},
        )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--pipelines", "evalution"], "evaluation"),
        (["--load-versions", "pole__expert:yesterday"], "has no version yesterday"),
    ],
)
def test_bad_flags_get_one_message(finished, flags, message):
    assert message in finished.run("kedro", "run", *flags, succeeds=False)


def test_a_study_may_change_the_kind_of_a_shipped_expert(tmp_path):
    changes = {"tasks": {"lunarlander": {"expert": {"kind": "supplied", "path": "~/ppo.zip"}}}}
    project = Project.create(tmp_path / "project", changes)
    expert = read_parameters(str(project.root / "conf"), None).tasks["lunarlander"].expert
    assert Path(expert.path) == Path.home() / "ppo.zip"
