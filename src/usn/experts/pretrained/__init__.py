"""The Atari experts that usn ships: a saved policy for each game, in a folder of its name."""

from pathlib import Path

from usn.config.tasks import EnvironmentSettings, PPOSettings
from usn.errors import UsnError
from usn.experts.adoption import adopt_expert
from usn.policies.policy import PolicyStack
from usn.policies.saving import load_policies

CURE = "Set `expert.pretrained: false` to train one."


def shipped_games() -> dict[str, Path]:
    folders = sorted(path.parent for path in Path(__file__).parent.glob("*/policy.json"))
    return {f"ALE/{folder.name}-v5": folder for folder in folders}


def load_pretrained(environment: EnvironmentSettings, settings: PPOSettings) -> PolicyStack:
    """Other settings than those that trained it are refused, since they would have no effect."""
    games, environment = shipped_games(), settings.view_of(environment)
    if environment.id not in games or environment.kwargs.get("obs_type") != "ram":
        raise UsnError(f"usn has pretrained experts only for the RAM of {', '.join(games)}. {CURE}")
    expert = load_policies(games[environment.id])
    wanted = settings.model_dump(mode="json")
    for key, value in expert.description.provenance["expert"].items():
        if wanted[key] != value:
            raise UsnError(f"the pretrained expert has {key} {value}, not {wanted[key]}. {CURE}")
    return adopt_expert(expert, environment)
