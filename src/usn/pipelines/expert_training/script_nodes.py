from typing import TYPE_CHECKING

from usn.config.registry import PluginSettings
from usn.config.tasks import EnvironmentSettings
from usn.runtime.digits import return_decimals
from usn.runtime.progress import console

if TYPE_CHECKING:
    import pandas as pd

TRIAL_EPISODES = 10


def try_expert(expert: PluginSettings, environment: EnvironmentSettings) -> "pd.DataFrame":
    """A script has nothing to learn, so this stage only shows how it plays."""
    import pandas as pd

    from usn.environments.evaluation import Scores
    from usn.environments.rollouts import Simulator
    from usn.experts.scripted import ScriptedExpert
    from usn.runtime.seeds import episode_seeds

    seeds = episode_seeds("checkpoint_choice", 0, TRIAL_EPISODES)
    with Simulator(environment, TRIAL_EPISODES) as simulator:
        actor = ScriptedExpert(expert, simulator.task)
        scores = Scores.of(simulator.play(actor, seeds, keep_observations=False))
    mean = scores.returns.mean()
    outcome = f"scored {mean:z.{return_decimals([mean])}f} over {TRIAL_EPISODES} episodes"
    if scores.successes is not None:
        outcome += f", and succeeded in {scores.successes.sum()}"
    console.print(f"The {environment.id} expert {outcome}.")
    return pd.DataFrame([{"expert": expert.kind, "episodes": TRIAL_EPISODES} | scores.means()])
