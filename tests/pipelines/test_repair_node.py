from pathlib import Path

import numpy as np
from kedro.io import DataCatalog, MemoryDataset
from kedro.pipeline import Pipeline
from kedro.runner import SequentialRunner

from tests.toy import toy_demonstrations
from usn.config.methods import RepairSettings
from usn.noise.kinds.state_dependent import NoiseSettings
from usn.pipelines.noise_injection.nodes import inject_noise
from usn.pipelines.usn_training.pipeline import create_nodes
from usn.pipelines.usn_training.repair_nodes import repair
from usn.project.parameters import read_parameters
from usn.runtime.checkpoints import Checkpoint, lend_checkpoint


def test_a_repair_resumes_is_scored_against_the_truth_and_never_sees_it(tmp_path, monkeypatch):
    data, seen = toy_demonstrations(200), []
    labels, _ = inject_noise(data, NoiseSettings(), kind="symmetric", cells=[(0.3, 0), (0.3, 1)])

    def mend_the_first_half(settings, noisy, simulator, seed, ask):
        seen.append((seed, ask, noisy.rewards, (noisy.actions == labels["labels"][seed]).all()))
        return np.concatenate([data.actions[:100], noisy.actions[100:]]), np.empty(0)

    monkeypatch.setattr("usn.api.repairing.repair_by", mend_the_first_half)
    with lend_checkpoint(Checkpoint(str(tmp_path / "state"), interval_seconds=0)):
        repair(data, labels[:1], settings=RepairSettings(), simulator=None)
        repaired = repair(data, labels, settings=RepairSettings(), simulator=None)

    assert seen == [(0, None, None, True), (1, None, None, True)]
    for noisy, row in zip(labels["labels"], repaired.itertuples(), strict=True):
        mended, left = (noisy != data.actions).reshape(2, 100).sum(axis=1)
        assert (row.changed_share, row.repaired_rate) == (mended / 200, left / 200)
        assert row.repair_f1 == 2 * mended / (2 * mended + left)


def test_a_large_stack_is_repaired_by_several_nodes_and_comes_back_whole(monkeypatch):
    conf = str(Path(__file__).parents[2] / "conf")
    parameters = read_parameters(conf, None, {"study": {"experts": 1}})
    (part,), data = parameters.study.parts, toy_demonstrations(200)
    labels, _ = inject_noise(data, NoiseSettings(), kind=part.noise, cells=part.cells)
    monkeypatch.setattr(
        "usn.api.repairing.repair_by", lambda _, noisy, *__: (noisy.actions[::-1], np.empty(0))
    )
    whole = f"{part.name}__unaided__repaired"
    given = {"lunarlander__demonstrations": data, f"{part.name}__labels": labels, whole: None}
    catalog = DataCatalog({name: MemoryDataset(own, "assign") for name, own in given.items()})
    nodes = [node for node in create_nodes(parameters, "") if node.outputs[0].endswith("repaired")]

    SequentialRunner().run(Pipeline(nodes), catalog)

    assert len(nodes) > 2
    at_once = repair(data, labels, settings=RepairSettings(), simulator=None)
    assert catalog.load(whole).to_json() == at_once.to_json()
