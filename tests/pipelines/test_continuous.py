"""Continuous actions through the pipelines."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import usn
from tests.project import Project
from tests.toy import small_method, toy_demonstrations
from usn.config.base import parse_settings
from usn.config.methods import RepairSettings
from usn.config.study import EvaluationSettings
from usn.datasets import TableDataset
from usn.noise import add_fault
from usn.noise.kinds.state_dependent import NoiseSettings
from usn.noise.registry import ChosenKind
from usn.pipelines.evaluation.nodes import evaluate
from usn.pipelines.noise_injection.nodes import inject_noise
from usn.pipelines.usn_training import faulty_repair_nodes
from usn.pipelines.usn_training.nodes import members_of, train
from usn.project.folder import shipped_conf
from usn.project.parameters import read_parameters

TOY = toy_demonstrations(1000)
DATA = replace(TOY, actions=TOY.observations[:, :2] * np.float32([-1, 100]), n_actions=2)
MESSY = {
    "kind": "one_of",
    "faults": [{"kind": "idle", "shortest": 2, "longest": 5}, {"kind": "sign"}, {"kind": "timing"}],
}
NOISE = parse_settings(ChosenKind, {"noise": MESSY}).noise
FAULTY = add_fault(DATA, rate=0.3, seed=1, **MESSY)


@pytest.fixture
def labels():
    """As a later node reads them."""
    options = {"kind": "messy", "cells": [(0.3, 1)], "own_noise": {"messy": NOISE}}
    dataset = TableDataset(filepath="labels.parquet")
    return dataset.decode(dataset.encode(inject_noise(DATA, NoiseSettings(), **options)[0]))


def test_a_learner_gets_the_faulty_recording_with_its_added_and_lost_rows(labels):
    (member,), logged = members_of(labels), FAULTY.demonstrations
    assert FAULTY.is_added.any() and len(set(FAULTY.rows)) < len(DATA)
    np.testing.assert_array_equal(member.actions, logged.actions)
    np.testing.assert_array_equal(DATA.observations[member.sources], logged.observations)


def test_a_repair_sees_the_faulty_recording_and_is_scored_against_the_truth(labels, monkeypatch):
    def halve_the_error(settings, noisy, *_):
        assert (
            noisy.rewards is None and (noisy.timestamps == FAULTY.demonstrations.timestamps).all()
        )
        return (noisy.actions + FAULTY.true_actions) / 2, np.empty(0)

    monkeypatch.setattr("usn.api.repairing.repair_by", halve_the_error)
    options = {"settings": RepairSettings(), "simulator": None, "noise": NOISE}
    (repaired,) = faulty_repair_nodes.repair(DATA, labels, **options).itertuples()
    assert repaired.repaired_rmse == pytest.approx(repaired.label_rmse / 2) and repaired.label_rmse
    assert (repaired.changed_share, repaired.repair_f1) == (FAULTY.is_wrong.mean(), 1)


def test_with_no_simulator_a_policy_is_scored_on_held_out_episodes(labels):
    method, place = small_method("bc_huber"), {"task": "toy", "method": "bc_huber"}
    policies, _ = train(DATA, labels, method, "cpu", task_changes={}, held_out=True, **place)
    (scores,) = evaluate(policies, DATA, EvaluationSettings())[0].itertuples()
    expected = usn.evaluate(policies.member(), demonstrations=DATA.split(seed=1)[1])
    assert scores.rmse == pytest.approx(expected["rmse"], rel=1e-4) and scores.agreement > 0.9


def test_every_condition_of_the_shipped_study_can_be_made():
    parameters, long = (
        read_parameters(str(shipped_conf()), "continuous"),
        toy_demonstrations(8000, 200),
    )
    for part in parameters.study.parts:
        width = 1 if part.task == "pendulum" else 2
        data = replace(long, actions=long.observations[:, :width], n_actions=width)
        own, cell = parameters.own_noise([part.noise]), part.cells[0]
        labels, _ = inject_noise(data, parameters.noise, kind=part.noise, cells=[cell], **own)
        assert (labels["label_rmse"][0] > 0) == (cell[0] > 0), part.name


def test_a_whole_run_goes_from_an_expert_to_a_report(tmp_path):
    environment = {"id": "Pendulum-v1", "kwargs": {"max_episode_steps": 20}}
    study = {"noise": ["sign"], "methods": ["bc", "bc_huber", "bc_relabel"], "seeds": 1}
    changes = {
        "study": study | {"baselines": ["bc"]},
        "tasks": {"pole": {"environment": environment, "expert": {"max_steps": 1024}}},
    }
    project = Project.create(tmp_path / "project", changes)
    assert "Warning" not in project.run("kedro", "run")

    results = project.table().set_index(["method", "rate"])
    assert len(results) == 6 and results[["mean_return", "random_return"]].notna().all(axis=None)
    assert results["agreement"]["bc", 0] > 0.9 > results["agreement"]["bc", 0.3]
    assert results["rmse"]["bc_huber", 0.3] < results["rmse"]["bc", 0.3] / 2
    assert results["repaired_rmse"]["bc_relabel", 0] == 0
    errors = pd.read_csv(project.files("03_labels/**/confusion.csv")[-1])
    assert errors[["channel", "wrong_steps"]].to_numpy().tolist() == [
        ["torque", 0],
        ["torque", 300],
    ]
    correlations = project.table("correlations").set_index(["measure", "against"])
    assert correlations["pearson"]["loss", "level"] > 0.7
    assert correlations["moves"][["coverage_error", "mc_dropout"]].xs(
        "level", level=1
    ).tolist() == [2, 0]
    report = project.files("08_reporting/default/report.html/*/report.html")[-1].read_text()
    assert "Root mean squared error" in report
    logged = project.query_mlflow("SELECT value FROM metrics WHERE key = 'rmse'")["value"]
    np.testing.assert_allclose(sorted(logged), sorted(results["rmse"]))
