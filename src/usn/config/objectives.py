"""Settings of the objectives. `usn.objectives` adds the arithmetic."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, WrapValidator

from usn.config.base import Settings, Share
from usn.config.registry import PluginSettings, by_kind

CalibrationKind = Literal["ece", "ace", "tace", "sce", "rmsce", "max_ce"]
GceExponent = Annotated[float, Field(gt=0, le=1)]


def share_or(*names: str) -> WrapValidator:
    """Word the fault of a number-or-name setting once, not once for each alternative."""

    def validate(value: Any, handler: Any) -> Any:
        try:
            return handler(value)
        except ValueError:
            choices = ", ".join(names)
            raise ValueError(f"{value!r} is neither in [0, 1] nor one of {choices}.") from None

    return WrapValidator(validate)


Uncertainty = Annotated[
    Share | CalibrationKind | Literal["mc_dropout"],
    share_or(*get_args(CalibrationKind), "mc_dropout"),
]


class CrossEntropySettings(Settings):
    """Cross-entropy, against labels smoothed by `smoothing` (alpha in Eq. 9)."""

    kind: Literal["ce"] = "ce"
    smoothing: Share = 0.0


class GCESettings(Settings):
    """Generalised cross-entropy, (1 - p^q) / q (Eq. 8)."""

    kind: Literal["gce"] = "gce"
    q: GceExponent = 0.7


class USNSettings(Settings):
    """Algorithm 1: a positive loss on the batch, plus a negative loss on its largest losses.

    Attributes:
        positive: L_pos.
        q: GCE's exponent, when L_pos is GCE.
        threshold: tau_u, measured on each batch or fixed.
        negative: L_neg.
        smoothing: alpha, the label smoothing of the soft negative loss.
        negative_weight: lambda_neg. The default suits cloning; see `outside_cloning`.
        reject: `complementary` pushes down a random other action on the (1 - tau_u) B largest
            losses, as printed. `recorded` pushes down the label itself on the tau_u B largest.
        bins: of the calibration errors.
    """

    kind: Literal["usn"] = "usn"
    positive: Literal["gce", "ce"] = "gce"
    q: GceExponent = 0.7
    threshold: Uncertainty = "max_ce"
    negative: Literal["soft_nll", "pc", "ova"] = "soft_nll"
    smoothing: Uncertainty = "max_ce"
    negative_weight: NonNegativeFloat = 1.0
    reject: Literal["complementary", "recorded"] = "complementary"
    bins: PositiveInt = 15


def outside_cloning(objective: Any, is_online: bool = False) -> Any:
    """The objective of a Q-learner or an online method, with its tuned lambda_neg unless given."""
    if isinstance(objective, USNSettings) and "negative_weight" not in objective.model_fields_set:
        return objective.model_copy(update={"negative_weight": 0.1 if is_online else 0.01})
    return objective


class SquaredErrorSettings(Settings):
    """Squared error on standardised continuous actions. It learns the labels' mean."""

    kind: Literal["squared_error"] = "squared_error"


class HuberSettings(Settings):
    """Absolute error, made smooth within `delta` standard deviations of the label.

    With a small `delta` it learns the labels' median, which a wrong minority moves little.
    """

    kind: Literal["huber"] = "huber"
    delta: PositiveFloat = 0.05


DiscreteObjective = CrossEntropySettings | GCESettings | USNSettings
ContinuousObjective = SquaredErrorSettings | HuberSettings
ObjectiveSettings = Annotated[
    DiscreteObjective | ContinuousObjective | PluginSettings,
    by_kind("objective", *get_args(DiscreteObjective | ContinuousObjective)),
]
