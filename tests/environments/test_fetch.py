"""The simulated arm, its scripted expert and its study's faults."""

import sys
from importlib.util import find_spec

import numpy as np
import pytest

from usn import UsnError
from usn.config.tasks import RecordingSettings
from usn.environments.factory import describe_task
from usn.environments.recording import record
from usn.experts.scripted import ScriptedExpert
from usn.noise import add_fault
from usn.project.folder import shipped_conf
from usn.project.parameters import read_parameters
from usn.runtime.seeds import episode_seeds

ROBOT = "usn/FetchPickAndPlace-v0"
STUDY = read_parameters(str(shipped_conf()), "pick_and_place")
needs_robot = pytest.mark.skipif(
    sys.version_info >= (3, 13) and not find_spec("mujoco"), reason="MuJoCo has no wheel"
)


@pytest.fixture(scope="module")
def recording():
    task = describe_task(ROBOT)
    expert = ScriptedExpert(STUDY.tasks["pick_and_place"].expert, task)
    return record(expert, task, RecordingSettings(episodes=8))


def test_without_the_extra_the_error_names_it(monkeypatch):
    monkeypatch.delitem(sys.modules, "usn.environments.fetch", raising=False)
    monkeypatch.setitem(sys.modules, "mujoco", None)
    with pytest.raises(UsnError, match="v0': it needs usn's `robot` extra"):
        describe_task(ROBOT)


@needs_robot
def test_the_expert_carries_the_block_from_the_table_to_its_goal(recording):
    heights = recording.observation_space.as_table(recording.states)["achieved_goal[2]"]
    np.testing.assert_allclose(heights[recording.first_rows], 0.425, atol=0.005)
    assert heights.max() > 0.55 and (recording.rewards[recording.last_rows] == 0).all()


@needs_robot
def test_from_one_start_it_gives_exactly_the_public_tasks_numbers(recording):
    from usn.environments.fetch import FetchPickAndPlace, MujocoFetchPickAndPlaceEnv, mujoco

    ours, neighbour, theirs = FetchPickAndPlace(), FetchPickAndPlace(), MujocoFetchPickAndPlaceEnv()
    for env in (ours, neighbour, theirs):
        env.reset(seed=episode_seeds("recording", 0)[0])
    theirs.data.qpos[:], theirs.data.qvel[:] = ours.data.qpos, ours.data.qvel
    mujoco.mj_forward(theirs.model, theirs.data)
    for action in recording.actions[:50]:
        # Neither a copy that shares its model, nor being filmed, may change an episode.
        neighbour.step(-action)
        ours._render_callback()
        np.testing.assert_equal(own := ours.step(action), theirs.step(action))
    assert own[-1]["is_success"]


@needs_robot
@pytest.mark.parametrize("noise", STUDY.study.noise)
def test_each_of_the_studys_faults_touches_its_share_of_the_episodes(recording, noise):
    settings = STUDY.noise_kinds[noise].model_dump(exclude_unset=True)
    faulty = add_fault(recording, rate=0.25, **settings)
    assert len(set(recording.episodes[faulty.is_wrong])) == 2


def test_the_tuning_shares_no_seed_or_recording_with_the_study():
    tuning = read_parameters(str(shipped_conf()), "pick_and_place_tuning")
    assert not set(tuning.study.seeds) & set(STUDY.study.seeds) and tuning.study.rates == (0,)
    assert len({p.tasks[p.study.tasks[0]].recording.seed for p in (tuning, STUDY)}) == 2
