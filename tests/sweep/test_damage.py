"""A sweep makes damaged outputs again, and nothing else."""

import pandas as pd

from tests.damage import drop_the_last_line, truncate, zero_the_middle


def test_damaged_outputs_stop_a_partial_run_and_are_made_again_by_a_sweep(finished, tmp_path):
    project = finished.copy(tmp_path / "project")
    damaged = {
        "02_demonstrations/**/demonstrations.parquet": zero_the_middle,
        "03_labels/**/labels.parquet": truncate,
        "06_models/**/bc_usn/**/weights.safetensors": truncate,
        "08_reporting/**/results.csv": drop_the_last_line,
    }
    for pattern, damage in damaged.items():
        damage(*project.files(pattern))

    output = project.run("kedro", "run", "--from-inputs", "results", succeeds=False)
    assert f"{project.files('08_reporting/**/results.csv')[0]} is damaged" in output
    output = project.run("kedro", "run", "--only-missing-outputs", succeeds=False)
    assert "demonstrations.parquet is damaged" in output

    assert "Ran 4 of" in project.run("usn", "sweep")
    assert [len(project.files(pattern)) for pattern in damaged] == [2] * 4
    pd.testing.assert_frame_equal(project.table(), finished.table())


def test_damaged_notes_are_named_and_cost_only_their_own_node(finished, tmp_path):
    project = finished.copy(tmp_path / "project")
    (provenance,) = project.files("07_scores/**/references.parquet/*/provenance.json")
    (tracked,) = project.files("06_models/**/bc/**/mlflow.json")
    truncate(provenance)
    truncate(tracked)

    output = project.run("usn", "sweep")

    assert f"{provenance} is damaged" in output and f"{tracked} is damaged" in output
    assert "Ran 1 of" in output and len(project.mlflow_runs()) == len(finished.mlflow_runs())


def test_a_damaged_database_is_kept_and_a_new_one_gets_the_results(finished, tmp_path):
    project = finished.copy(tmp_path / "project")
    truncate(database := project.root / "data/mlflow.db")
    damaged = database.read_bytes()

    output = project.run("usn", "sweep")

    (kept,) = project.files("mlflow.db.damaged-*")
    assert kept.read_bytes() == damaged and kept.name in output and "Ran 0 of" in output
    assert sorted(project.mlflow_runs()["name"]) == sorted(finished.mlflow_runs()["name"])
    assert len(project.query_mlflow("SELECT * FROM metrics WHERE key = 'mean_return'")) == 8
