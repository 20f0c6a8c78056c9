"""From a DataFrame to a scored policy, with no simulator."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import usn
from tests.toy import best_actions, toy_demonstrations, toy_observations
from usn.demonstrations import import_demonstrations

NAMES = np.array(["left", "right", "up"])
QUICK = {"extends": "bc", "training": {"hidden": [16], "updates": 300, "learning_rate": 0.02}}


def table(n_rows=2000, seed=0):
    data = toy_demonstrations(n_rows, seed=seed)
    frame = pd.DataFrame(data.observations, columns=["obs_a", "obs_b", "obs_c", "obs_d"])
    return frame.assign(action=NAMES[data.actions], episode=data.episodes + 1000)


@pytest.fixture(scope="module")
def policy():
    return usn.train(table(), QUICK)


def test_columns_are_matched_by_name(policy):
    unseen = table(300, seed=1)
    shuffled = unseen[unseen.columns[::-1]]
    assert (NAMES[policy.predict(shuffled)] == unseen["action"]).mean() > 0.9
    scores = usn.evaluate(policy, demonstrations=shuffled)
    assert scores == usn.evaluate(policy, demonstrations=unseen) and not scores["in_sample"]
    assert scores["accuracy"] == (NAMES[policy.predict(unseen)] == unseen["action"]).mean()


def test_actions_are_matched_by_name_when_a_file_lacks_one(policy):
    unseen = table(300, seed=1).query("action != 'left'")
    scores = usn.evaluate(policy, demonstrations=unseen)
    hits = NAMES[policy.predict(unseen)] == unseen["action"]
    assert scores["recall"] == pytest.approx(hits.groupby(unseen["action"]).mean().to_dict())
    assert scores["support"] == unseen["action"].value_counts().to_dict()


def test_held_out_accuracy_is_not_fooled_by_memorising(capsys):
    """Each episode repeats one state and one random label, so a split by rows would score 1."""
    stream, episodes = np.random.default_rng(0), np.arange(1000) // 10
    data = replace(
        toy_demonstrations(1000, episode_length=10),
        observations=stream.normal(size=(100, 20)).astype(np.float32)[episodes],
        actions=stream.integers(3, size=100)[episodes],
    )
    policy = usn.train(
        data, {"training": {"updates": 200, "early_stopping_below": 0, "learning_rate": 0.01}}
    )
    assert policy.held_out["episodes"] == 20 and policy.held_out["accuracy"] < 0.6
    again = usn.evaluate(policy, demonstrations=data)
    assert again["accuracy"] == 1 and again["in_sample"]
    assert "trained on these very steps" in capsys.readouterr().err


def test_holding_out_leaves_the_policy_as_it_would_be(policy):
    alone = usn.train(table(), QUICK, held_out=False)
    states = toy_observations(200, seed=3)
    assert alone.held_out is None
    np.testing.assert_allclose(alone.probabilities(states), policy.probabilities(states), atol=1e-3)


def test_a_split_keeps_episodes_whole_with_their_ids():
    whole = import_demonstrations(table()).demonstrations
    kept, held = whole.split(seed=1)
    assert (kept.n_episodes, held.n_episodes) == (80, 20)
    assert sorted([*kept.source_episodes, *held.source_episodes]) == list(range(1000, 1100))
    np.testing.assert_array_equal(whole.observations[held.source_rows], held.observations)
    first, last = toy_demonstrations(100, episode_length=100).split()
    assert (len(first), len(last)) == (80, 20) and not first.terminated.any()


@pytest.mark.parametrize("stray", [1e6, -9999])
def test_a_stray_value_does_not_set_its_columns_scale(stray):
    data, unseen = toy_demonstrations(20_000), toy_observations(2000, seed=1)
    data.observations[123, 0] = stray
    usn.train(data, "bc", updates=600, held_out=False).save("policy")
    assert (usn.load_policy("policy").predict(unseen) == best_actions(unseen)).mean() > 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "bc_uns"}, "did you mean 'bc_usn'"),
        ({"method": {"objective": {"kind": "gec"}}}, "did you mean 'gce'"),
        ({"method": {"trainig": {}}}, "did you mean 'training'"),
        ({"updates": 0}, "greater than 0"),
        ({"seed": -1}, "the seed must be"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(usn.UsnError, match=message):
        usn.train(toy_demonstrations(40), **options)
