"""Every kind of space, from a recording to an exported policy."""

import shutil
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest

import usn
from tests import ring
from tests.project import Project
from usn.config.tasks import EnvironmentSettings, RecordingSettings
from usn.demonstrations import read_demonstrations, write_demonstrations
from usn.environments.factory import Task
from usn.environments.recording import record
from usn.spaces.states import to_states

SMALL = {"hidden": [32], "channels": [8, 8], "updates": 120, "learning_rate": 0.01}
METHOD = {"training": SMALL | {"batch_size": 32, "early_stopping_below": 0}}


def recording(sees, takes, steps=400, random_share=0.0):
    task = Task.of(EnvironmentSettings(**ring.settings(sees, takes)))
    places = to_states(task.observation_space, [ring.OBSERVATIONS[sees][1](p) for p in range(8)])
    flat = places.values.reshape(8, -1)

    def expert(states):
        return (states.reshape(len(states), 1, -1) == flat).all(-1).argmax(1) % 4

    def actor(states):
        explores = stream.random(len(states)) < random_share
        return np.where(explores, stream.integers(4, size=len(states)), expert(states))

    stream = np.random.default_rng(0)
    return record(actor, task, RecordingSettings(steps=steps))


def with_noise(demonstrations, rate=0.2):
    labels = usn.noise.corrupt_actions(
        demonstrations.observations,
        demonstrations.actions,
        n_actions=4,
        kind="symmetric",
        rate=rate,
    )
    return replace(demonstrations, actions=labels)


@pytest.mark.parametrize(("sees", "takes"), ring.PAIRINGS)
def test_it_is_stored_repaired_learned_played_and_exported(sees, takes):
    clean = recording(sees, takes, steps=2400, random_share=0.4)
    write_demonstrations(with_noise(clean), "demos.parquet")
    stored = read_demonstrations("demos.parquet")
    assert stored.observation_space == clean.observation_space
    repaired = replace(stored, actions=usn.audit.repair_labels(stored))
    assert (repaired.actions == clean.actions).mean() > 0.97

    usn.train(repaired, METHOD).save("policy")
    policy = usn.load_policy("policy")
    assert usn.evaluate(policy, ring.Ring, episodes=4)["mean_return"] == ring.STEPS
    assert usn.evaluate(policy, demonstrations=recording(sees, takes))["accuracy"] == 1
    # A user's own loop, with nothing of ours between the policy and the environment.
    env = ring.Ring(sees, takes)
    assert all(env.step(policy.predict(env.reset(seed=seed)[0]))[1] for seed in range(8))

    policy.export("policy.onnx")
    session = onnxruntime.InferenceSession("policy.onnx")
    exported, _ = session.run(None, {"observations": clean.observations[:20]})
    np.testing.assert_array_equal(
        exported, clean.action_space.values[policy.labels(clean.states[:20])]
    )


@pytest.mark.parametrize("sees", ["grid", "screen"])
def test_images_are_audited_by_what_the_step_did(sees):
    """The demonstrator acts at random, so the state alone says nothing."""
    clean = recording(sees, "discrete", steps=1500, random_share=1)
    audit = usn.audit.audit_labels(with_noise(clean, 0.25))
    assert (audit.relabelled.actions == clean.actions).mean() > 0.95
    assert audit.estimated_noise_rate == pytest.approx(0.25, abs=0.05)


def test_a_dict_is_played_by_its_keys_whatever_their_order():
    policy = usn.train(recording("dict", "discrete"), METHOD)
    other_order = ring.settings("dict", "discrete", reverses_keys=True)
    assert usn.evaluate(policy, other_order, episodes=8)["mean_return"] == ring.STEPS


def test_labels_from_zero_on_a_task_that_counts_from_one_are_not_taken_silently(capsys):
    plain = replace(recording("vector", "discrete"), environment=None)
    policy = usn.train(plain, METHOD, held_out=False)
    usn.evaluate(policy, ring.settings("vector", "from_one"), episodes=1)
    assert "0 is played as 1" in capsys.readouterr().err
    with pytest.raises(
        usn.UsnError, match=r"MultiBinary\(2\), but .* has 8 features and 4 actions"
    ):
        pressing = usn.train(recording("vector", "buttons"), METHOD)
        usn.evaluate(pressing, ring.settings("vector", "discrete"))


def test_a_study_takes_every_space_through_every_stage(tmp_path):
    shared = {"target_return": 9, "max_steps": 64, "choice_episodes": 1, "hidden": [8]}
    experts = [{"kind": "ppo", "n_envs": 2, "n_steps": 32, "batch_size": 32}, {"kind": "dqn"}]
    tasks = {
        sees: {
            "environment": ring.settings(sees, takes) | {"id": "ring.Ring"},
            "expert": shared | experts[index % 2] | {"channels": [4]},
            "recording": {"steps": 60},
        }
        for index, (sees, takes) in enumerate(ring.PAIRINGS)
    }
    online = {"steps": 32, "agent_noise": "executed", "curve_episodes": 1}
    online |= {"generator": {"n_envs": 2, "n_steps": 16, "batch_size": 32, "n_epochs": 1}}
    also = [{"tasks": ["dict", "grid"], "methods": ["bcq_usn", "gail"]}]
    changes = {
        "study": {
            "tasks": list(tasks),
            "rates": [0.2],
            "methods": ["bc"],
            "seeds": 1,
            "also": also,
        },
        "tasks": tasks,
        "training": {"updates": 5, "channels": [4]},
        "methods": {"gail": {"learner": online}},
        "evaluation": {"episodes": 1},
    }
    project = Project.create(tmp_path / "project", changes)
    shutil.copy(ring.__file__, project.root / "src")
    project.run("kedro", "run")
    results = project.table()
    assert len(results) == len(tasks) + 4 and results["mean_return"].between(0, ring.STEPS).all()
