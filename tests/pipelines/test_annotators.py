from dataclasses import replace

import numpy as np
import pytest

from tests.audit.labelled import CLEAN
from tests.project import Project
from usn import UsnError
from usn.config.methods import RepairSettings
from usn.config.tasks import EnvironmentSettings, PPOSettings, RecordingSettings
from usn.datasets import TableDataset
from usn.experts.training import train_expert
from usn.noise.kinds.state_dependent import NoiseSettings
from usn.pipelines.demonstration_recording.nodes import record_expert
from usn.pipelines.noise_injection.nodes import inject_noise
from usn.pipelines.usn_training.nodes import members_of
from usn.pipelines.usn_training.repair_nodes import repair


def labels_of(kind, *rates):
    return inject_noise(CLEAN, NoiseSettings(), kind=kind, cells=[(rate, 0) for rate in rates])[0]


def test_a_study_clones_the_labelled_steps_alone_or_what_the_repair_infers():
    labels = labels_of("unlabelled", 0.95)
    repaired = repair(CLEAN, labels, settings=RepairSettings(), simulator=None)

    (few,), (most,) = members_of(labels), members_of(repaired)
    assert len(few.rows) == 60 and (few.actions == CLEAN.actions)[few.rows].all()
    assert len(most.allowed_rows) == round(1200 * (1 - repaired["blank_rate"][0])) > 1100
    assert repaired["blank_rate"][0] <= repaired["repaired_rate"][0] < 0.05


@pytest.mark.parametrize("by", ["audit", "dawid_skene"])
def test_a_repair_of_annotators_labels_is_scored_on_its_labels_and_its_estimates(by):
    labels = labels_of("annotators", 0.3)
    (row,) = repair(CLEAN, labels, settings=RepairSettings(by=by), simulator=None).itertuples()

    assert row.realised_rate == pytest.approx(0.14, abs=0.04)  # The majority vote's.
    assert row.repaired_rate < (0.01 if by == "audit" else 0.12)
    assert 0 < row.annotator_accuracy_error < 0.06


@pytest.mark.parametrize("kind", ["unlabelled", "annotators"])
def test_a_clean_cell_is_stored_and_repaired_beside_the_others(kind):
    dataset = TableDataset(filepath="labels.parquet")
    dataset.save(labels_of(kind, 0, 0.3))

    repaired = repair(CLEAN, dataset.load(), settings=RepairSettings(), simulator=None)

    assert repaired["repaired_rate"].max() < 0.02 and repaired["changed_share"][0] == 0
    dataset.save(repaired)


def test_a_study_refuses_a_recording_with_blanks():
    blank = replace(CLEAN, actions=np.where(CLEAN.steps, CLEAN.actions, -1), has_blanks=True)
    with pytest.raises(UsnError, match="40 have none"):
        inject_noise(blank, NoiseSettings(), kind="symmetric", cells=[(0, 0)])


def test_a_mixed_recording_names_who_played_each_step():
    cartpole = EnvironmentSettings(id="CartPole-v1")
    expert = train_expert(
        cartpole,
        PPOSettings(target_return=None, max_steps=8192, round_steps=1024, n_envs=4, n_steps=64),
    )

    mixed = record_expert(expert, cartpole, RecordingSettings(steps=600, weaker=0.5))

    assert len(mixed) == 600 and (mixed.demonstrators[:300] == "expert").all()
    names = list(dict.fromkeys(mixed.demonstrators))
    assert len(names) == len(expert) > 1
    for member, name in enumerate(names):
        is_own = mixed.demonstrators == name
        assert (expert.member(member).labels(mixed.states[is_own]) == mixed.actions[is_own]).all()
    assert len(np.unique(mixed.observations[mixed.first_rows], axis=0)) == mixed.n_episodes


def test_a_whole_study_takes_blanks_and_measures_loss_only_where_every_step_has_a_label(tmp_path):
    study = {"noise": ["unlabelled", "annotators"], "rates": [0.3], "methods": ["bc"], "seeds": 1}
    project = Project.create(tmp_path / "project", {"study": study})

    project.run("usn", "sweep")

    assert set(project.table("results")["noise"]) == {"unlabelled", "annotators"}
    assert set(project.table("measurements")["axis"]) == {"annotators"}
