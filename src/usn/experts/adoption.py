"""Making a supplied expert a task's own."""

from usn.config.tasks import EnvironmentSettings
from usn.environments.fit import fit_task
from usn.environments.rollouts import Simulator, random_actor
from usn.policies.policy import PolicyStack
from usn.runtime.progress import console
from usn.runtime.seeds import episode_seeds, random_stream

TRIAL_EPISODES = 10


def adopt_expert(expert: PolicyStack, environment: EnvironmentSettings) -> PolicyStack:
    """Check that it fits, and say so if it plays far worse here than it did in training."""
    task = fit_task(environment, expert.description, "the supplied expert")
    adopted = expert.described(**vars(task))
    policy = adopted.member()
    if (trained := expert.description.provenance.get("training_return")) is not None:
        seeds = episode_seeds("checkpoint_choice", 0, TRIAL_EPISODES)
        at_random = random_actor(task.action_space, random_stream(0, "random_policy"))
        with Simulator(task, TRIAL_EPISODES) as simulator:
            own, chance = (simulator.returns(a, seeds).mean() for a in (policy.labels, at_random))
        if chance < trained and own - chance < (trained - chance) / 2:
            console.print(
                f"The supplied expert scores {own:.3g} on {task.id}, against {trained:.3g} in its "
                "last training episodes. If it was trained under VecNormalize or another wrapper, "
                "it is no expert here: record it yourself, and give the task a recordings_file.",
                style="yellow",
            )
    return adopted
