"""A project from `usn init` is a Kedro project like any other."""

import json
import re
import tomllib
from pathlib import Path

import pytest
from kedro.framework.project import pipelines, settings
from kedro.framework.session import KedroSession
from kedro.framework.startup import bootstrap_project
from kedro.pipeline import Node, Pipeline

import usn
from scripts.render_docs import ROOT
from tests.project import Project
from usn import notebook
from usn.pipeline_registry import MAIN_STAGES, with_study_pipelines

PAGE = (ROOT / "docs/projects.md").read_text(encoding="utf-8")
# One node hands the other a value in memory, and that one saves to an ordinary dataset.
REMARKS = """
from kedro.pipeline import Node, Pipeline
from usn.pipeline_registry import study_datasets

def create_pipeline():
    return Pipeline([
        Node(lambda *curves: len(curves), study_datasets("curves"), "stacks", name="count"),
        Node(lambda best, n: f"{len(best)} of {n}", ["best", "stacks"], "remark", name="note"),
    ])
"""


def test_the_pipeline_and_hook_in_the_docs_run_and_are_swept_by_their_own_code(finished, tmp_path):
    project = finished.copy(tmp_path / "project")
    project.run("kedro", "pipeline", "create", "ranks")
    assert "Nothing to run" in project.run("kedro", "run", "--pipelines", "ranks")

    files = dict(re.findall(r'title="(.*?)"\n(.*?)```', PAGE, re.DOTALL)) | {
        "src/my_lab/pipeline.py": REMARKS,
        "conf/base/catalog_remark.yml": "remark: {type: text.TextDataset, filepath: remark.txt}",
    }
    for name, text in files.items():
        (project.root / name.replace("my_lab", "finished")).write_text(text)
    # As the package is run once it is installed.
    start = "import sys; sys.path.append('src'); from finished.__main__ import main; main()"
    output = project.run("python", "-c", start, "--pipelines", "ranks")
    assert "Finished rank" in output and "best: data/08_reporting/default/best.csv" in output

    output = project.run("usn", "sweep")
    assert "Ran 2 of 21" in output and "Finished note" in output and "Finished rank" not in output
    assert "remark: remark.txt" in output and (project.root / "remark.txt").read_text() == "3 of 2"

    nodes = project.root / "src/finished/pipelines/ranks/nodes.py"
    nodes.write_text(nodes.read_text().replace('"top"]', '"top"] - 1'))
    output = project.run("usn", "sweep", "--workers", "1")
    assert "Ran 3 of 21" in output and "will not call Announcer.after_node_run" in output
    assert len(project.table("best")) == 2 and (project.root / "remark.txt").read_text() == "2 of 2"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("result", "unknown dataset 'result'; did you mean 'results'"),
        ("pole__state_dependent__a1__bc_uns__policies", "did you mean .*bc_usn__policies"),
        ("params:ranks", "params:ranks, which is not set"),
        ("compounding", "`--pipelines compounding_error`.$"),
    ],
)
def test_an_own_node_that_cannot_get_its_input_is_refused(tmp_path, monkeypatch, source, message):
    bootstrap_project(root := Project.create(tmp_path / "project").root)
    own = {"mine": Pipeline([Node(len, source, "size")])}
    registry = f"{pipelines._pipelines_module}.register_pipelines"
    monkeypatch.setattr(registry, lambda: with_study_pipelines(own))
    with pytest.raises(usn.UsnError, match=message), KedroSession.create(root) as session:
        session.run(pipeline_names=["mine"])


def test_a_project_may_not_drop_usns_checks_or_take_its_pipelines_names(tmp_path, monkeypatch):
    monkeypatch.chdir(Project.create(tmp_path / "project").root)
    notebook.open_catalog()
    with pytest.raises(usn.UsnError, match="pipeline called evaluation"):
        with_study_pipelines({"evaluation": Pipeline([])})
    monkeypatch.setattr(settings, "HOOKS", ())
    with pytest.raises(usn.UsnError, match="leaves out usn's"):
        KedroSession.create().load_context()


@pytest.mark.parametrize(
    ("folder", "package"),
    [
        ("My Études (2)", "my_etudes_2"),
        ("2026", "study_2026"),
        ("usn", "usn_project"),
        ("json", "json_project"),
        ("class", "class_project"),
    ],
)
def test_the_package_is_named_after_the_folder_and_hides_nothing(folder, package):
    Project.create(Path(folder))
    pyproject = tomllib.loads(Path(folder, "pyproject.toml").read_text())
    assert pyproject["tool"]["kedro"]["package_name"] == package
    assert Path(folder, "src", package, "settings.py").is_file()


def test_viz_shows_names_that_fit_and_its_commands_run(finished, tmp_path):
    project = finished.copy(tmp_path / "project")
    assert "Warning: " not in project.run("kedro", "viz", "build").replace(
        "DeprecationWarning: ", ""
    )
    opening = json.loads((project.root / "build/api/main").read_text())["nodes"]
    assert {node["name"] for node in opening if node["type"] == "task"} == set(MAIN_STAGES)
    assert "policies-x2" in {node["name"] for node in opening}
    flags = ["--from-nodes", "usn_training", "--to-outputs", "policies-x2", "--dry-run", "--force"]
    assert project.run("usn", "sweep", *flags).count("usn_training.train__pole") == 2

    shown = json.loads((project.root / "build/api/pipelines/whole_study").read_text())["nodes"]
    datasets = {node["name"]: node for node in shown if node["type"] == "data"}
    assert max(map(len, datasets)) <= 26 and datasets["bc_usn-policies"]["layer"] == "models"
    assert set(datasets["bc_usn-scores"]["tags"]) == {"pole", "state_dependent", "bc_usn"}
    panel = project.root / "build/api/nodes" / datasets["bc_usn-scores"]["id"]
    assert "pole/state_dependent/a1/bc_usn" in json.loads(panel.read_text())["filepath"]

    flag = json.loads(panel.read_text())["run_command"].split()[-1]
    flags = [flag, "--from-nodes", "usn_training.train-bc_usn", "--dry-run", "--force"]
    assert project.run("usn", "sweep", *flags).splitlines()[:-1] == [
        "usn_training.train__pole__state_dependent__a1__bc_usn: forced",
        "evaluation.evaluate__pole__state_dependent__a1__bc_usn: forced",
    ]


def test_a_methods_tag_picks_its_repair_too(tmp_path, monkeypatch):
    changes = {"study": {"methods": ["bc", "bc_relabel"], "noise": ["symmetric", "delay"]}}
    monkeypatch.chdir(Project.create(tmp_path / "project", changes).root)
    notebook.open_catalog()
    chosen = (
        pipelines["__default__"].only_nodes_with_tags("bc_relabel").only_nodes_with_tags("delay")
    )
    assert [node.func.__name__ for node in chosen.nodes] == ["repair", "train", "evaluate"]
