import io
import zipfile

import numpy as np
import pytest
import torch
from sb3_contrib import QRDQN
from stable_baselines3 import DQN, PPO

import usn
from usn.config.tasks import DQNSettings, EnvironmentSettings, PPOSettings
from usn.environments.factory import Task, make_environment
from usn.environments.rollouts import Simulator
from usn.experts.dqn import DQNTrainer
from usn.experts.rounds import Rounds
from usn.experts.supplied import load_expert
from usn.experts.training import choose_rounds, train_expert, train_experts
from usn.policies.description import PolicyDescription
from usn.policies.policy import Policy
from usn.runtime.checkpoints import Checkpoint
from usn.runtime.seeds import episode_seeds

POLE = EnvironmentSettings(id="CartPole-v1")
STATES = np.random.default_rng(0).normal(size=(300, 4)).astype(np.float32)
SMALL = {
    "target_return": 1000,
    "round_steps": 128,
    "choice_episodes": 2,
    "hidden": (8,),
    "batch_size": 16,
}
EXPERTS = [
    PPOSettings(**SMALL, n_envs=2, n_steps=32, n_epochs=1),
    DQNSettings(**SMALL, buffer_size=200),
]


@pytest.mark.parametrize("settings", EXPERTS, ids=["ppo", "dqn"])
def test_a_resumed_expert_equals_an_unbroken_one(settings, tmp_path):
    def train(steps, path):
        checkpoint = Checkpoint(str(tmp_path / path), interval_seconds=0)
        train_expert(POLE, settings.model_copy(update={"max_steps": steps}), checkpoint)
        return checkpoint.load()["experts"][0]["weights"]

    assert len(train(256, "stopped")) == 2
    torch.testing.assert_close(train(384, "stopped"), train(384, "unbroken"), atol=0, rtol=0)


def test_an_expert_is_the_same_in_a_stack_whose_members_finish_at_different_times():
    changes = {"target_return": 60, "max_steps": 1280, "learning_rate": 0.01}
    settings = EXPERTS[0].model_copy(update=changes)
    stacked = train_experts(POLE, settings, [0, 1, 2])
    rounds = [len(expert.description.provenance["history"]) for expert in stacked]
    assert min(rounds) < max(rounds)
    last = int(np.argmax(rounds))
    alone = train_expert(POLE, settings.model_copy(update={"seed": last}))
    torch.testing.assert_close(stacked[last].tensors, alone.tensors, atol=1e-3, rtol=0)


def test_a_weak_round_plays_few_episodes_and_the_one_that_is_kept_plays_them_all(tmp_path):
    checkpoint = Checkpoint(str(tmp_path / "checkpoint"), interval_seconds=0)
    settings = EXPERTS[0].model_copy(update={"max_steps": 256, "choice_episodes": 20})
    expert = train_expert(POLE, settings, checkpoint)
    assert list(map(len, checkpoint.load()["experts"][0]["returns"])) == [5, 5]
    with Simulator(POLE) as simulator:
        returns = simulator.returns(
            expert.member().labels, episode_seeds("checkpoint_choice", 0, 20)
        )
    assert expert.description.members[0]["mean_return"] == returns.mean()


def test_training_stops_at_the_target_on_a_task_with_discrete_observations():
    settings = EXPERTS[0].model_copy(update={"target_return": 0})
    description = train_expert(EnvironmentSettings(id="FrozenLake-v1"), settings).description
    assert description.provenance["reached_target"] and len(description.provenance["history"]) == 1
    assert (description.observation_size, description.n_actions) == (16, 4)


def test_the_best_round_comes_first_and_weaker_ones_span_the_rest():
    assert choose_rounds([0, 35, 90, 20, 58, 88], weaker=3) == [2, 4, 1, 0]
    assert choose_rounds([5], weaker=3) == [0]


@pytest.mark.parametrize("kind", ["dqn", "qr_dqn"])
def test_a_converted_q_network_has_d3rlpys_values(kind):
    description = PolicyDescription(**vars(task := Task.of(POLE)), hidden=(8,))
    trainer = DQNTrainer(task, DQNSettings(**SMALL, kind=kind), description, torch.device("cpu"))
    trainer.train_round(0, 64, seed=0)
    values = [trainer._algorithm.predict_value(STATES, np.full(300, action)) for action in (0, 1)]
    expected = torch.tensor(np.stack(values, axis=1)).softmax(-1)
    np.testing.assert_allclose(
        Policy(description, trainer.policy_tensors()).probabilities(STATES), expected, atol=1e-6
    )


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [
        (PPO, {}),
        (PPO, {"activation_fn": torch.nn.ReLU, "net_arch": [7, 5, 6]}),
        (DQN, {}),
        (QRDQN, {"n_quantiles": 5}),
    ],
)
def test_a_stable_baselines_zip_acts_as_it_did(algorithm, options, tmp_path):
    model = algorithm("MlpPolicy", "CartPole-v1", policy_kwargs=options, seed=1)
    model.save(tmp_path / "model.zip")
    expected = model.predict(STATES, deterministic=True)[0]
    np.testing.assert_array_equal(
        load_expert(tmp_path / "model.zip").member().predict(STATES), expected
    )


def test_a_zip_with_continuous_actions_is_refused(tmp_path):
    PPO("MlpPolicy", "Pendulum-v1").save(tmp_path / "model.zip")
    with pytest.raises(usn.UsnError, match="discrete actions"):
        load_expert(tmp_path / "model.zip")


def test_a_zip_that_holds_objects_is_not_unpickled(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return (tmp_path / "unpickled").mkdir, ()

    content = io.BytesIO()
    torch.save({"weight": MakesAFolder()}, content)
    with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive:
        archive.writestr("data", "{}")
        archive.writestr("policy.pth", content.getvalue())
    with pytest.raises(usn.UsnError, match="will not unpickle"):
        load_expert(tmp_path / "model.zip")
    assert not (tmp_path / "unpickled").exists()


QBERT = EnvironmentSettings(id="ALE/Qbert-v5", kwargs={"max_episode_steps": 20, "screen_size": 40})
FRAMES = np.random.default_rng(0).integers(256, size=(30, 4, 40, 40), dtype=np.uint8)


def test_a_q_network_on_frames_has_d3rlpys_values_and_its_buffer_holds_each_frame_once():
    settings = DQNSettings(**SMALL, kind="qr_dqn", channels=(4, 4))
    description = PolicyDescription(**vars(task := Task.of(QBERT)), hidden=(8,), channels=(4, 4))
    trainer = DQNTrainer(task, settings, description, torch.device("cpu"))
    for done in (0, 40):
        trainer.train_round(done, 40, seed=done)
    assert trainer.state_dict()["episodes"][-1][0][0].shape[1:] == (1, 40, 40)
    values = [trainer._algorithm.predict_value(FRAMES, np.full(30, action)) for action in range(6)]
    found = Policy(description, trainer.policy_tensors()).probabilities(FRAMES)
    np.testing.assert_allclose(found, torch.tensor(np.stack(values, 1)).softmax(-1), atol=1e-6)


@pytest.mark.parametrize(
    ("algorithm", "options"), [(PPO, {}), (DQN, {"buffer_size": 10}), (QRDQN, {"buffer_size": 10})]
)
def test_a_stable_baselines_cnn_acts_as_it_did(algorithm, options, tmp_path):
    model = algorithm("CnnPolicy", make_environment(QBERT.id, QBERT.kwargs), seed=1, **options)
    model.save(tmp_path / "model.zip")
    pixels = torch.tensor(FRAMES)
    logits = {
        PPO: lambda: model.policy.get_distribution(pixels).distribution.logits,
        DQN: lambda: model.q_net(pixels),
        QRDQN: lambda: model.quantile_net(pixels).mean(1),
    }[algorithm]()
    found = load_expert(tmp_path / "model.zip").member().probabilities(FRAMES)
    np.testing.assert_allclose(found, logits.softmax(-1).detach(), atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"normalize_images": False}, "scale of its pixels"), ({"net_arch": [8]}, "Tanh layers")],
)
def test_a_cnn_that_would_act_otherwise_is_refused(options, message, tmp_path):
    game = make_environment(QBERT.id, QBERT.kwargs)
    PPO("CnnPolicy", game, policy_kwargs=options).save(tmp_path / "model.zip")
    with pytest.raises(usn.UsnError, match=message):
        load_expert(tmp_path / "model.zip")


def test_an_expert_stops_once_it_no_longer_gains():
    rounds = Rounds(PPOSettings(target_return=99, patience=2), None, None)
    are_over = []
    for mean_return in [1, 5, 4, 6, 3, 5]:
        rounds.history.append({"steps": 1, "mean_return": mean_return})
        are_over.append(rounds.are_over)
    assert are_over == [False] * 5 + [True]
