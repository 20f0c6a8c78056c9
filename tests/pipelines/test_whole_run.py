"""What one plain `kedro run` leaves behind."""

import json

import numpy as np
import pandas as pd
import pytest
from kedro.framework.project import pipelines
from kedro.framework.session import KedroSession
from kedro.framework.startup import bootstrap_project

import usn
from usn.project.folder import shipped_conf


def open_context(project, **options):
    bootstrap_project(project.root)
    return KedroSession.create(project.root, **options).load_context()


def test_results_have_one_scored_row_for_each_policy(finished):
    results = finished.table()
    cells = results[["method", "rate", "seed"]].to_numpy().tolist()
    assert cells == [[m, r, s] for m in ("bc", "bc_usn") for r in (0, 0.3) for s in (0, 1)]
    assert set(results["task"]) == {"pole"} and set(results["noise"]) == {"state_dependent"}
    np.testing.assert_allclose(results["realised_rate"], results["rate"], atol=0.05)
    span = results["expert_return"] - results["random_return"]
    rebuilt = results["random_return"] + span * results["normalised_return"]
    np.testing.assert_allclose(rebuilt, results["mean_return"])
    clean = results[results["rate"] == 0]
    assert clean["agreement"].min() > 0.9 and clean["normalised_return"].mean() > 0.8


def test_the_run_ends_with_the_table_and_says_that_the_expert_fell_short(finished):
    assert "expert did not reach its target return of 101" in finished.output
    assert f"{finished.table('summary')['mean_return'][0]:.0f} [" in finished.output
    assert "data/08_reporting/default/report.html/" in finished.output
    assert "WARNING" not in finished.output and "Warning" not in finished.output
    report = finished.files("08_reporting/default/report.html/*/report.html")[-1].read_text()
    assert "The pole expert did not reach its target" in report


def test_a_clean_models_loss_rises_with_the_noise_rate(finished):
    correlations = finished.table("correlations").set_index(["measure", "against"])
    assert correlations.loc[("loss", "level"), "pearson"] > 0.9
    assert correlations.loc[("entropy", "level"), "moves"] == 0


def test_the_report_shows_how_errors_compound(finished):
    drift, results = finished.table("drift"), finished.table()
    whole = drift.drop_duplicates(["method", "rate", "seed"], keep="last")
    both = results.merge(whole, on=["method", "rate", "seed"])
    np.testing.assert_allclose(
        both["lost_return"], both["expert_return"] - both["mean_return"], atol=1e-9
    )
    assert len(both) == 8
    report = finished.files("08_reporting/default/report.html/*/report.html")[-1].read_text()
    assert "pole: means over the policies in each band of error" in report


def test_the_confusion_matrix_agrees_with_the_realised_rate(finished):
    confusion = pd.read_csv(finished.files("03_labels/**/confusion.csv")[-1])
    for _, cell in confusion.groupby(["rate", "seed"]):
        wrong = cell.loc[cell["true_action"] != cell["label"], "steps"].sum()
        assert wrong / 1000 == pytest.approx(cell["realised_rate"].iloc[0])


def test_mlflow_has_a_child_for_each_policy_with_curves_scores_and_versions(finished):
    runs = finished.mlflow_runs()
    assert set(runs["status"]) == {"FINISHED"}
    assert runs["parent"].fillna("none").value_counts().to_dict() == {"default": 8, "none": 1}

    def logged(table):
        run = "bc_usn pole state_dependent 0.3 seed 1"
        query = f"SELECT key, value FROM {table} JOIN runs USING (run_uuid) WHERE name = '{run}'"
        return finished.query_mlflow(query).set_index("key")["value"]

    metrics = logged("metrics")
    assert all(
        len(metrics[term]) == 6 for term in ("positive", "negative", "tau_u", "selected_share")
    )
    assert metrics["mean_return"] == pytest.approx(finished.table()["mean_return"].iloc[-1])
    assert logged("params")["objective.threshold"] == "max_ce"
    expert = finished.files("01_experts/pole/*/*/policy.json")[-1]
    assert logged("tags")["version.expert"] == expert.parent.name


def test_every_output_is_versioned_and_has_a_layer_and_a_preview(finished):
    catalog = open_context(finished).catalog
    outputs = pipelines["__default__"].all_outputs()
    assert len(outputs) > 15
    for name in outputs:
        dataset = catalog.get(name)
        assert dataset.current_version() and dataset.metadata["kedro-viz"]["layer"], name
        assert len(json.dumps(dataset.preview())) > 50, name


def test_a_policy_from_the_catalog_opens_by_its_path(finished):
    path = finished.files("06_models/**/bc_usn/*/*/policy.json")[-1]
    assert usn.load_policy(path, member=3).probabilities(np.zeros((5, 4))).shape == (5, 2)
    with pytest.raises(usn.UsnError, match="4 policies here"):
        usn.load_policy(path)


@pytest.mark.parametrize(
    "study", sorted(p.parent.name for p in shipped_conf().glob("*/parameters.yml"))
)
def test_each_shipped_study_expands_into_its_own_graph(finished, study):
    parameters = open_context(finished, env=study).params["study"]
    stacks = sum(len(part.methods) for part in [*parameters.parts, *parameters.tuning_parts])
    assert (
        len(pipelines["usn_training"].only_nodes_with_namespaces(["usn_training"]).nodes)
        >= stacks
        > 0
    )
    assert (
        sum(name.endswith("__policies") for name in pipelines["__default__"].all_outputs())
        == stacks
    )
