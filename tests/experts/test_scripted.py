"""Experts that are a user's function or class."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from tests.docs.test_extending import FILES
from usn import UsnError
from usn.analysis.compounding.drift import Play
from usn.config.base import parse_settings
from usn.config.tasks import RecordingSettings, TaskSettings
from usn.environments.factory import Task
from usn.environments.recording import record
from usn.environments.rollouts import Simulator
from usn.experts.acting import label_recording
from usn.experts.scripted import ScriptedExpert


def scripted(kind, environment="CartPole-v1", **keywords):
    values = {"environment": {"id": environment}, "expert": {"kind": kind, **keywords}}
    task = parse_settings(TaskSettings, values)
    return ScriptedExpert(task.expert, Task.of(task.environment))


def recorded(expert, episodes=4, seed=0):
    return record(expert, expert.task, RecordingSettings(episodes=episodes, seed=seed))


def toss(observation, rng, heads=0.5):
    return rng.random() < heads


class Alternating:
    def __init__(self, first=0):
        self.steps = first - 1

    def __call__(self, observation):
        self.steps += 1
        return self.steps % 2


def test_an_episodes_draws_depend_on_its_seed_and_not_on_its_neighbours():
    few, many, other = (recorded(scripted(toss), *how) for how in [(2,), (6,), (2, 1)])
    assert few.actions.tolist() == many.actions[: len(few)].tolist() != other.actions.tolist()
    assert recorded(scripted(toss, heads=1)).actions.all()


def test_the_manuals_expert_balances_the_pole():
    exec(FILES["src/pilots.py"], made := {"__name__": "manual"})
    assert recorded(scripted(made["balance"], slips=0.02)).finished_returns().mean() > 400


def test_a_class_remembers_only_its_own_episode():
    data = recorded(scripted(Alternating, first=1))
    steps = np.arange(len(data)) - data.first_rows[data.episodes]
    assert len(set(np.bincount(data.episodes))) > 1 and (data.actions != steps % 2).all()


def test_it_labels_another_players_episodes_in_order():
    played = recorded(scripted(toss))
    steps = np.arange(len(played)) - played.first_rows[played.episodes]
    assert (label_recording(scripted(Alternating), played, 0) == steps % 2).all()


def test_the_drift_shows_it_every_step_of_an_episode_that_is_only_sampled():
    expert = scripted(Alternating, "usn/EndlessCartPole-v0")
    with Simulator(expert.task, 2) as simulator:
        play = Play(simulator, expert, range(3), onlooker=expert)
    assert play.disagreement(expert, [512], np.not_equal) == [0]


@pytest.mark.parametrize(
    ("observations", "actions"),
    [
        (spaces.Discrete(3, start=2), spaces.Discrete(3, start=-1)),
        (spaces.Box(0, 255, (8, 8, 3), np.uint8), spaces.MultiBinary(2)),
        (spaces.Box(0, 1, (2, 2)), spaces.MultiDiscrete([2, 3])),
        (
            spaces.Dict(arm=spaces.Box(0, 1, (2,)), gear=spaces.Discrete(2)),
            spaces.Box(0, 1, (2, 2)),
        ),
    ],
)
def test_it_deals_in_the_environments_own_values(observations, actions):
    shown, seen, chosen, taken = [], [], [], []

    class Echo(gym.Env):
        observation_space, action_space = observations, actions

        def reset(self, *, seed=None, options=None):
            shown.append(observations.sample())
            return shown[-1], {}

        def step(self, action):
            taken.append(action)
            return self.reset()[0], 0.0, len(taken) == 5, False, {}

    def choose(observation):
        seen.append(observation)
        chosen.append(actions.sample())
        return chosen[-1]

    recorded(scripted(choose, Echo), episodes=1)
    np.testing.assert_equal((seen, chosen), (shown[:-1], taken))


def test_a_continuous_action_is_recorded_as_it_was_played():
    assert (recorded(scripted(lambda _: 9, "Pendulum-v1"), 1).actions == 2).all()


@pytest.mark.parametrize(
    ("environment", "action"),
    [
        *(("CartPole-v1", action) for action in (2, 0.5, None, "left", [0, 1])),
        *(("Pendulum-v1", action) for action in ([np.nan], [0, 0])),
    ],
)
def test_what_is_no_action_is_refused(environment, action):
    with pytest.raises(UsnError, match="which is no action of"):
        recorded(scripted(lambda _: action, environment))


@pytest.mark.parametrize(
    ("kind", "keywords", "message"),
    [
        ("absent_pilots.fly", {}, "cannot import absent_pilots.fly"),
        ("math.pi", {}, "must be a function"),
        ("pathlib.Path", {}, "must be a function"),
        (toss, {"head": 1}, "unexpected keyword argument 'head'"),
        (toss, {"rng": 1}, "recording.seed"),
        (Alternating, {"last": 1}, "unexpected keyword argument 'last'"),
        ("pppo", {}, "import path"),
    ],
)
def test_what_is_no_expert_is_refused(kind, keywords, message):
    with pytest.raises(UsnError, match=message):
        scripted(kind, **keywords).begin([0])
