"""Only what changed runs."""

import os
import shutil
from pathlib import Path

import usn
from usn.project.folder import shipped_conf

FIGURES = {"plot_returns", "plot_drift", "export_for_paper", "write_report"}
REPORTING = {"collect_results", "collect_drift", "summarise_results", "aggregate_results"} | FIGURES


def copy_of_usn(folder):
    """As a wheel installs it, for a test to edit."""
    package = shutil.copytree(Path(usn.__file__).parent, folder / "edited/usn")
    shutil.copytree(shipped_conf(), package / "conf", dirs_exist_ok=True)
    return package


def planned(project, *flags, **options):
    lines = project.run("usn", "sweep", "--dry-run", *flags, **options).splitlines()[:-1]
    return dict(line.partition(".")[2].split(": ", 1) for line in lines)


def test_a_sweep_after_a_run_makes_nothing_and_a_new_method_costs_only_itself(finished, tmp_path):
    project = finished.copy(tmp_path / "project")
    assert "Ran 0 of 18 nodes" in project.run("usn", "sweep")
    assert len(project.mlflow_runs()) == 9

    project.configure({"study": {"methods": ["bc", "bc_gce", "bc_usn"]}})
    new_stack = {f"{verb}__pole__state_dependent__a1__bc_gce" for verb in ("train", "evaluate")}
    assert planned(project).keys() == new_stack | REPORTING
    assert "Ran 10 of 20 nodes" in project.run("usn", "sweep")
    assert len(project.files("06_models/**/policy.json")) == 3
    assert len(project.table()) == 12 and len(project.mlflow_runs()) == 13
    assert "bc_gce" in project.files("08_reporting/**/report.html")[-1].read_text()


def test_a_changed_parameter_is_named_and_supersedes_its_mlflow_runs(finished, tmp_path):
    project, change = finished.copy(tmp_path / "project"), "methods.bc_usn.objective.q=0.5"
    reasons = planned(project, "--params", change)
    assert (
        reasons["train__pole__state_dependent__a1__bc_usn"]
        == "changed parameters: methods.bc_usn.objective.q"
    )
    assert len(reasons) == 2 + len(REPORTING)

    project.run("usn", "sweep", "--params", change)
    assert project.mlflow_runs()["parent"].value_counts().to_dict() == {
        "default": 8,
        "default (superseded)": 4,
    }


def test_forcing_plans_everything_and_another_study_shares_the_expert(finished, tmp_path):
    project = finished.copy(tmp_path / "project")
    assert list(planned(project, "--force").values()) == ["forced"] * 18
    shutil.copytree(project.root / "conf/local", project.root / "conf/other")
    assert {name.partition("__")[0] for name in planned(project, "--env", "other")}.isdisjoint(
        {"train_expert", "record_expert"}
    )


def test_restyling_a_figure_redraws_it_and_retrains_nothing(finished, tmp_path):
    package = copy_of_usn(tmp_path)
    figures, training = package / "analysis/drawing.py", package / "learners/training.py"
    figures.write_text(figures.read_text().replace("dpi=120", "dpi=200"))
    training.write_text(
        "# A remark.\n" + training.read_text().replace("The one training", "The only")
    )

    reasons = planned(finished, env=os.environ | {"PYTHONPATH": str(package.parent)})

    assert reasons.keys() == FIGURES | {"correlate_measures"}
    assert reasons["plot_returns"] == "changed code: usn.analysis.drawing"


def test_saving_the_same_expert_again_leaves_what_was_made_from_it_up_to_date(finished, tmp_path):
    project = finished.copy(tmp_path / "project")
    stages = "expert_training,demonstration_recording,noise_injection"
    project.run("kedro", "run", "--pipelines", stages, "--runner", "ParallelRunner")
    assert len(project.files("02_demonstrations/**/*.parquet")) == 2
    assert planned(project) == {}


def test_a_partial_run_refuses_labels_made_for_other_rates(finished):
    flags = ["--dry-run", "--pipelines", "usn_training,evaluation", "--params", "study.rates=0.45"]
    output = finished.run("usn", "sweep", *flags, succeeds=False)
    assert "made for other rates" in output and "--pipelines noise_injection`" in output


def test_a_study_of_some_experts_reuses_those_that_were_trained_with_others(finished, tmp_path):
    project = finished.copy(tmp_path / "project")
    project.configure({"study": {"seeds": 3, "experts": 3}})
    project.run("usn", "sweep", "--pipelines", "expert_training")
    project.configure({"study": {"seeds": [2], "experts": 3}})
    assert not planned(project, "--pipelines", "expert_training")
    assert "made with other" not in project.run(
        "kedro", "run", "--pipelines", "demonstration_recording"
    )
