"""The Atari experts that come with usn."""

import pytest

from usn import UsnError
from usn.config.tasks import EnvironmentSettings
from usn.environments.fit import fit_task
from usn.environments.rollouts import Simulator, random_actor
from usn.experts.pretrained import load_pretrained, shipped_games
from usn.project.folder import shipped_conf
from usn.project.parameters import read_parameters
from usn.runtime.seeds import random_stream

TASKS = {
    task.environment.id: task
    for task in read_parameters(str(shipped_conf()), None).tasks.values()
    if getattr(task.expert, "pretrained", False)
}
QBERT = TASKS["ALE/Qbert-v5"]


@pytest.mark.parametrize("game", shipped_games())
def test_a_shipped_expert_has_a_task_and_beats_random_play(game):
    task = TASKS[game]
    expert = load_pretrained(task.environment, task.expert).member()
    at_random = random_actor(expert.description.n_actions, random_stream(0, "random_policy"))
    with Simulator(task.environment, 2) as simulator:
        own, chance = (simulator.returns(a, [0, 1]).mean() for a in (expert.labels, at_random))
    assert own > 2 * chance > 0


def test_settings_that_it_was_not_trained_with_are_refused():
    with pytest.raises(UsnError, match=r"has seed 0, not 1.*pretrained: false"):
        load_pretrained(QBERT.environment, QBERT.expert.model_copy(update={"seed": 1}))
    with pytest.raises(UsnError, match="only for the RAM of"):
        load_pretrained(EnvironmentSettings(id="ALE/Qbert-v5"), QBERT.expert)


def test_one_games_ram_is_not_taken_for_anothers():
    expert = load_pretrained(QBERT.environment, QBERT.expert)
    other = EnvironmentSettings(id="ALE/AirRaid-v5", kwargs={"obs_type": "ram"})
    with pytest.raises(UsnError, match="made on ALE/Qbert-v5"):
        fit_task(other, expert.description, "the expert")
