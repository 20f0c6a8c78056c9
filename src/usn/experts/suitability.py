"""Whether an expert can be trained for a task's actions."""

from gymnasium import spaces

from usn.config.tasks import DQNSettings, ExpertSettings, PPOSettings
from usn.errors import UsnError
from usn.spaces import ActionSpace


def check_expert_takes(settings: ExpertSettings, space: ActionSpace) -> None:
    if not isinstance(box := space.gym, spaces.Box):
        return
    if isinstance(settings, DQNSettings):
        raise UsnError(
            f"a {settings.kind} expert needs discrete actions, and these are continuous. Use ppo."
        )
    if isinstance(settings, PPOSettings) and not box.is_bounded():
        raise UsnError(
            f"a ppo expert needs actions with finite bounds, and these are {box}. "
            "Give the environment's action space bounds."
        )
