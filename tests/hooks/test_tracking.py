"""MLflow's runs and artifacts, when a project is copied, shares a store, or is refused."""

import re
import shutil
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from mlflow import MlflowClient
from mlflow.store.entities import PagedList

from tests.damage import truncate
from tests.project import Project
from usn import UsnError
from usn.hooks.mlflow_runs import StudyRun
from usn.hooks.mlflow_store import page_of_study
from usn.project.parameters import read_parameters

RELEASE = Path(__file__).parents[1] / "released/6c9d0c8.tar.xz"


def open_run(root, finished, uri=None):
    root.mkdir(exist_ok=True)
    changes = {"storage": {"tracking_uri": uri}}
    return StudyRun("default", read_parameters(str(finished.root / "conf"), None, changes), root)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def artifact_folders(project):
    query = "SELECT artifact_uri FROM runs"
    return {uri.rsplit("/", 2)[0] for uri in project.query_mlflow(query)["artifact_uri"]}


def children(client):
    """Each policy's run, with its parent's id and name."""
    runs = client.search_runs([found.experiment_id for found in client.search_experiments()])
    names = {run.info.run_id: run.info.run_name for run in runs}
    parents = {run.info.run_id: run.data.tags.get("mlflow.parentRunId") for run in runs}
    return {child: (parent, names[parent]) for child, parent in parents.items() if parent}


@pytest.fixture
def shared(finished, tmp_path):
    """A store outside any project, which holds runs with no owner, as usn 0.1.0 logged them."""
    return f"sqlite:///{shutil.copy(finished.root / 'data/mlflow.db', tmp_path / 'shared.db')}"


def test_a_copy_writes_its_artifacts_into_its_own_folder(finished, tmp_path):
    first = finished.copy(tmp_path / "first")
    open_run(first.root, finished)
    second, before = first.copy(tmp_path / "second"), contents(first.root)

    open_run(second.root, finished).attach("report", "report.html", b"the copy's", "1")

    assert contents(first.root) == before
    assert second.files("mlflow/**/report.html")[0].read_bytes() == b"the copy's"
    assert artifact_folders(second) == {(second.root / "data/mlflow/default").as_uri()}


def test_a_moved_project_of_the_release_keeps_its_runs_and_artifacts(finished, tmp_path):
    project = Project(tmp_path / "moved")
    with tarfile.open(RELEASE) as archive:
        archive.extractall(project.root, filter="data")
    runs = len(project.mlflow_runs())

    run = open_run(project.root, finished)

    assert artifact_folders(project) == {(project.root / "data/mlflow/default").as_uri()}
    assert len(project.mlflow_runs()) == runs
    client = MlflowClient(f"sqlite:///{project.root}/data/mlflow.db")
    assert "results.csv" in {file.path for file in client.list_artifacts(run.id)}


def test_a_project_may_have_any_folder_name(finished, tmp_path):
    project = finished.copy(tmp_path / "a [1] 50%41 why? #2")
    (project.root / "data/mlflow.db").unlink()
    shutil.rmtree(project.root / "data/mlflow")
    assert "Ran 0 of" in project.run("usn", "sweep")
    assert len(project.mlflow_runs()) == 9 and project.files("mlflow/**/report.html")
    assert list(tmp_path.iterdir()) == [project.root]


def test_a_project_and_its_copy_on_one_store_leave_all_other_runs_alone(finished, tmp_path, shared):
    client, flags = MlflowClient(shared), ["--params", f"storage.tracking_uri={shared}"]
    first, unowned = finished.copy(tmp_path / "first"), children(client)
    first.run("usn", "sweep", *flags)
    before, files = children(client), contents(first.root)
    assert before.items() > unowned.items() and len(before) == 16

    second = first.copy(tmp_path / "second")
    second.configure({"study": {"methods": ["bc"]}})
    second.run("usn", "sweep", *flags)
    after = children(client)
    assert after.items() > before.items() and len(after) == 20
    assert len(set(after.values())) == 3 and {name for _, name in after.values()} == {"default"}
    assert contents(first.root) == files


def test_projects_in_one_experiment_find_their_own_parents_and_close_no_other_runs(
    finished, tmp_path, shared
):
    client = MlflowClient(shared)
    client.rename_experiment(client.get_experiment_by_name("usn default").experiment_id, "old")
    client.create_experiment("usn default", str(tmp_path / "on_the_server"))
    first, second = (open_run(tmp_path / name, finished, shared) for name in ("first", "second"))
    parent = client.get_run(first.id)
    tags = {key: value for key, value in parent.data.tags.items() if key.startswith("usn.")}
    tags |= {"role": "policy", "mlflow.parentRunId": first.id}
    child = client.create_run(parent.info.experiment_id, tags=tags).info.run_id

    second.keep_only(set())
    second.close("FINISHED")

    assert children(client)[child][0] == first.id
    assert {client.get_run(run).info.status for run in (first.id, child)} == {"RUNNING"}
    assert open_run(tmp_path / "first", finished, shared).id == first.id != second.id


def test_a_damaged_database_that_others_may_use_is_named_and_left(finished, tmp_path, shared):
    truncate(database := tmp_path / "shared.db")
    damaged = database.read_bytes()
    with pytest.raises(UsnError, match=r"shared\.db is damaged"):
        open_run(tmp_path / "project", finished, shared)
    assert database.read_bytes() == damaged


class RefusesReports(BaseHTTPRequestHandler):
    def do_PUT(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        name = self.path.rpartition("/")[2]
        self.server.offered.append(name)
        self.send_response(413 if name in ("report.html", "parameters.yml") else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


def test_a_refused_upload_is_named_and_fails_neither_the_study_nor_other_uploads(
    finished, tmp_path, shared
):
    project, client = finished.copy(tmp_path / "project"), MlflowClient(shared)
    client.rename_experiment(client.get_experiment_by_name("usn default").experiment_id, "old")
    with HTTPServer(("127.0.0.1", 0), RefusesReports) as server:
        server.offered = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        artifacts = f"http://127.0.0.1:{server.server_port}/api/2.0/mlflow-artifacts/artifacts"
        experiment = client.create_experiment("usn default", artifacts)
        output = project.run("usn", "sweep", "--params", f"storage.tracking_uri={shared}")
        server.shutdown()

    assert "did not take parameters.yml, report.html" in output and "413" in output
    (parent,) = client.search_runs([experiment], "tags.role = 'study'")
    assert parent.info.status == "FINISHED" and {"results.csv", "returns.png"} < {*server.offered}
    assert "version.results" in parent.data.tags and "version.report" not in parent.data.tags


def test_searches_reach_past_a_servers_page(finished, tmp_path, monkeypatch):
    def three_at_most(self, *arguments, max_results, **options):
        return search(self, *arguments, max_results=3, **options)

    project, search = finished.copy(tmp_path / "project"), MlflowClient.search_runs
    monkeypatch.setattr(MlflowClient, "search_runs", three_at_most)
    open_run(project.root, finished).keep_only(set())
    assert project.mlflow_runs()["parent"].dropna().tolist() == ["default (superseded)"] * 8


def test_databricks_gets_an_absolute_experiment_name(finished, tmp_path, monkeypatch):
    client = MagicMock(spec=MlflowClient)
    client.get_experiment_by_name.return_value = None
    client.search_runs.return_value = PagedList([], None)
    client.get_run.return_value.info = SimpleNamespace(artifact_uri="dbfs:/artifacts")
    monkeypatch.setattr(MlflowClient, "__init__", lambda *_: None)
    monkeypatch.setattr(MlflowClient, "__getattribute__", lambda _, name: getattr(client, name))

    open_run(tmp_path, finished, "databricks://lab")

    assert client.create_experiment.call_args.args[:2] == ("/Shared/usn default", None)


# `kedro run --async`, with each stack's policies saved well after its curves.
SLOW_POLICIES = """
import time
from kedro.framework.cli import main
from usn.datasets import PoliciesDataset
encode = PoliciesDataset.encode
PoliciesDataset.encode = lambda *arguments: time.sleep(0.5) or encode(*arguments)
main()
"""


def test_an_async_run_logs_every_policy(finished, tmp_path):
    project = finished.copy(tmp_path / "project")
    flags = ["--async", "--pipelines", "usn_training,evaluation"]
    project.run("python", "-c", SLOW_POLICIES, "run", *flags)
    runs = project.mlflow_runs()
    assert runs["parent"].value_counts().to_dict() == {"default": 8, "default (superseded)": 8}
    assert set(runs["status"]) == {"FINISHED"}


def test_mlflow_opens_on_the_studys_table(finished):
    uri = f"sqlite:///{finished.root}/data/mlflow.db"
    run, name = re.search(r"/runs/(\w+)/artifacts/(.+)\?", page_of_study(uri, "default")).groups()
    table = finished.files(f"mlflow/default/{run}/artifacts/{name}")[0].read_text()
    assert "| method | 0 | 0.3 |" in table and "| bc_usn | " in table
    assert "--env takes: default" in finished.run("usn", "mlflow", "--env", "bc", succeeds=False)
