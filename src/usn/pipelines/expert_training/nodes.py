from typing import TYPE_CHECKING

from usn.config.names import ExpertNumbers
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
    _announce(expert, f"The {environment.id} expert", settings.target_return)
    return expert


def train_more_experts(
    environment: EnvironmentSettings,
    settings: PPOSettings | DQNSettings,
    device: str,
    *,
    numbers: ExpertNumbers,
) -> list["PolicyStack"]:
    """Each differs from the first only in its seed, which is greater by its number."""
    from usn.experts import training

    seeds = [settings.seed + number for number in numbers]
    experts = training.train_experts(environment, settings, seeds, current_checkpoint(), device)
    for number, expert in zip(numbers, experts, strict=True):
        _announce(expert, f"{environment.id} expert {number}", settings.target_return)
    return experts


def _announce(expert: "PolicyStack", name: str, target: float | None) -> None:
    best = expert.description.members[0]
    decimals = return_decimals([best["mean_return"]])
    outcome = f"scored {best['mean_return']:z.{decimals}f} after {best['steps']:,} steps"
    if target is None or expert.description.provenance["reached_target"]:
        console.print(f"{name} {outcome}.")
    else:
        console.print(
            f"{name} did not reach its target return of "
            f"{target:g}. Its best checkpoint, which {outcome}, is used instead. "
            "Raise the expert's max_steps to train for longer.",
            style="yellow",
        )


def load_pretrained(environment: EnvironmentSettings, settings: PPOSettings) -> "PolicyStack":
    from usn.experts import pretrained

    expert = pretrained.load_pretrained(environment, settings)
    _announce(expert, f"The pretrained {environment.id} expert", settings.target_return)
    return expert


def adopt_expert(expert: "PolicyStack", environment: EnvironmentSettings) -> "PolicyStack":
    from usn.experts import adoption

    return adoption.adopt_expert(expert, environment)
