from dataclasses import replace

import d3rlpy
import numpy as np
import pytest

import usn.d3rlpy
from tests.toy import toy_demonstrations
from usn.objectives import GCE, USN

NAMES = ["DiscreteBCConfig", "DiscreteBCQConfig", "DiscreteCQLConfig"]
DATA = toy_demonstrations(400)


def fit(library, name, steps, **options):
    d3rlpy.seed(0)
    encoder = d3rlpy.models.VectorEncoderFactory([16])
    algorithm = getattr(library, name)(
        encoder_factory=encoder, learning_rate=0.02, **options
    ).create()
    history = algorithm.fit(
        usn.d3rlpy.to_replay_buffer(DATA, reward=0.0),
        n_steps=steps,
        n_steps_per_epoch=steps,
        logger_adapter=d3rlpy.logging.NoopAdapterFactory(),
        show_progress=False,
    )
    return algorithm, history[-1][1]["loss"]


@pytest.mark.parametrize("name", NAMES)
def test_the_default_objective_trains_as_d3rlpy_does_and_another_does_not(name):
    stock = fit(d3rlpy.algos, name, 5)[1]
    assert fit(usn.d3rlpy, name, 5)[1] == pytest.approx(stock, rel=1e-4)
    assert fit(usn.d3rlpy, name, 5, objective=GCE())[1] != pytest.approx(stock, rel=0.01)


@pytest.mark.parametrize("name", NAMES)
def test_usn_learns_in_d3rlpy_and_survives_its_save(name, tmp_path):
    options = {} if "CQL" in name else {"beta": 0.01}
    algorithm, _ = fit(usn.d3rlpy, name, 200, objective=USN(negative="pc"), **options)
    assert (algorithm.predict(DATA.observations) == DATA.actions).mean() > 0.8
    algorithm.save(str(tmp_path / "model.d3"))
    saved = d3rlpy.load_learnable(str(tmp_path / "model.d3")).config.objective
    assert saved == USN(negative="pc", negative_weight=1 if name == "DiscreteBCConfig" else 0.01)


def test_demonstrations_survive_the_replay_buffer_with_an_action_that_never_occurs():
    original = replace(DATA, n_actions=5)
    back = usn.d3rlpy.from_replay_buffer(usn.d3rlpy.to_replay_buffer(original))
    assert back.n_actions == 5
    for column in ("observations", "actions", "episodes", "terminated", "truncated", "rewards"):
        np.testing.assert_allclose(getattr(back, column), getattr(original, column), rtol=1e-6)


def test_missing_rewards_are_not_made_up():
    with pytest.raises(usn.UsnError, match="reward=0"):
        usn.d3rlpy.to_replay_buffer(replace(DATA, rewards=None))
