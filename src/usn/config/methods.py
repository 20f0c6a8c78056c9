"""A method: a learner, an objective, a training budget and perhaps a repair of the labels."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from usn.config.adversarial import AdversarialSettings
from usn.config.base import Channels, Settings, Share, Widths, expand_extends, merge, parse_settings
from usn.config.objectives import (
    CalibrationKind,
    ContinuousObjective,
    CrossEntropySettings,
    ObjectiveSettings,
    SquaredErrorSettings,
    USNSettings,
    outside_cloning,
    share_or,
)
from usn.config.registry import PluginSettings, by_kind
from usn.errors import UsnError


class TrainingSettings(Settings):
    """The network and its budget.

    Attributes:
        hidden: the widths of the hidden layers.
        channels: of the convolutions that come before them, on images.
        encoder: the user's own `nn.Module`, in place of those layers.
        learning_rate: Adam's, at the first update.
        schedule: `cosine` lowers the learning rate to zero over the run.
        warm_up: the share of the updates, at the start, that minimise plain cross-entropy in
            place of the objective.
        dropout: on the last hidden layer. MC dropout and UWAC need it.
        dropout_passes: T, the masks that MC dropout and UWAC average over.
        early_stopping_below: with fewer rows than this, each member keeps the weights of the
            update that did best on held-out rows.
    """

    hidden: Widths = (64, 64)
    channels: Channels = (32, 64, 64)
    encoder: PluginSettings | None = Field(None, exclude_if=lambda encoder: encoder is None)
    updates: PositiveInt = 5000
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 1e-3
    schedule: Literal["cosine", "constant"] = "cosine"
    warm_up: Share = 0.0
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    dropout_passes: Annotated[int, Field(ge=2)] = 16
    early_stopping_below: NonNegativeInt = 10_000


class CloningSettings(Settings):
    """Behavioural cloning: the objective alone."""

    kind: Literal["bc"] = "bc"


class RewardSettings(Settings):
    """Where a Q-learner's reward comes from; never the environment.

    Attributes:
        source: `curiosity` pays `scale` times the forward error of an Intrinsic Curiosity
            Module trained alongside. `constant` pays `scale` for every step.
        features: the size of the module's state features.
        hidden: the width of the one hidden layer in each of its three networks.
        forward_share: the forward error's share of the module's loss.
    """

    source: Literal["curiosity", "constant"] = "curiosity"
    scale: float = 0.01
    features: PositiveInt = 16
    hidden: PositiveInt = 32
    forward_share: Share = 0.2


class QLearningSettings(Settings):
    """Double Q-learning with a Huber loss, and a hard target copy every `target_interval`."""

    gamma: Share = 0.99
    target_interval: PositiveInt = 320
    reward: RewardSettings = RewardSettings()


class BCQSettings(QLearningSettings):
    """Algorithms 2 and 3: Q-learning among the actions that an imitator finds likely.

    Attributes:
        threshold: tau, fixed or a calibration error of the imitator.
        logit_penalty: the weight of the imitator's mean squared logit.
        penalty_on: `log_probabilities` is d3rlpy's form of that penalty.
        uwac_beta: if set, weigh each TD error by min(1, beta / Var[target Q]) (Eq. 7),
            with Q in units of `reward.scale`.
    """

    kind: Literal["bcq"] = "bcq"
    threshold: Annotated[Share | CalibrationKind, share_or(*get_args(CalibrationKind))] = 0.3
    logit_penalty: NonNegativeFloat = 0.01
    penalty_on: Literal["logits", "log_probabilities"] = "logits"
    uwac_beta: PositiveFloat | None = None


class CQLSettings(QLearningSettings):
    """Algorithms 5 and 6: Q-learning with the objective applied to softmax(Q).

    Attributes:
        alpha: the weight of the conservative term (Eq. 11), which equals cross-entropy.
        objective_role: an objective other than cross-entropy is `added` to the conservative
            term, as in the paper, or `replaces` it.
    """

    kind: Literal["cql"] = "cql"
    alpha: NonNegativeFloat = 1.0
    objective_role: Literal["added", "replaces"] = "added"


class DAggerSettings(Settings):
    """Clone, and then ask a labeller as noisy as the recording's about the policy's own states.

    Attributes:
        labels: how many it asks for in all.
        rounds: each plays the last policy for its share of those, and trains a new one.
    """

    kind: Literal["dagger"] = "dagger"
    labels: PositiveInt = 20_000
    rounds: Annotated[int, Field(ge=1, le=100)] = 4

    @property
    def round_sizes(self) -> list[int]:
        return [(self.labels + number) // self.rounds for number in range(self.rounds)]

    @model_validator(mode="after")
    def _check_labels(self) -> Self:
        if self.labels < self.rounds:
            raise ValueError("each round needs at least one label. Raise labels, or lower rounds.")
        return self


class RepairSettings(Settings):
    """Relabel from the transitions before training.

    Attributes:
        trusted_rows: how many true actions the repair may ask for.
        probe_steps: how many simulator steps it may take.
        assume_uniform_rate: in place of either, name the actions by assuming that labels are
            right equally often in every state and for every action.
        by: the audit, or a peer that weighs several annotators.
    """

    by: Literal["audit", "dawid_skene", "crowdlab"] = Field(
        "audit", exclude_if=lambda by: by == "audit"
    )
    trusted_rows: NonNegativeInt = 0
    probe_steps: NonNegativeInt = 0
    assume_uniform_rate: bool = False

    @model_validator(mode="after")
    def _check_one_source_of_names(self) -> Self:
        if self.assume_uniform_rate and (self.trusted_rows or self.probe_steps):
            raise ValueError("assume_uniform_rate stands in for trusted rows and probing; drop it.")
        if self.by != "audit" and (
            self.trusted_rows or self.probe_steps or self.assume_uniform_rate
        ):
            raise ValueError(f"{self.by} takes no other key of repair.")
        return self


LearnerSettings = Annotated[
    CloningSettings
    | BCQSettings
    | CQLSettings
    | AdversarialSettings
    | DAggerSettings
    | PluginSettings,
    by_kind(
        "learner", CloningSettings, BCQSettings, CQLSettings, AdversarialSettings, DAggerSettings
    ),
]


class MethodSettings(Settings):
    """How a policy is trained.

    Attributes:
        oracle: in a study, it is told which labels are right, and learns from those alone.
    """

    learner: LearnerSettings = CloningSettings()
    objective: ObjectiveSettings = CrossEntropySettings()
    training: TrainingSettings = TrainingSettings()
    repair: RepairSettings | None = None
    oracle: bool = Field(False, exclude_if=lambda oracle: not oracle)

    @field_validator("objective")
    @classmethod
    def _suit_the_learner(cls, objective: Any, info: ValidationInfo) -> Any:
        learner = info.data.get("learner")
        if isinstance(learner, QLearningSettings | AdversarialSettings):
            return outside_cloning(objective, is_online=isinstance(learner, AdversarialSettings))
        return objective

    def with_changes(self, changes: dict[str, Any]) -> Self:
        return parse_settings(type(self), merge(self.model_dump(), changes))

    def for_actions(self, continuous: bool, name: str = "this method") -> Self:
        """The method as it is trained on such actions. One that cannot be is refused.

        Plain cross-entropy is maximum likelihood, which for continuous actions is squared error.
        """
        if not continuous:
            if isinstance(self.objective, ContinuousObjective):
                raise UsnError(
                    f"{name} needs continuous actions for its {self.objective.kind} objective, "
                    "and these are discrete. Use bc, bc_gce or bc_usn."
                )
            return self
        is_plain = self.objective == CrossEntropySettings()
        if isinstance(self.learner, QLearningSettings):
            part = f"{self.learner.kind} learner"
        elif baselines := [own.kind for own in self.plugins if own.is_baseline]:
            part = baselines[0]
        elif self.oracle or self.training.warm_up:
            part = "oracle" if self.oracle else "warm-up"
        elif not (is_plain or isinstance(self.objective, ContinuousObjective | PluginSettings)):
            part = (
                "smoothing" if self.objective.kind == "ce" else f"{self.objective.kind} objective"
            )
        elif isinstance(self.learner, AdversarialSettings) and self.learner.agent_noise != "none":
            part = "agent_noise"
        elif aids := self.repair and self.repair.model_dump(exclude_defaults=True):
            part = f"repair with {' and '.join(aids)}"
        else:
            return (
                self.model_copy(update={"objective": SquaredErrorSettings()}) if is_plain else self
            )
        raise UsnError(
            f"{name} needs discrete actions for its {part}, and these are continuous. "
            "Use bc, bc_huber or bc_relabel."
        )

    @property
    def is_online(self) -> bool:
        """Whether it has an adversarial phase in the environment."""
        return isinstance(self.learner, AdversarialSettings)

    @property
    def asks_expert(self) -> bool:
        return isinstance(self.learner, DAggerSettings)

    @property
    def has_clones(self) -> bool:
        """Whether it clones, and then takes the clones further in the environment."""
        return self.asks_expert or (self.is_online and self.clones)

    @property
    def clones(self) -> bool:
        """False only for an online method that starts from random weights."""
        return not isinstance(self.learner, AdversarialSettings) or self.learner.start == "clone"

    @property
    def plugins(self) -> list[PluginSettings]:
        """The user's own classes that it names."""
        sections = self.learner, self.objective, self.training.encoder
        return [section for section in sections if isinstance(section, PluginSettings)]

    @property
    def uses_mc_dropout(self) -> bool:
        objective = self.objective
        return isinstance(objective, USNSettings) and "mc_dropout" in (
            objective.threshold,
            objective.smoothing,
        )

    @property
    def needs_dropout(self) -> bool:
        is_uwac = isinstance(self.learner, BCQSettings) and self.learner.uwac_beta is not None
        return is_uwac or self.uses_mc_dropout

    @property
    def extra_information(self) -> str:
        """What the method is given besides the noisy file."""
        if self.oracle:
            return "told which labels are right"
        repair = self.repair or RepairSettings()
        if repair.assume_uniform_rate:
            return "assumes a uniform rate"
        played = self.learner.steps if isinstance(self.learner, AdversarialSettings) else 0
        asked = self.learner.labels if isinstance(self.learner, DAggerSettings) else 0
        budgets = {
            "further noisy labels": asked,
            "trusted rows": repair.trusted_rows,
            "simulator steps": repair.probe_steps + played,
        }
        return " and ".join(f"{n} {name}" for name, n in budgets.items() if n) or "none"

    @model_validator(mode="after")
    def _check_agent_noise(self) -> Self:
        learner = self.learner
        if (
            self.repair
            and isinstance(learner, AdversarialSettings)
            and learner.agent_noise != "none"
        ):
            raise ValueError(
                "no policy could match repaired labels while its own are corrupted. "
                "Set learner.agent_noise to none, or drop the repair."
            )
        return self

    @model_validator(mode="after")
    def _check_oracle(self) -> Self:
        if self.oracle and (self.repair or self.is_online or self.asks_expert):
            raise ValueError(
                "an oracle learns offline from the labels as they are, with no repair."
            )
        return self

    @model_validator(mode="after")
    def _check_dropout(self) -> Self:
        if self.needs_dropout and self.training.dropout == 0:
            raise ValueError("MC dropout and UWAC need training.dropout above 0, such as 0.1.")
        return self


def expand_methods(methods: dict[str, Any], training: dict[str, Any]) -> dict[str, Any]:
    """Give each method the shared `training` settings and all that it `extends`."""
    sections: dict[str, Any] = {name: {} if own is None else own for name, own in methods.items()}
    for name, own in sections.items():
        if not isinstance(own, dict):
            raise ValueError(f"methods.{name} must be a section of settings; got {own!r}.")
        if own.get("repair", {}) is None:
            raise ValueError(f"methods.{name}.repair is empty. Write `repair: {{}}`, or drop it.")
    return expand_extends(sections, "method", {"training": training})
