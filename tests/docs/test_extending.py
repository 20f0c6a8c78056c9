"""docs/extending.md, followed in a new project."""

import re

import pytest

from scripts.render_docs import ROOT
from tests.project import Project

PAGE = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r'title="(.*?)"\n(.*?)```', PAGE, re.DOTALL))
SMALLER = (
    "study.seeds=2,study.experts=1,training.updates=50,evaluation.episodes=2,"
    "correlation.seeds=1,tasks.cartpole.recording.steps=600,tasks.cartpole.expert.max_steps=1024,"
    "tasks.cartpole.expert.choice_episodes=2,methods.bc_usn.learner.kind=learners.SmallLogits"
)


@pytest.mark.parametrize("name", FILES)
def test_each_addition_takes_under_twenty_lines(name):
    assert len(FILES[name].splitlines()) < 20


@pytest.mark.slow
@pytest.mark.timeout(400)
def test_its_study_compares_the_loss_and_an_edit_reruns_only_that_method(tmp_path):
    project = Project.create(tmp_path / "my_lab")
    for name, text in FILES.items():
        (project.root / name).parent.mkdir(exist_ok=True)
        (project.root / name).write_text(text)
    sweep = ["usn", "sweep", "--env", "mine", "--params", SMALLER]

    assert "difference_high" in project.run(*sweep)
    results, comparisons = project.table(), project.table("comparisons")
    assert set(results["noise"]) == {"blank_episodes"} and results["mean_return"].notna().all()
    assert (results.groupby("rate")["realised_rate"].mean() > 0).tolist() == [False, True]
    assert set(comparisons.query("baseline == 'bc_usn'")["method"]) == {"mine", "normalised"}

    loss = project.root / "src/losses.py"
    loss.write_text(loss.read_text().replace("4 *", "2 *"))
    trained = len(project.files("06_models/**/policy.json"))
    # On a worker, which must find the project's code by itself.
    project.run(*sweep, "--workers", "1")
    assert len(project.files("06_models/**/policy.json")) == trained + 1
    assert len(project.files("06_models/**/mine/policy.json/*/policy.json")) == 2
    # The project's settings name the network, so its commands may build it.
    policy = project.files("06_models/**/normalised/**/policy.json")[-1]
    project.run("usn", "evaluate", policy, "--member", "0", "--episodes", "1")
