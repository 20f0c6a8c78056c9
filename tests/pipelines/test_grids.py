"""Several experts, settings that vary, and tuning."""

import json

import pytest

from tests.project import Project
from usn import UsnError
from usn.project.folder import shipped_conf
from usn.project.parameters import read_parameters

RATES = {"training.learning_rate": [0.001, 0.01]}


def read(study, **sections):
    return read_parameters(str(shipped_conf()), None, {"study": study, **sections})


def test_seed_s_learns_from_expert_s_mod_their_number():
    parts = read({"seeds": 7, "experts": 3, "rates": [0.1]}).study.parts
    seeds = {part.name: [seed for _, seed in part.cells] for part in parts}
    assert seeds == {
        "lunarlander__state_dependent__a1": [0, 3, 6],
        "lunarlander_expert1__state_dependent__a1": [1, 4],
        "lunarlander_expert2__state_dependent__a1": [2, 5],
    }


def test_a_file_of_recordings_is_one_expert():
    parameters = read({"tasks": ["mine"]}, tasks={"mine": {"recordings_file": {"path": "a.csv"}}})
    assert parameters.study.experts > 1 and parameters.study.experts_of("mine") == [0]


def test_every_combination_is_a_method_task_or_noise_kind_of_its_own():
    vary = RATES | {"bc_gce.objective.q": [0.5], "recording.steps": [100], "noise.rows": [1, -2]}
    parameters = read({"methods": ["bc", "bc_gce"], "noise": ["lag"], "vary": vary})
    study = parameters.study
    assert study.methods == (
        *("bc_learning_rate_0p001", "bc_learning_rate_0p01"),
        *("bc_gce_learning_rate_0p001_q_0p5", "bc_gce_learning_rate_0p01_q_0p5"),
    )
    last = parameters.methods[study.methods[-1]]
    assert (last.training.learning_rate, last.objective.kind, last.objective.q) == (
        0.01,
        "gce",
        0.5,
    )
    assert study.noise == ("lag_rows_1", "lag_rows_m2")
    assert parameters.tasks[study.tasks[0]].recording.steps == 100


@pytest.mark.parametrize(("key", "is_shared"), [("recording.seed", True), ("expert.seed", False)])
def test_a_variant_shares_its_tasks_experts_unless_it_changes_them(key, is_shared):
    parameters = read({"vary": {key: [7]}})
    assert (parameters.expert_owner("lunarlander_seed_7") == "lunarlander") == is_shared


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"vary": {"trainig.updates": [1]}}, "unknown section 'trainig'"),
        ({"vary": {"training.update": [1]}}, "unknown key 'update'"),
        ({"vary": {"training.updates": [1, 1]}}, "1 is listed 2 times"),
        ({"vary": {"training.updates": list(range(1, 2000))}}, "1,999 variants"),
        ({"tasks": ["seaquest"], "vary": RATES}, "since tasks.seaquest sets it"),
        ({"tune": {"over": RATES, "seeds": [4, 5]}}, "seed 4 would both choose"),
        ({"tune": {"over": {"recording.steps": [5]}}}, "cannot be tuned"),
    ],
)
def test_a_grid_that_would_mislead_is_refused(study, message):
    with pytest.raises(UsnError, match=message):
        read(study)


def test_a_study_with_three_experts_a_grid_and_tuning(tmp_path):
    study = {
        "seeds": 3,
        "experts": 3,
        "rates": [0.3],
        "methods": ["bc"],
        "vary": {"recording.steps": [200]},
        "tune": {"over": {"training.learning_rate": [1e-9, 0.01]}, "seeds": [1002]},
    }
    expert = {"max_steps": 6144, "learning_rate": 0.01, "target_return": 90}
    changes = {"study": study, "tasks": {"pole": {"expert": expert}}, "training": {"updates": 100}}
    project = Project.create(tmp_path / "project", changes)
    project.run("kedro", "run")

    results, tuning = project.table(), project.table("tuning")
    assert results[["expert", "recording.steps"]].to_numpy().tolist() == [
        [n, 200] for n in range(3)
    ]
    assert results["commit"].notna().all() and results.filter(like="recall_").shape == (3, 2)
    for kind in ("01_experts/*/*/*/weights.safetensors", "02_demonstrations/*/*/*/*.parquet"):
        assert len({file.read_bytes() for file in project.files(kind)}) == 3
    assert tuning.loc[tuning["chosen"], "setting"].tolist() == ["training.learning_rate=0.01"]
    for file in project.files("06_models/*/*/*/a1/bc/policy.json/*/policy.json"):
        assert (
            json.loads(file.read_text())["provenance"]["method"]["training"]["learning_rate"]
            == 0.01
        )
    (page,) = project.files("08_reporting/*/report.html/*/report.html")
    assert all(
        text in page.read_text() for text in ("over 3 experts", "Loss and uncertainty", "torch 2")
    )
