"""A task: an environment, the expert that demonstrates it, and how much is recorded."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SerializeAsAny,
    model_validator,
)

from usn.config.adversarial import AdversarialSettings
from usn.config.base import Channels, Location, Seed, Settings, Share, Widths
from usn.config.methods import MethodSettings, TrainingSettings
from usn.config.registry import PluginSettings, by_kind, path_of


class EnvironmentSettings(Settings):
    """The arguments of `gymnasium.make`. The `id` may be the import path of a class or function."""

    id: Annotated[str, BeforeValidator(path_of)]
    kwargs: dict[str, Any] = Field(default_factory=dict)

    def from_ram(self) -> Self:
        """The same Atari game, played from the console's memory."""
        return self.model_copy(update={"kwargs": self.kwargs | {"obs_type": "ram"}})


class AtariSettings(Settings):
    """The `kwargs` of an Atari game. The defaults are the usual ones, with ALE v5's sticky actions.

    Attributes:
        obs_type: grey frames, or the 128 bytes of the console's memory.
        screen_size: the side of a grey frame, in pixels.
        frameskip: emulator frames for each step; the last two are merged by their maximum.
        stack_size: how many frames make a state.
        noop_max: a game starts with up to this many idle frames.
        max_episode_steps: 27,000 is half an hour of play.
    """

    obs_type: Literal["grayscale", "ram"] = "grayscale"
    screen_size: Annotated[int, Field(ge=36, le=210)] = 84
    frameskip: PositiveInt = 4
    stack_size: Annotated[int, Field(ge=1, le=16)] = 4
    noop_max: NonNegativeInt = 30
    repeat_action_probability: Share = 0.25
    full_action_space: bool = False
    max_episode_steps: PositiveInt = 27_000


class ExpertTrainingSettings(Settings):
    """Train in rounds until the target or the budget is reached, and keep the best round.

    Attributes:
        target_return: the mean over `choice_episodes` greedy episodes at which to stop, if any.
        round_steps: environment steps between two checkpoints.
        patience: stop once this many rounds have followed the best one.
        weaker_checkpoints: how many to keep beside the best.
    """

    target_return: float | None
    max_steps: PositiveInt = 500_000
    round_steps: PositiveInt = 10_000
    patience: PositiveInt | None = None
    choice_episodes: PositiveInt = 30
    weaker_checkpoints: Annotated[int, Field(ge=0)] = 3
    seed: Seed = 0
    hidden: Widths = (64, 64)
    channels: Channels = (32, 64, 64)
    learning_rate: PositiveFloat = 1e-3
    gamma: Share = 0.99


class PPOSettings(ExpertTrainingSettings):
    """PPO, under stable-baselines3's names.

    Attributes:
        pretrained: take the weights that usn ships for this game and these settings.
        obs_type: `ram` plays an Atari game from its memory, though the task's states are frames.
    """

    kind: Literal["ppo"] = "ppo"
    pretrained: bool = Field(False, exclude_if=lambda pretrained: not pretrained)
    obs_type: Literal["ram"] | None = Field(None, exclude_if=lambda obs_type: obs_type is None)
    n_envs: PositiveInt = 16
    n_steps: Annotated[int, Field(ge=2)] = 256
    batch_size: Annotated[int, Field(ge=2)] = 256
    n_epochs: PositiveInt = 8
    gae_lambda: Share = 0.95
    ent_coef: NonNegativeFloat = 0.0
    clip_range: PositiveFloat = 0.2

    def view_of(self, environment: EnvironmentSettings) -> EnvironmentSettings:
        return environment.from_ram() if self.obs_type else environment


class DQNSettings(ExpertTrainingSettings):
    """d3rlpy's Double DQN, with a mean or (`qr_dqn`) a quantile head.

    Attributes:
        return_steps: n of the n-step returns.
        update_interval: environment steps for each update.
        target_interval: updates between copies to the target network.
        exploration_steps: over which epsilon falls from 1 to `final_epsilon`.
    """

    kind: Literal["dqn", "qr_dqn"] = "dqn"
    batch_size: PositiveInt = 64
    buffer_size: PositiveInt = 100_000
    return_steps: PositiveInt = 5
    update_interval: PositiveInt = 4
    target_interval: PositiveInt = 100
    exploration_steps: PositiveInt = 20_000
    final_epsilon: Share = 0.05
    quantiles: PositiveInt = 32


class SuppliedExpertSettings(Settings):
    """An expert trained elsewhere: a saved policy's folder, or a stable-baselines3 zip.

    Attributes:
        raw_observations: the zip was trained under `VecNormalize`, but with `norm_obs=False`.
    """

    kind: Literal["supplied"] = "supplied"
    path: Location
    raw_observations: bool = False


ExpertSettings = Annotated[
    SerializeAsAny[PPOSettings | DQNSettings | SuppliedExpertSettings | PluginSettings],
    by_kind("expert", PPOSettings, DQNSettings, SuppliedExpertSettings),
]


class RecordingSettings(Settings):
    """Record `episodes` whole episodes if that is set, and otherwise `steps` steps.

    Attributes:
        weaker: the share of those that the expert's weaker checkpoints play, in equal parts.
    """

    steps: PositiveInt = 50_000
    episodes: PositiveInt | None = None
    seed: Seed = 0
    weaker: Share = Field(0.0, exclude_if=lambda share: not share)


def _as_names(value: Any) -> str:
    """A column number or a YAML list, as `--map` would spell it."""
    return ",".join(map(str, value if isinstance(value, list) else [value]))


def _split(names: str) -> list[str]:
    return [name.strip() for name in names.split(",") if name.strip()]


class ImportSettings(Settings):
    """Recordings made elsewhere; the keys are those of `usn import`."""

    path: Location
    n_actions: Annotated[int, Field(ge=2)] | None = None
    map: dict[str, Annotated[str, BeforeValidator(_as_names)]] = Field(default_factory=dict)
    action_names: Annotated[str, BeforeValidator(_as_names)] | None = None
    annotators: Annotated[str, BeforeValidator(_as_names)] | None = Field(
        None, exclude_if=lambda names: names is None
    )
    actions: Literal["discrete", "continuous"] | None = None
    encoding: str = "utf-8"
    split_at_missing: bool = False
    unordered: bool = False
    format: str | None = None

    def keywords(self) -> dict[str, Any]:
        """For `import_demonstrations`."""
        same = {"n_actions", "actions", "encoding", "split_at_missing", "format"}
        columns = self.map | ({"annotators": self.annotators} if self.annotators else {})
        return self.model_dump(include=same) | {
            "mapping": {role: _split(names) for role, names in columns.items()},
            "action_names": self.action_names and _split(self.action_names),
            "sequential": not self.unordered,
        }


def _some_keys_of(model: type[Settings]) -> AfterValidator:
    return AfterValidator(lambda keys: model.model_validate(keys).model_dump(exclude_unset=True))


TrainingKeys = Annotated[dict[str, Any], _some_keys_of(TrainingSettings)]
OnlineKeys = Annotated[dict[str, Any], _some_keys_of(AdversarialSettings)]


class TaskSettings(Settings):
    """What is imitated.

    Attributes:
        extends: the task whose keys it starts from. It also shares that task's experts, unless
            it changes the environment or the expert.
        training: keys that every method takes on this task, in place of its own.
        online: likewise, for the `learner` of every online method.
    """

    extends: str | None = Field(None, exclude_if=lambda task: task is None)
    environment: EnvironmentSettings | None = None
    expert: ExpertSettings | None = None
    recording: RecordingSettings = RecordingSettings()
    recordings_file: ImportSettings | None = None
    training: TrainingKeys = Field(default_factory=dict)
    online: OnlineKeys = Field(default_factory=dict)

    @property
    def can_ask_expert(self) -> bool:
        """Whether an expert can label the task's states. One that reads RAM cannot, from frames."""
        if isinstance(self.expert, PPOSettings) and self.environment:
            return self.expert.view_of(self.environment) == self.environment
        return self.expert is not None

    def changes_to(self, method: MethodSettings) -> dict[str, Any]:
        """What this task lays over a method's own settings."""
        return {"training": self.training} | ({"learner": self.online} if method.is_online else {})

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if (self.expert is None) == (self.recordings_file is None):
            raise ValueError("give a task either an expert or a recordings_file.")
        if self.expert is not None and self.environment is None:
            raise ValueError("an expert needs an environment, such as {id: CartPole-v1}.")
        reads_ram = isinstance(self.expert, PPOSettings) and self.expert.obs_type
        if reads_ram and self.environment and not self.environment.id.startswith("ALE/"):
            raise ValueError(f"expert.obs_type is for Atari games, not {self.environment.id}.")
        return self
