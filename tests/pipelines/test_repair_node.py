import numpy as np

from tests.toy import toy_demonstrations
from usn.config.methods import RepairSettings
from usn.config.noise import NoiseSettings
from usn.pipelines.noise_injection.nodes import inject_noise
from usn.pipelines.usn_training.repair_nodes import repair
from usn.runtime.checkpoints import Checkpoint, lend_checkpoint


def test_a_repair_resumes_is_scored_against_the_truth_and_never_sees_it(tmp_path, monkeypatch):
    data, seen = toy_demonstrations(200), []
    labels, _ = inject_noise(data, NoiseSettings(), kind="symmetric", cells=[(0.3, 0), (0.3, 1)])

    def mend_the_first_half(noisy, ask, seed, **_):
        seen.append((seed, ask, noisy.rewards, (noisy.actions == labels["labels"][seed]).all()))
        return np.concatenate([data.actions[:100], noisy.actions[100:]])

    monkeypatch.setattr("usn.audit.repair.repair_labels", mend_the_first_half)
    with lend_checkpoint(Checkpoint(str(tmp_path / "state"), interval_seconds=0)):
        repair(data, labels[:1], settings=RepairSettings(), simulator=None)
        repaired = repair(data, labels, settings=RepairSettings(), simulator=None)

    assert seen == [(0, None, None, True), (1, None, None, True)]
    for noisy, row in zip(labels["labels"], repaired.itertuples(), strict=True):
        mended, left = (noisy != data.actions).reshape(2, 100).sum(axis=1)
        assert (row.changed_share, row.repaired_rate) == (mended / 200, left / 200)
        assert row.repair_f1 == 2 * mended / (2 * mended + left)
