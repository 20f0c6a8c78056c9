"""Logging faults in a study: what the repair and the learners are shown, and a whole run."""

from dataclasses import replace

import numpy as np
import pytest
import yaml
from kedro.io import DataCatalog

import usn
from scripts import doc_tables
from tests.toy import small_method, toy_demonstrations
from usn.config.methods import RepairSettings
from usn.data.splitting import hold_out
from usn.noise import add_fault
from usn.noise.kinds.state_dependent import NoiseSettings
from usn.noise.recordings import build_noises, live_noise
from usn.pipelines.correlation_study import pipeline as correlation
from usn.pipelines.noise_injection.nodes import inject_noise
from usn.pipelines.usn_training import faulty_repair_nodes
from usn.pipelines.usn_training import pipeline as training
from usn.pipelines.usn_training.nodes import train
from usn.project.folder import shipped_conf
from usn.project.parameters import read_parameters
from usn.sweep.provenance import Provenance

DATA = toy_demonstrations(400)
MESSY = {
    "kind": "mixture",
    "faults": [{"kind": "leak"}, {"kind": "dropped_rows"}, {"kind": "reset"}],
}


def read(noise, methods=("bc_relabel",), **noise_kinds):
    changes = {"study": {"noise": noise, "methods": list(methods)}, "noise_kinds": noise_kinds}
    return read_parameters(str(shipped_conf()), None, changes)


def inject(kind, data=DATA, **noise_kinds):
    own = read(kind, **noise_kinds).own_noise([kind])
    return inject_noise(data, NoiseSettings(), kind=kind, cells=[(0, 0), (0.25, 1)], **own)


def test_the_repair_sees_the_faulty_recording_and_is_scored_on_its_rows(monkeypatch):
    labels, confusion = inject("messy", messy=MESSY)
    expected, seen = add_fault(DATA, rate=0.25, seed=1, **MESSY), []

    def mend_the_first_rows(settings, logged, simulator, seed, ask):
        seen.append(logged)
        return np.concatenate([ask(np.arange(100)), logged.actions[100:]]), np.empty(0)

    monkeypatch.setattr("usn.api.repairing.repair_by", mend_the_first_rows)
    noise, settings = read("messy", messy=MESSY).noise_kind("messy"), RepairSettings(trusted_rows=1)
    repaired = faulty_repair_nodes.repair(
        DATA, labels, settings=settings, simulator=None, noise=noise
    ).iloc[1]

    assert [(s.observations.shape, s.n_episodes) for s in seen] == [((400, 4), 20), ((300, 5), 15)]
    assert (seen[1].observations == expected.demonstrations.observations).all()
    assert seen[1].rewards is None and seen[1].source_rows is None
    mended, left = expected.is_wrong[:100].sum(), expected.is_wrong[100:].sum()
    assert repaired["realised_rate"] == (mended + left) / 300
    assert (repaired["changed_share"], repaired["repaired_rate"]) == (mended / 300, left / 300)
    assert (repaired["labels"][expected.rows[:100]] == expected.true_actions[:100]).all()
    assert confusion.groupby("rate")["steps"].sum().tolist() == [400, 300]


def test_a_repair_refuses_labels_that_its_noise_did_not_make():
    labels, noise = inject("dropped_rows")[0][1:], read("leak").noise_kind("leak")
    with pytest.raises(usn.UsnError, match="noise_injection pipeline again"):
        faulty_repair_nodes.repair(
            DATA, labels, settings=RepairSettings(), simulator=None, noise=noise
        )


@pytest.mark.parametrize("held_out", [False, True])
def test_a_learner_gets_neither_dropped_rows_nor_a_leaked_column(held_out, monkeypatch):
    from usn.api import offline

    given, train_stack = [], offline.train_stack

    def spy(transitions, members, *arguments, **options):
        given.extend([transitions, members[1]])
        return train_stack(transitions, members, *arguments, **options)

    monkeypatch.setattr(offline, "train_stack", spy)
    labels, method = inject("messy", messy=MESSY)[0], small_method("bc", training={"updates": 1})
    train(DATA, labels, method, "cpu", task="toy", method="bc", task_changes={}, held_out=held_out)

    (transitions, member), faulty = given, add_fault(DATA, rate=0.25, seed=1, **MESSY)
    allowed = ~(hold_out(DATA.episodes, 1) & held_out)[faulty.rows]
    assert transitions.observations.shape == (400, 4)
    assert member.rows.tolist() == faulty.rows[allowed].tolist()
    assert (member.actions[faulty.rows] == faulty.demonstrations.actions).all()
    assert not np.delete(member.actions, faulty.rows).any()


def test_a_repair_is_versioned_by_the_noise_only_where_it_makes_it_again():
    def provenance(name, **noise_kinds):
        node = training.create_nodes(read(name, **noise_kinds), "default")[0]
        return Provenance.of(node, DataCatalog(), {})

    one_hot = MESSY | {"faults": [{"kind": "leak", "encoding": "one_hot"}, *MESSY["faults"][1:]]}
    before, after = provenance("messy", messy=MESSY), provenance("messy", messy=one_hot)
    assert after.changed_parameters(before) == ["noise.faults"]
    assert (
        "usn.noise.kinds.leak" in before.code
        and "usn.noise.kinds.leak" not in provenance("lag").code
    )


def test_a_study_with_no_wrong_labels_has_no_correlation_stage():
    assert correlation.create_nodes(read(["reset", "dropped_rows"]), "default") == []
    assert correlation.create_nodes(read(["reset", "leak"]), "default")


def test_the_correlation_stage_measures_only_the_tasks_that_it_is_given():
    def measured(tasks):
        changes = {"study": {"tasks": ["cartpole", "acrobot"]}, "correlation": {"tasks": tasks}}
        parameters = read_parameters(str(shipped_conf()), None, changes)
        return [node.outputs[0] for node in correlation.create_nodes(parameters, "default")[:-1]]

    assert measured(["acrobot", "pendulum"]) == ["acrobot__bc__measurements"]
    with pytest.raises(usn.UsnError, match="did you mean 'acrobot'"):
        measured(["acrobat"])


@pytest.mark.parametrize(
    ("noise", "options", "message"),
    [
        ("confusion", {}, "confusion needs its `matrix`"),
        ("late", {"late": {"kind": "lagg"}}, "did you mean 'lag'"),
        ("late", {"late": {"kind": "lag", "row": 1}}, "noise_kinds.late: .*did you mean 'rows'"),
        ("convention", {}, "learners get the clean ones"),
        ("late", {"late": {"kind": "lag", "stream": "state"}}, "learners get the clean ones"),
        ("reset", {"methods": ["bcq"]}, "bcq cannot be studied under reset noise"),
        ("messy", {"methods": ["cql"], "messy": MESSY}, "cql cannot be studied under messy"),
    ],
)
def test_bad_noise_is_refused_with_the_settings(noise, options, message):
    with pytest.raises(usn.UsnError, match=message):
        read(noise, **options)


def test_gaps_are_refused_on_stacked_frames():
    frames, game = np.zeros((400, 2, 2), np.uint8), {"preprocessing": {"stack_size": 4}}
    with pytest.raises(usn.UsnError, match="stacked frames"):
        inject("reset", replace(DATA, observations=frames, environment=game))


def test_a_fault_of_the_logger_cannot_hit_an_agents_actions():
    with pytest.raises(usn.UsnError, match="agent_noise to none"):
        live_noise(DATA, build_noises(["stuck"], NoiseSettings())["stuck"], 0.3, 0)


def test_every_condition_of_the_shipped_study_can_be_made():
    parameters = read_parameters(str(shipped_conf()), "faults")
    data = replace(toy_demonstrations(6000, 100), n_actions=4)
    spoilt = {}
    for part in parameters.study.parts:
        own, cell = parameters.own_noise([part.noise]), part.cells[0]
        labels, _ = inject_noise(data, parameters.noise, kind=part.noise, cells=[cell], **own)
        spoilt[part.noise, cell[0]] = labels["realised_rate"][0]
    right = {condition for condition, share in spoilt.items() if share < 0.05}
    assert right == {("scattered", 0), ("dropped_rows", 0.3), ("reset", 0.3)}


def test_a_study_of_faults_runs_and_a_sweep_redoes_only_the_kind_that_changed(
    finished, tmp_path, monkeypatch
):
    project = finished.copy(tmp_path / "project", without=["03_labels", "06_models"])
    assert yaml.safe_load((project.root / "conf/faults/parameters.yml").read_text())["study"]
    study = {"noise": ["late", "later"], "rates": [1], "methods": ["bc_usn"], "seeds": 1}
    study["also"] = [{"noise": ["messy"], "rates": [0.25], "methods": ["bc", "bc_relabel"]}]
    kinds = {"late": {"kind": "lag", "rows": 1}, "later": {"kind": "lag"}, "messy": MESSY}
    project.configure({"study": study, "noise_kinds": kinds})
    project.run("usn", "sweep")

    results = project.table().set_index(["noise", "method"])
    assert len(results) == 4 and set(results["status"]) == {"ok"}
    assert results["realised_rate"]["late", "bc_usn"] != results["realised_rate"]["later", "bc_usn"]
    repaired = results.loc["messy", "bc_relabel"]
    assert repaired["realised_rate"] == pytest.approx(0.25, abs=0.05)
    assert 0 <= repaired["repaired_rate"] < 0.5 and repaired["agreement"] > 0.7

    monkeypatch.setattr(doc_tables, "RESULTS", tmp_path)
    project.table().to_csv(tmp_path / "tiny_faults.csv")
    table = doc_tables.by_noise("tiny_faults")
    assert table["noise"].tolist() == ["messy", "late", "later"]
    assert table["after repair"].tolist() == [f"{repaired['repaired_rate']:.1%}", "", ""]

    project.configure({"study": study, "noise_kinds": kinds | {"late": {"kind": "lag", "rows": 4}}})
    planned = project.run("usn", "sweep", "--dry-run")
    assert "inject_noise__pole__late__" in planned
    assert "__later__" not in planned and "__messy__" not in planned
