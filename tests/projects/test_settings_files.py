"""Which files of a conf folder are read, and what is said of the others."""

import shutil
from pathlib import Path

import pytest

import usn
from tests.project import Project
from usn import notebook

SEEDS = "study: {seeds: 7}"


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes files into the conf folder of a new project, whose path looks like a pattern."""
    project = Project.create(tmp_path / "runs [2026]/project")
    (project.root / "conf/local/parameters.yml").unlink()
    monkeypatch.chdir(project.root)

    def write(files):
        for name, text in files.items():
            Path("conf", name).parent.mkdir(parents=True, exist_ok=True)
            Path("conf", name).write_text(text)

    return write


@pytest.mark.parametrize(
    "name", ["parameters.yml", "parameters_more.yaml", "parameters/a.yml", "a/parameters.yml"]
)
def test_kedros_patterns_are_read_under_a_path_with_brackets(write, name):
    write({f"mine/{name}": SEEDS, "mine/README.md": SEEDS, "local/parameters.yml.bak": SEEDS})
    catalog = notebook.open_catalog("mine")
    assert len(catalog["params:study.seeds"].load()) == 7 and "results" in catalog
    assert len(notebook.open_catalog()["params:study.seeds"].load()) == 30


@pytest.mark.parametrize(
    ("study", "files", "message"),
    [
        ("mine", {"mine/params.yml": SEEDS}, "conf/mine/params.yml is not read"),
        ("mine", {"mine/Parameters.yml": SEEDS}, "Parameters.yml is not read"),
        ("mine", {"mine/parameters.yml.txt": SEEDS}, "parameters.yml.txt is not read"),
        ("mine", {"mine/study.yml": SEEDS, "mine/catalog.yml": ""}, "study.yml is not read"),
        (None, {"local/params.yml": SEEDS}, "conf/local/params.yml is not read"),
        ("mine", {"mine/.gitkeep": ""}, "conf/mine sets nothing"),
        ("mine", {"mine/parameters.yml": "# Later."}, "conf/mine sets nothing"),
    ],
)
def test_a_folder_that_would_run_the_default_study_is_refused(
    tmp_path, monkeypatch, study, files, message
):
    monkeypatch.chdir(Project.create(tmp_path / "project").root)
    Path("conf/local/parameters.yml").unlink()
    Path("conf/mine").mkdir()
    for name, text in files.items():
        Path("conf", name).write_text(text)
    with pytest.raises(usn.UsnError, match=message):
        notebook.open_catalog(study)


def test_an_unread_file_beside_a_studys_parameters_is_named(write, capsys):
    write({"quick/methods.yml": "methods: {}", "quick/mlflow.yml": "server: {}"})
    notebook.open_catalog("quick")
    said = capsys.readouterr().err
    assert "conf/quick/methods.yml is not read" in said and "mlflow" not in said


def test_a_pipelines_own_keys_are_merged_as_usns_are(write):
    write(
        {
            "base/parameters_ranks.yml": "ranks: {top: 1, by: a}",
            "mine/parameters.yml": "ranks: {top: 2}",
        }
    )
    catalog = notebook.open_catalog("mine", ranks={"by": "b"})
    assert catalog["params:ranks"].load() == {"top": 2, "by": "b"}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("base/parameters_more.yml", "traning: {updates: 1}", "did you mean 'training'"),
        ("base/parameters_more.yml", "training: {update: 1}", "did you mean 'updates'"),
        ("local/parameters.yml", "rank: {top: 2}", "did you mean 'ranks'"),
        ("local/parameters.yml", "seeds: 2", "unknown key 'seeds'.*parameters_PIPELINE.yml"),
    ],
)
def test_misspelt_keys_are_refused_beside_a_pipelines_own(write, name, text, message):
    write({"base/parameters_ranks.yml": "ranks: {top: 1}", name: text})
    with pytest.raises(usn.UsnError, match=message):
        notebook.open_catalog()


def test_the_archive_of_a_packaged_project_is_read_and_checked(write):
    from usn.project.parameters import read_all_parameters

    write({"base/parameters_ranks.yml": "top: 1", "mine/params.yml": SEEDS})
    archive = shutil.make_archive(str(Path.cwd().parents[1] / "conf"), "gztar", base_dir="conf")
    parameters, own = read_all_parameters(archive, "quick")
    assert len(parameters.study.seeds) == 3 and own == {"top": 1}
    with pytest.raises(usn.UsnError, match=r"params\.yml is not read"):
        read_all_parameters(archive, "mine")
