"""A stopped or damaged sweep ends with the table of an undisturbed one."""

import signal

import pandas as pd
import psutil
import pytest
from distributed import Client

from tests.project import Project

pytestmark = pytest.mark.timeout(180)

POLICIES = ["06_models", "07_scores", "08_reporting"]
TRAINING_CHECKPOINT = "06_models/**/.checkpoint-*[0-9a-f]"

# `usn sweep`, killed outright at the moment when a finished file would get its name.
KILLED_BEFORE_RENAME = """
import os, signal, sys
from usn.cli import main
rename, fatal_name = os.replace, sys.argv[1]
def replace(source, target):
    if fatal_name in str(target):
        os.truncate(source, os.path.getsize(source) // 2)
        os.kill(os.getpid(), signal.SIGKILL)
    rename(source, target)
os.replace = replace
main(["sweep"])
"""


def assert_undisturbed(project, finished):
    pd.testing.assert_frame_equal(project.table(), finished.table())
    runs = project.mlflow_runs()
    assert set(runs["status"]) == {"FINISHED"}
    assert sorted(runs["name"][runs["parent"] == "default"]) == sorted(
        finished.mlflow_runs().dropna()["name"]
    )
    assert not project.files("**/.checkpoint-*[0-9a-f]")


def test_kills_in_the_expert_in_training_and_in_a_save_cost_nothing(finished, tmp_path):
    project = Project.create(tmp_path / "project")
    for checkpoint in ("01_experts/**/.checkpoint-*[0-9a-f]", TRAINING_CHECKPOINT):
        with project.started("usn", "sweep") as sweep:
            project.wait_for(checkpoint, sweep)
            sweep.send_signal(signal.SIGKILL)
        assert project.files(checkpoint)

    project.run("python", "-c", KILLED_BEFORE_RENAME, "/curves.parquet", succeeds=False)
    assert project.files("06_models/**/*.partial") and not project.files(
        "06_models/**/curves.parquet"
    )

    project.run("usn", "sweep")
    assert_undisturbed(project, finished)
    assert len(project.mlflow_runs()) == 9
    assert len(project.files("01_experts/**/policy.json")) == 1


def test_ctrl_c_leaves_no_run_open(finished, tmp_path):
    project = finished.copy(tmp_path / "project", without=POLICIES)
    with project.started(
        "usn", "sweep", "--params", "training.updates=100000", "--pipelines", "usn_training"
    ) as sweep:
        project.wait_for(TRAINING_CHECKPOINT, sweep)
        sweep.send_signal(signal.SIGINT)
        assert sweep.wait() != 0
    statuses = project.mlflow_runs().set_index("name")["status"]
    assert statuses["default"] == "KILLED" and "RUNNING" not in set(statuses)


@pytest.mark.slow
def test_a_local_cluster_outlives_a_killed_worker(finished, tmp_path):
    project = finished.copy(tmp_path / "project", without=POLICIES)
    with project.started("usn", "sweep", "--workers", "1") as sweep:
        project.wait_for(TRAINING_CHECKPOINT, sweep)
        children = psutil.Process(sweep.pid).children(recursive=True)
        (worker,) = (child for child in children if "spawn_main" in " ".join(child.cmdline()))
        worker.kill()
        assert sweep.wait() == 0 and "INFO" not in sweep.output, sweep.output
    assert_undisturbed(project, finished)


def test_a_real_scheduler_with_two_workers_and_an_fsspec_url(finished, tmp_path):
    project = finished.copy(tmp_path / "project", without=POLICIES)
    project.configure({"storage": {"root": (project.root / "data").as_uri()}})
    loopback, contact = ["--host", "127.0.0.1", "--no-dashboard"], tmp_path / "scheduler.json"
    quiet = [*loopback, "--dashboard-address", "127.0.0.1:0", "--scheduler-file", contact]
    worker = ["dask", "worker", "--nthreads", "1", "--no-nanny", *quiet]
    with (
        project.started("dask", "scheduler", "--port", "0", *quiet),
        project.started(*worker),
        project.started(*worker),
        Client(scheduler_file=contact, set_as_default=False) as client,
    ):
        client.wait_for_workers(2)
        project.run("usn", "sweep", "--scheduler", client.scheduler.address)
        nodes_run = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert len(nodes_run) == 2 and all(nodes_run.values())
    assert_undisturbed(project, finished)


def test_a_full_disk_leaves_the_earlier_versions_whole(finished, tmp_path):
    project = finished.copy(tmp_path / "project")
    before = {path: path.read_bytes() for path in project.files("0*/**/*")}

    # The first checkpoint of these networks outgrows the space that is left, halfway through.
    project.configure({"methods": {"bc_usn": {"training": {"hidden": [400, 400], "updates": 1}}}})
    output = project.run("usn", "sweep", succeeds=False, largest_file=4_000_000)

    assert "train__pole__state_dependent__a1__bc_usn: " in output and "File too large" in output
    assert {path: path.read_bytes() for path in before} == before
    assert not project.files("**/*.partial")
    project.configure({})
    assert "0 of 18 nodes would run" in project.run("usn", "sweep", "--dry-run")


def test_a_failed_node_is_named_and_the_others_finish(finished, tmp_path):
    project = finished.copy(tmp_path / "project", without=POLICIES)
    blocked = project.root / "data/06_models/default/pole/state_dependent/a1/bc"
    blocked.parent.mkdir(parents=True)
    blocked.write_text("a file where a folder belongs")

    output = project.run("usn", "sweep", succeeds=False)

    assert "1 node(s) failed" in output and "train__pole__state_dependent__a1__bc: " in output
    assert project.files("07_scores/**/bc_usn/**/scores.parquet") and not project.files(
        "**/results.csv/*/*"
    )
    assert project.mlflow_runs().set_index("name")["status"]["default"] == "FAILED"


def test_diverged_policies_stay_in_the_table(finished, tmp_path):
    project = finished.copy(tmp_path / "project")
    output = project.run("usn", "sweep", "--params", "methods.bc_usn.training.learning_rate=1e30")
    results, undisturbed = project.table(), finished.table()
    assert results["status"].tolist() == ["ok"] * 4 + ["diverged"] * 4
    assert results["mean_return"][:4].equals(undisturbed["mean_return"][:4])
    assert "(2 diverged)" in output


def test_two_sweeps_in_one_folder_share_the_work(finished, tmp_path):
    project = finished.copy(tmp_path / "project", without=POLICIES)
    with project.started("usn", "sweep") as first, project.started("usn", "sweep") as second:
        for sweep in (first, second):
            assert sweep.wait() == 0, sweep.output
    assert len(project.files("06_models/**/policy.json")) == 2
    assert_undisturbed(project, finished)
