"""From a CSV to a policy that is evaluated and exported."""

import json
import subprocess
import sys
from pathlib import Path

import imageio.v2 as imageio
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from click.testing import CliRunner

import usn
from tests.frames import lamp_demonstrations
from tests.toy import toy_demonstrations
from usn.cli import main
from usn.config.tasks import EnvironmentSettings, RecordingSettings
from usn.demonstrations import write_demonstrations
from usn.environments.recording import record


def usn_json(*arguments):
    result = CliRunner().invoke(main, [*arguments, "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def balance(observations):
    return (observations[:, 2] + 0.5 * observations[:, 3] > 0).astype(int)


def test_noisy_recordings_become_a_policy_that_balances():
    clean = record(balance, EnvironmentSettings(id="CartPole-v1"), RecordingSettings(steps=2500))
    noisy = usn.noise.corrupt_actions(
        clean.observations, clean.actions, n_actions=2, kind="symmetric", rate=0.3
    )
    table = (
        pd.DataFrame(clean.observations)
        .add_prefix("obs_")
        .assign(action=noisy, episode=clean.episodes)
    )
    table.to_csv("mine.csv", index=False)

    assert usn_json("import", "mine.csv", "mine.parquet", "--env", "CartPole-v1")["steps"] == 2500
    usn_json(
        "train", "mine.parquet", "--method", "bc_relabel", "--out", "policy", "--updates", "1000"
    )
    assert usn_json("evaluate", "policy", "--episodes", "3")["mean_return"] > 300
    assert usn.load_policy("policy").description.action_names == ("push left", "push right")


@pytest.mark.parametrize("method", ["bc", "bcq"])
def test_the_exported_policy_picks_the_same_actions(method):
    data = toy_demonstrations()
    write_demonstrations(data, "toy.parquet")
    usn_json("train", "toy.parquet", "--method", method, "--out", "policy", "--updates", "50")
    usn_json("export", "policy", "policy.onnx")

    session, policy = onnxruntime.InferenceSession("policy.onnx"), usn.load_policy("policy")
    actions, probabilities = session.run(None, {"observations": data.observations})
    np.testing.assert_array_equal(actions, policy.predict(data.observations))
    np.testing.assert_allclose(probabilities, policy.probabilities(data.observations), atol=1e-5)
    assert session.run(None, {"observations": data.observations[:1]})[0].shape == (1,)
    assert str(Path(usn.__file__).parent).encode() not in Path("policy.onnx").read_bytes()


@pytest.mark.parametrize(("flags", "hidden"), [([], (256,)), (["--task", "cartpole"], (64, 64))])
def test_frames_get_a_games_network_unless_a_task_is_named(flags, hidden):
    write_demonstrations(lamp_demonstrations(50), "game.parquet")
    usn_json("train", "game.parquet", "--method", "bc", "--out", "policy", "--updates", "2", *flags)
    assert usn.load_policy("policy").description.hidden == hidden


def test_a_video_has_a_frame_for_each_step():
    falls = record(
        lambda o: 1 - balance(o),
        EnvironmentSettings(id="CartPole-v1"),
        RecordingSettings(steps=200),
    )
    write_demonstrations(falls, "falls.parquet")
    usn_json("train", "falls.parquet", "--method", "bc", "--out", "policy", "--updates", "50")
    steps = usn_json("evaluate", "policy", "--episodes", "1", "--video", "one.mp4")["mean_return"]
    with imageio.get_reader("one.mp4") as video:
        assert video.count_frames() == steps


SAVED_POLICY = str(Path(__file__).parents[1] / "learners/policy_format_1")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train toy.parquet --method bc_uns --out p", "did you mean 'bc_usn'"),
        ("train toy.parquet --method bc --out p --task cartpol", "did you mean 'cartpole'"),
        ("train absent.parquet --method bc --out p", "absent.parquet does not exist"),
        (
            "train toy.parquet --method bc --out p --env Acrobot-v1",
            "4 features and 3 actions, but Acrobot-v1 has 6 features",
        ),
        ("train toy.parquet --method bc_relabel_trusted --out p", "usn audit --trusted"),
        ("evaluate . --env CartPole-v1", "is not a saved policy"),
        ("evaluate SAVED", "Name one with --env"),
        ("evaluate SAVED --env CartPole-v1", "but CartPole-v1 has 4 features and 2 actions"),
        ("evaluate SAVED --env Pendulum-v1", "but Pendulum-v1 has 3 features and the actions Box"),
        ("sweep", "usn init"),
    ],
)
def test_bad_input_gets_one_message(arguments, message):
    write_demonstrations(toy_demonstrations(40), "toy.parquet")
    words = [SAVED_POLICY if word == "SAVED" else word for word in arguments.split()]
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == 1 and message in result.stderr and result.stdout == ""


def test_init_will_not_overwrite_a_project():
    assert [CliRunner().invoke(main, ["init", "mine"]).exit_code for _ in range(2)] == [0, 1]


def test_help_and_the_library_import_nothing_that_they_do_not_need():
    script = """
import sys, usn.cli
usn.cli.main(["--help"], standalone_mode=False)
assert not {"torch", "mlflow", "d3rlpy", "pandas"} & set(sys.modules)
"""
    library = """
import sys, usn.audit, usn.analysis.report, usn.experts.training, usn.learners.training
assert not {"kedro", "mlflow"} & set(sys.modules)
"""
    for code in (script, library):
        done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def test_an_online_method_trains_from_one_episode_in_the_files_own_environment():
    episode = record(balance, EnvironmentSettings(id="CartPole-v1"), RecordingSettings(episodes=1))
    write_demonstrations(episode, "one.parquet")
    budget = ["--updates", "100", "--steps", "2048"]
    usn_json("train", "one.parquet", "--method", "gail_usn", "--out", "policy", *budget)
    assert usn.load_policy("policy").description.provenance["method"]["learner"]["steps"] == 2048

    write_demonstrations(toy_demonstrations(), "toy.parquet")
    refused = CliRunner().invoke(main, ["train", "toy.parquet", "--method", "ril", "--out", "p"])
    assert refused.exit_code and "Name it with --env" in refused.output
