from typing import TYPE_CHECKING

from usn.config.tasks import DQNSettings, EnvironmentSettings, PPOSettings
from usn.runtime.checkpoints import current_checkpoint
from usn.runtime.digits import return_decimals
from usn.runtime.progress import console

if TYPE_CHECKING:
    from usn.policies.policy import PolicyStack


def train_expert(
    environment: EnvironmentSettings, settings: PPOSettings | DQNSettings, device: str
) -> "PolicyStack":
    from usn.experts import training

    expert = training.train_expert(environment, settings, current_checkpoint(), device)
    best = expert.description.members[0]
    decimals = return_decimals([best["mean_return"]])
    outcome = f"scored {best['mean_return']:z.{decimals}f} after {best['steps']:,} steps"
    if expert.description.provenance["reached_target"]:
        console.print(f"The {environment.id} expert {outcome}.")
    else:
        console.print(
            f"The {environment.id} expert did not reach its target return of "
            f"{settings.target_return:g}. Its best checkpoint, which {outcome}, is used instead. "
            "Raise the expert's max_steps to train for longer.",
            style="yellow",
        )
    return expert


def adopt_expert(expert: "PolicyStack", environment: EnvironmentSettings) -> "PolicyStack":
    from usn.experts import adoption

    return adoption.adopt_expert(expert, environment)
