import io
from dataclasses import replace

import numpy as np
import pytest

import usn
from usn.config.tasks import EnvironmentSettings, PPOSettings, RecordingSettings
from usn.demonstrations import import_demonstrations, read_demonstrations, write_demonstrations
from usn.environments.factory import describe_task, make_environment
from usn.environments.filming import film
from usn.environments.fit import fit_task
from usn.environments.recording import record
from usn.environments.rollouts import Simulator, random_actor
from usn.experts.training import train_expert
from usn.policies.encoders import RamEncoder

GAMES = {
    "Qbert": 6,
    "Seaquest": 18,
    "Hero": 18,
    "Assault": 7,
    "Alien": 18,
    "AirRaid": 6,
    "NameThisGame": 6,
}
SHORT_QBERT = EnvironmentSettings(id="ALE/Qbert-v5", kwargs={"max_episode_steps": 70})


@pytest.mark.parametrize(("game", "n_actions"), GAMES.items())
def test_each_game_steps(game, n_actions):
    with make_environment(f"ALE/{game}-v5") as env:
        states = [env.reset(seed=0)[0], *(env.step(step % n_actions)[0] for step in range(60))]
        assert env.action_space.n == n_actions
    assert states[-1].shape == (4, 84, 84) and states[-1].dtype == np.uint8
    assert (states[0] == states[0][0]).all() and (states[-1] != states[0]).any()
    np.testing.assert_array_equal(states[-1][:3], states[-2][1:])


@pytest.mark.parametrize("obs_type", ["grayscale", "ram"])
def test_a_score_is_a_whole_unclipped_game_and_an_experts_training_episode_is_a_life(obs_type):
    def play(**options):
        stream, rewards, ended = np.random.default_rng(0), [], False
        with make_environment("ALE/Qbert-v5", {"obs_type": obs_type}, **options) as env:
            env.reset(seed=0)
            while not ended:
                _, reward, ended, _, info = env.step(stream.integers(6))
                rewards.append(reward)
            return max(rewards), info["lives"], env.reset()[1]["lives"]

    best, *lives = play()
    assert best >= 25 and lives == [0, 4]
    assert play(for_expert=True) == (1, 3, 3)


def test_a_game_in_a_batch_is_the_game_alone():
    def by_pixels(states):
        return states.sum((1, 2, 3)) % 6

    with Simulator(SHORT_QBERT, 2) as simulator:
        first, second = simulator.play(by_pixels, [5, 2**50])
        (again,) = simulator.play(by_pixels, [2**50])
    assert again.actions == second.actions != first.actions


def test_a_saved_recording_rebuilds_every_state_that_the_actor_saw():
    seen, actor = [], random_actor(6, np.random.default_rng(0))

    def watching(states):
        seen.append(states.copy())
        return actor(states)

    write_demonstrations(
        record(watching, SHORT_QBERT, RecordingSettings(episodes=2)), file := io.BytesIO()
    )
    loaded = read_demonstrations(file)
    assert loaded.observations.shape == (140, 84, 84)
    by_episode = np.stack(seen, axis=1)
    np.testing.assert_array_equal(loaded.states[:], by_episode.reshape(140, 4, 84, 84))

    following, known = loaded.next_states()
    assert known.all()
    np.testing.assert_array_equal(following[np.arange(70, 139)], by_episode[1, 1:])
    last = following[np.array([69])][0]
    np.testing.assert_array_equal(last, [*by_episode[0, -1, 1:], loaded.final_observations[0]])
    assert replace(loaded, final_observations={}).next_states()[1].sum() == 138


@pytest.mark.parametrize(
    ("env_id", "kwargs", "message"),
    [
        ("ALE/Qbert-v5", {"frameskip": 3}, "made with frameskip 4, but ALE/Qbert-v5 is set to 3"),
        ("ALE/Qbert-v5", {"full_action_space": True}, "full_action_space False"),
        ("ALE/AirRaid-v5", {}, "made on ALE/Qbert-v5, not on ALE/AirRaid-v5"),
        ("CartPole-v1", {}, "has frames of shape .* but CartPole-v1 has 4 features"),
    ],
)
def test_other_frames_or_actions_are_refused(env_id, kwargs, message):
    task = describe_task("ALE/Qbert-v5")
    fit_task(SHORT_QBERT, task, "it")
    with pytest.raises(usn.UsnError, match=message):
        fit_task(describe_task(env_id, kwargs), task, "it")


@pytest.mark.parametrize(
    ("env_id", "kwargs", "message"),
    [
        ("ALE/qbert-v5", {}, "ALE/Qbert-v5"),
        ("QbertNoFrameskip-v4", {}, "named like ALE/Qbert-v5"),
        ("ALE/Qbert-v5", {"frame_skip": 2}, "frameskip"),
    ],
)
def test_a_misspelt_game_or_setting_is_refused(env_id, kwargs, message):
    with pytest.raises(usn.UsnError, match=message):
        make_environment(env_id, kwargs)


def test_stacks_import_as_single_frames_unless_that_would_lose_some():
    recorded = record(
        random_actor(6, np.random.default_rng(0)), SHORT_QBERT, RecordingSettings(episodes=1)
    )

    def imported(states, actions):
        np.savez("game.npz", observations=states, actions=actions)
        return import_demonstrations("game.npz", env_id=SHORT_QBERT.id).demonstrations

    for states in (
        recorded.states[:],
        np.moveaxis(recorded.states[:], 1, -1),
        recorded.observations,
    ):
        np.testing.assert_array_equal(
            imported(states, recorded.actions).states[:], recorded.states[:]
        )
    with pytest.raises(usn.UsnError, match="does not follow from the row before"):
        imported(recorded.states[::2], recorded.actions[::2])

    write_demonstrations(recorded, "game.parquet")
    with pytest.raises(usn.UsnError, match="made on ALE/Qbert-v5, not on ALE/AirRaid-v5"):
        import_demonstrations("game.parquet", env_id="ALE/AirRaid-v5")


QBERT_RAM = EnvironmentSettings(
    id="ALE/Qbert-v5", kwargs={"obs_type": "ram", "max_episode_steps": 70}
)


def test_an_expert_on_ram_is_recorded_cloned_and_played_again():
    sizes = {"max_steps": 128, "n_envs": 2, "n_steps": 64, "choice_episodes": 1, "hidden": [8]}
    expert = train_expert(QBERT_RAM, PPOSettings(target_return=1e6, **sizes)).member(0)
    write_demonstrations(record(expert.labels, QBERT_RAM, RecordingSettings(episodes=2)), "ram.pq")
    recorded = read_demonstrations("ram.pq")
    assert recorded.observation_shape == (128,) and recorded.observation_space.is_ram
    np.testing.assert_array_equal(expert.predict(recorded.observations), recorded.actions)

    usn.train(recorded, method="bc", updates=20).save("clone")
    clone = usn.load_policy("clone")
    assert clone.network.encoder.scaling["mean"].shape == (128 + 1024,)
    assert len(usn.evaluate(clone, episodes=1)["returns"]) == 1


def test_every_family_learns_from_ram():
    actor = random_actor(6, np.random.default_rng(0))
    recorded = record(actor, QBERT_RAM, RecordingSettings(episodes=1))
    online = {"learner": {"steps": 16, "generator": {"n_envs": 1, "n_steps": 16}}}
    for method, own in {"bcq_usn": {}, "uwac": {}, "cql_usn": {}, "ril_co": online}.items():
        training = {"hidden": [8], "early_stopping_below": 0}
        policy = usn.train(recorded, {"extends": method, "training": training, **own}, updates=3)
        assert np.isfinite(policy.probabilities(recorded.observations)).all()


def test_ram_is_read_as_bytes_and_bits():
    features = RamEncoder.measure(np.float32([[5, 255]]))["mean"].tolist()
    assert features == pytest.approx([5 / 255, 1, 1, 0, 1, *[0] * 5, *[1] * 8])


@pytest.mark.parametrize("game", ["Alien", "AirRaid"])
def test_a_filmed_game_has_the_frames_that_a_policy_is_shown(game):
    kwargs = {"noop_max": 0, "repeat_action_probability": 0, "max_episode_steps": 80}
    environment, short = (
        EnvironmentSettings(id=f"ALE/{game}-v5", kwargs=kwargs),
        RecordingSettings(steps=80),
    )
    played, shown = (
        record(random_actor(6, np.random.default_rng(0)), own, short, [0])
        for own in (environment.from_ram(), environment)
    )
    filmed = film(played, [0], environment)
    assert filmed.environment == shown.environment and filmed.observations.std(0).max() > 10
    np.testing.assert_allclose(filmed.observations, shown.observations, atol=1)
