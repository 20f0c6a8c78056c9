"""Learning continuous actions, on a task with a known answer."""

import json
from dataclasses import replace

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest
import torch
from click.testing import CliRunner

import usn
from tests.stopping import StoppedError, StopsAfterSaving
from tests.toy import SHIPPED_METHODS, small_method, toy_demonstrations, toy_observations
from usn.cli import main
from usn.config.tasks import EnvironmentSettings, PPOSettings
from usn.demonstrations import write_demonstrations
from usn.experts.training import train_expert
from usn.learners.data import Member, Transitions
from usn.learners.training import train_stack
from usn.noise import add_fault
from usn.objectives import Huber, Loss, SquaredError
from usn.runtime.checkpoints import Checkpoint
from usn.spaces import ActionSpace

NAMES = ("pixels", "metres", "fixed")


def right_actions(observations):
    """Two channels a million times apart in scale, and one that never moves."""
    first, second = observations[:, 0], observations[:, 1] - observations[:, 2]
    return np.column_stack([5000 + 1000 * first, second / 1000, np.full_like(first, 7)])


def continuous_toy(seed=0):
    data = toy_demonstrations(seed=seed)
    return replace(data, actions=right_actions(data.observations), action_names=NAMES)


DATA, UNSEEN = continuous_toy(), toy_observations(500, seed=1)
SPREAD = DATA.actions.std(axis=0)[:2]


def method(name="bc", **training):
    return small_method(name, training={"updates": 300} | training)


def train(members, settings, data=DATA, **options):
    return train_stack(Transitions.of(data), members, settings, **options).policies


def errors(policy):
    """Of the channels that move, in their standard deviations."""
    missed = (policy.predict(UNSEEN) - right_actions(UNSEEN))[:, :2] / SPREAD
    return np.sqrt(np.square(missed).mean(axis=0))


class Aim(gym.Env):
    """One step, which pays for an action near the state's first two features."""

    observation_space = gym.spaces.Box(-1, 1, (4,))

    def __init__(self, bound=1.0):
        self.action_space = gym.spaces.Box(-bound, bound, (2, 1), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.uniform(-1, 1, 4).astype(np.float32)
        return self.state, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.state, -np.square(action[:, 0] - self.state[:2]).sum(), True, False, {}


def aiming(reach=1):
    states = np.random.default_rng(0).uniform(-1, 1, (2000, 4)).astype(np.float32)
    return replace(
        DATA, observations=states, actions=reach * states[:, :2], n_actions=2, action_names=None
    )


@pytest.mark.parametrize("name", ["bc", "bc_huber"])
@pytest.mark.parametrize("early_stopping_below", [0, 10_000])
def test_it_learns_every_channel_whatever_its_scale(name, early_stopping_below):
    settings = method(name, early_stopping_below=early_stopping_below)
    policy = train([Member(0, DATA.actions)], settings).member()
    assert errors(policy).max() < 0.1 and (policy.predict(UNSEEN)[:, 2] == 7).all()


def test_a_policy_saves_loads_and_exports_with_its_bounds_and_shape(tmp_path):
    box = gym.spaces.Box(np.float32([[6000, -np.inf, 0]]), np.float32([[9000, np.inf, 9]]))
    policy = usn.train(replace(DATA, action_space=ActionSpace(box)), method().model_dump())
    actions = policy.predict(UNSEEN)
    assert actions.shape == (500, 1, 3) and actions.dtype == np.float32
    assert (actions[..., 0].min(), actions[..., 0].max()) == (6000, 9000)

    policy.save(tmp_path / "policy")
    loaded = usn.load_policy(tmp_path / "policy")
    np.testing.assert_array_equal(loaded.predict(UNSEEN), actions)
    np.testing.assert_allclose(loaded.predict(UNSEEN[0]), actions[0], rtol=1e-4)
    (tmp_path / "policy.onnx").touch()
    loaded.export(tmp_path / "policy.onnx", force=True)
    (exported,) = onnxruntime.InferenceSession("policy.onnx").run(None, {"observations": UNSEEN})
    np.testing.assert_allclose(exported, actions, rtol=1e-4, atol=1e-7)
    with pytest.raises(usn.UsnError, match="`probabilities` needs discrete actions"):
        loaded.probabilities(UNSEEN)


def test_squared_error_follows_a_wrong_minority_and_the_robust_loss_does_not():
    faulty = add_fault(DATA, "offset", 0.25, channel=0, size=2, direction="up").demonstrations
    plain, robust = (
        errors(train([Member(0, faulty.actions)], method(name)).member())[0]
        for name in ("bc", "bc_huber")
    )
    assert plain == pytest.approx(0.25 * 2, abs=0.1) and robust < 0.15


def test_the_losses_are_as_defined():
    outputs, actions = torch.zeros(2, 2), torch.tensor([[0.5, -3.0], [0.0, 0.0]])
    assert SquaredError().sample_losses(outputs, actions).tolist() == [(0.25 + 9) / 2, 0]
    assert Huber(delta=1)(outputs, actions).total == (0.125 + 2.5) / 4
    with pytest.raises(usn.UsnError, match="of the same shape"):
        Huber()(outputs, actions[:, 0])


def test_a_member_is_scaled_by_its_own_rows_alone_and_resumes_exactly(tmp_path):
    rows, short = np.arange(1000), method(updates=100)
    spoiled = np.vstack([DATA.actions[rows], -9 * DATA.actions[1000:]])
    alone = train([Member(7, DATA.actions, rows)], short)
    members = [Member(3, 100 * DATA.actions), Member(7, spoiled, rows)]
    stacked = train(members, short)
    for name, tensor in alone.tensors.items():
        torch.testing.assert_close(stacked.tensors[name][1], tensor[0], atol=1e-3, rtol=0)

    with pytest.raises(StoppedError):
        train(
            members, short, checkpoint=StopsAfterSaving(str(tmp_path / "state"), interval_seconds=0)
        )
    resumed = train(members, short, checkpoint=Checkpoint(str(tmp_path / "state")))
    assert all(torch.equal(resumed.tensors[name], t) for name, t in stacked.tensors.items())


def test_labels_are_paired_with_the_states_of_their_sources():
    sources = np.random.default_rng(0).integers(len(DATA), size=3000)
    member = Member(0, DATA.actions[sources], sources=sources)
    assert errors(train([member], method(early_stopping_below=10_000)).member()).max() < 0.1


def test_a_users_own_loss_gets_standardised_actions():
    class Absolute:
        def __call__(self, logits, actions, **_):
            assert logits.shape == actions.shape and actions.abs().max() < 10
            return Loss((logits - actions).abs().mean())

    own = method(early_stopping_below=10_000).model_dump() | {"objective": {"kind": Absolute}}
    assert errors(usn.train(DATA, own, held_out=False)).max() < 0.1


def test_recordings_give_an_rmse_with_channels_matched_by_name():
    policy, unseen = usn.train(DATA, method().model_dump()), continuous_toy(seed=1)
    missed = policy.predict(unseen.observations) - unseen.actions
    scores = usn.evaluate(policy, demonstrations=unseen)
    assert scores["rmse"] == pytest.approx(np.sqrt(np.square(missed).mean()), rel=1e-4)
    assert scores["channel_rmse"]["fixed"] == 0 and scores["agreement"] > 0.95
    assert policy.held_out["channel_rmse"]["pixels"] < 0.1 * policy.held_out["spread"]["pixels"]
    reordered = replace(unseen, actions=unseen.actions[:, ::-1], action_names=NAMES[::-1])
    assert usn.evaluate(policy, demonstrations=reordered)["rmse"] == pytest.approx(scores["rmse"])
    narrower = replace(unseen, actions=unseen.actions[:, :2], n_actions=2, action_names=None)
    for other, message in [(narrower, "3 action channels"), (toy_demonstrations(), "3 actions")]:
        with pytest.raises(usn.UsnError, match=message):
            usn.evaluate(policy, demonstrations=other)


def test_a_policy_plays_in_the_environments_shape_and_bounds():
    assert usn.evaluate(usn.train(aiming(), method().model_dump()), Aim)["mean_return"] > -0.01
    unbounded = usn.train(aiming(reach=5), method().model_dump())
    assert unbounded.predict(np.ones(4)).min() > 1
    assert usn.evaluate(unbounded, Aim)["mean_return"] < -0.1
    bounded = usn.train(aiming(reach=5), method().model_dump(), env=Aim)
    assert bounded.predict(np.ones(4)).tolist() == [[1], [1]]
    with pytest.raises(usn.UsnError, match="but CartPole-v1 has 4 features and 2 actions"):
        usn.evaluate(unbounded, "CartPole-v1")


def test_a_ppo_expert_learns_continuous_actions_and_needs_bounds():
    budget = {"max_steps": 8192, "round_steps": 1024, "n_steps": 16, "batch_size": 128}
    settings = PPOSettings(target_return=-0.05, learning_rate=0.005, n_epochs=4, **budget)
    expert = train_expert(EnvironmentSettings(id=Aim), settings)
    assert usn.evaluate(expert.member(), Aim)["mean_return"] > -0.1  # Doing nothing gets -0.67.
    with pytest.raises(usn.UsnError, match="needs actions with finite bounds"):
        train_expert(EnvironmentSettings(id=Aim, kwargs={"bound": np.inf}), settings)


def test_the_commands_train_score_and_export_with_no_simulator():
    def run(line):
        done = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    write_demonstrations(DATA, "seen.parquet")
    write_demonstrations(continuous_toy(seed=1), "unseen.parquet")
    trained = json.loads(run("train seen.parquet --method bc_huber --updates 300 --out p --json"))
    assert trained["rmse"] < 0.2 * SPREAD[0]
    assert "RMSE on 2,000 steps" in run("evaluate p --demos unseen.parquet")
    assert [run("export p p.onnx").endswith("`actions` out.\n") for _ in range(2)] == [True, True]


TAKE_EITHER = {"bc", "bc_relabel", "gail", "ril", "ril_co", "sail_hard", "sail_soft", "dagger"}


@pytest.mark.parametrize("name", sorted(SHIPPED_METHODS.keys() - TAKE_EITHER - {"bc_huber"}))
def test_a_method_that_needs_discrete_actions_says_so(name):
    with pytest.raises(usn.UsnError, match=f"{name} needs discrete actions for its"):
        usn.train(DATA, name)


def test_the_robust_loss_and_the_bridge_refuse_the_other_sort_of_actions():
    from usn.d3rlpy import to_replay_buffer

    with pytest.raises(usn.UsnError, match="bc_huber needs continuous actions"):
        usn.train(toy_demonstrations(), "bc_huber")
    with pytest.raises(usn.UsnError, match="d3rlpy needs discrete actions"):
        to_replay_buffer(DATA)
