"""A zip whose policy is more than its weights is refused, or else gives itself away."""

from collections import deque

import gymnasium as gym
import pytest
from sb3_contrib import RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from tests.ring import Ring
from usn import UsnError
from usn.config.tasks import EnvironmentSettings
from usn.experts.adoption import adopt_expert
from usn.experts.supplied import load_expert


class Doubling(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 4)

    def forward(self, observations):
        return 2 * observations


def normalised_pole():
    return VecNormalize(DummyVecEnv([lambda: gym.make("CartPole-v1")]))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: PPO("MlpPolicy", normalised_pole(), n_steps=64).learn(64), "under VecNormalize"),
        (
            lambda: PPO(
                "MlpPolicy", "CartPole-v1", policy_kwargs={"features_extractor_class": Doubling}
            ),
            "feature extractor of its own",
        ),
        (lambda: RecurrentPPO("MlpLstmPolicy", "CartPole-v1"), "policy class from sb3_contrib"),
        (lambda: PPO("MlpPolicy", Ring(takes="buttons")), "from one Discrete space"),
    ],
)
def test_what_is_not_in_the_weights_is_refused(make, message, tmp_path):
    make().save(tmp_path / "model.zip")
    with pytest.raises(UsnError, match=message):
        load_expert(tmp_path / "model.zip")


def test_the_user_may_say_that_only_rewards_were_normalised(tmp_path):
    PPO("MlpPolicy", normalised_pole(), n_steps=64).learn(64).save(tmp_path / "model.zip")
    assert len(load_expert(tmp_path / "model.zip", raw_observations=True)) == 1


@pytest.mark.parametrize(("trained_return", "is_warned"), [(500.0, True), (9.0, False)])
def test_a_q_network_that_plays_far_worse_than_in_training_is_named(
    trained_return, is_warned, tmp_path, capsys
):
    """DQN's zip looks the same with VecNormalize as without."""
    model = DQN("MlpPolicy", "CartPole-v1", seed=0).learn(50)
    assert model.ep_info_buffer
    model.ep_info_buffer = deque(own | {"r": trained_return} for own in model.ep_info_buffer)
    model.save(tmp_path / "model.zip")
    adopt_expert(load_expert(tmp_path / "model.zip"), EnvironmentSettings(id="CartPole-v1"))
    assert ("against 500 in its last training episodes" in capsys.readouterr().err) == is_warned
