"""Settings of each noise kind. `usn.noise` adds what the kinds do."""

from math import isclose
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    SerializeAsAny,
    model_validator,
)

from usn.config.base import Settings, Share
from usn.config.registry import PluginSettings, by_kind

# The kinds that need only arrays, and that the `noise` section of the parameters applies to.
NoiseKind = Literal["symmetric", "pairflip", "state_dependent", "delay"]
Mistakes = Literal["symmetric", "pairflip"]
MOST_ROWS = 10**9


def _as_list(value: Any) -> Any:
    """One value stands for a list of one, and an array for its list."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return value if isinstance(value, list | tuple) else [value]


def _not_zero(rows: int) -> int:
    if rows == 0:
        raise ValueError("0 rows is no lag. Give a positive number for late, a negative for early.")
    return rows


Length = Annotated[int, Field(ge=1, le=MOST_ROWS)]
Delay = Annotated[int, Field(ge=-MOST_ROWS, le=MOST_ROWS), AfterValidator(_not_zero)]


class NoiseSettings(Settings):
    """The variants of state-dependent noise; see `usn.noise.corrupt_actions`."""

    matrices: Literal["one", "per_action"] = "one"
    standardise: bool = False


class FaultSettings(Settings):
    """A built-in kind. Unless it says otherwise, it changes only labels."""

    @property
    def breaks_transitions(self) -> bool:
        """Whether a row may then be followed by one that is not its successor."""
        return False

    @property
    def changes_recording(self) -> bool:
        """Whether it changes more than labels: the rows, the columns or the episodes."""
        return self.breaks_transitions


class SymmetricSettings(FaultSettings):
    kind: Literal["symmetric"] = "symmetric"


class ScatteredSettings(FaultSettings):
    """The audit's name for symmetric noise."""

    kind: Literal["scattered"] = "scattered"


class PairflipSettings(FaultSettings):
    kind: Literal["pairflip"] = "pairflip"


class StateDependentSettings(FaultSettings, NoiseSettings):
    kind: Literal["state_dependent"] = "state_dependent"


class DelaySettings(FaultSettings):
    kind: Literal["delay"] = "delay"


class SpanSettings(FaultSettings):
    """A share `rate` of the rows lies in spans of `shortest` to `longest` rows."""

    shortest: Length = 20
    longest: Length = 100

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if self.shortest > self.longest:
            raise ValueError(f"shortest is {self.shortest}, more than longest, {self.longest}.")
        return self


class StuckSettings(SpanSettings):
    """Each span holds the label of the row before it."""

    kind: Literal["stuck"] = "stuck"


class LostInputSettings(SpanSettings):
    """Each span is logged as `action`."""

    kind: Literal["lost_input"] = "lost_input"
    action: NonNegativeInt = 0


class LagSettings(FaultSettings):
    """A share `rate` of the episodes is late, each by one of `rows`. Negative is early."""

    kind: Literal["lag"] = "lag"
    rows: Annotated[tuple[Delay, ...], BeforeValidator(_as_list), Field(min_length=1)] = (2, 3)


class GrowingLagSettings(FaultSettings):
    """In a share `rate` of the episodes, the lag grows evenly from 0 to `rows`."""

    kind: Literal["growing_lag"] = "growing_lag"
    rows: Delay = 6


class SwappedSettings(FaultSettings):
    """Two `actions` trade labels in a share `rate` of the episodes. By default the seed picks."""

    kind: Literal["swapped"] = "swapped"
    actions: Annotated[tuple[NonNegativeInt, ...], BeforeValidator(_as_list)] | None = None

    @model_validator(mode="after")
    def _check_pair(self) -> Self:
        if self.actions is not None and not len(self.actions) == len(set(self.actions)) == 2:
            raise ValueError(f"actions must be two different labels; got {list(self.actions)}.")
        return self


class LeakSettings(FaultSettings):
    """Scattered errors at `rate`, and the previous row's label among the observation's columns."""

    kind: Literal["leak"] = "leak"
    encoding: Literal["number", "one_hot"] = "number"

    @property
    def changes_recording(self) -> bool:
        return True


class GapSettings(FaultSettings):
    """A kind that leaves every label right."""

    @property
    def breaks_transitions(self) -> bool:
        return True


class DroppedRowsSettings(GapSettings):
    """A share `rate` of the rows is missing."""

    kind: Literal["dropped_rows"] = "dropped_rows"


class ResetSettings(GapSettings):
    """A share `rate` of the boundaries between episodes is unmarked."""

    kind: Literal["reset"] = "reset"


class ConfusionSettings(FaultSettings):
    """With chance `rate`, a label is drawn from its action's row of `matrix`."""

    kind: Literal["confusion"] = "confusion"
    matrix: Annotated[tuple[tuple[Share, ...], ...], BeforeValidator(_as_list), Field(min_length=2)]

    @model_validator(mode="after")
    def _check_matrix(self) -> Self:
        for action, row in enumerate(self.matrix):
            if len(row) != len(self.matrix):
                raise ValueError(
                    f"matrix must be square: it has {len(self.matrix)} rows, "
                    f"and row {action} has {len(row)} values."
                )
            if not isclose(sum(row), 1, abs_tol=0.011):  # Such as three times 0.33.
                raise ValueError(
                    f"row {action} of matrix sums to {sum(row):g}. A row holds the probability of "
                    "each label given one true action, so it must sum to 1."
                )
        return self


class RegionSettings(FaultSettings):
    """A share `rate` of the labels is wrong, mostly at one end of a feature's range.

    Attributes:
        feature: its position in the state, or its name.
        end: where the errors gather.
        softness: the scale, in quantiles of the feature, of the logistic curve along which the
            chance of an error falls. At 0, every label in the region is wrong and no other.
        mistakes: what a wrong label becomes, as under the kind of that name.
    """

    kind: Literal["region"] = "region"
    feature: NonNegativeInt | str = 0
    end: Literal["low", "high"] = "low"
    softness: Share = 0.1
    mistakes: Mistakes = "symmetric"


class DemonstratorsSettings(FaultSettings):
    """Episodes are dealt evenly to demonstrators, whose error rates have the mean `rate`.

    Attributes:
        relative_rates: one for each demonstrator; only their ratios matter.
        mistakes: what a wrong label becomes, as under the kind of that name.
    """

    kind: Literal["demonstrators"] = "demonstrators"
    relative_rates: Annotated[tuple[NonNegativeFloat, ...], BeforeValidator(_as_list)] = (0, 1, 2)
    mistakes: Mistakes = "symmetric"

    @model_validator(mode="after")
    def _check_rates(self) -> Self:
        if not any(self.relative_rates):
            raise ValueError("relative_rates needs at least one value above 0.")
        return self


class MixtureSettings(FaultSettings):
    """Several `faults` in turn, each at `rate` times its weight, which is 1 by default."""

    kind: Literal["mixture"] = "mixture"
    faults: Annotated[tuple["KindSettings", ...], Field(min_length=1)]
    weights: tuple[Share, ...] | None = None

    @property
    def breaks_transitions(self) -> bool:
        return any(map(breaks_transitions, self.faults))

    @property
    def changes_recording(self) -> bool:
        return any(map(changes_recording, self.faults))

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        if self.weights is not None and len(self.weights) != len(self.faults):
            raise ValueError(
                f"there are {len(self.weights)} weights for {len(self.faults)} faults."
            )
        return self


def breaks_transitions(kind: object) -> bool:
    return isinstance(kind, FaultSettings) and kind.breaks_transitions


def changes_recording(kind: object) -> bool:
    """A user's own kind may change only labels."""
    return isinstance(kind, FaultSettings) and kind.changes_recording


def own_kinds(kind: FaultSettings | PluginSettings) -> list[PluginSettings]:
    """The user's classes that a kind is, or is a mixture of."""
    if isinstance(kind, MixtureSettings):
        return [own for fault in kind.faults for own in own_kinds(fault)]
    return [kind] if isinstance(kind, PluginSettings) else []


BUILT_IN: dict[str, type[FaultSettings]] = {
    model.model_fields["kind"].default: model
    for model in (
        *(SymmetricSettings, PairflipSettings, StateDependentSettings, DelaySettings),
        *(ScatteredSettings, StuckSettings, LostInputSettings, LagSettings, GrowingLagSettings),
        *(SwappedSettings, LeakSettings, DroppedRowsSettings, ResetSettings),
        *(ConfusionSettings, RegionSettings, DemonstratorsSettings, MixtureSettings),
    )
}
# Without SerializeAsAny, a kind would be written out, and so versioned, without its keys.
KindSettings = Annotated[
    SerializeAsAny[FaultSettings | PluginSettings], by_kind("noise kind", *BUILT_IN.values())
]
MixtureSettings.model_rebuild()


class ChosenKind(Settings):
    """One kind's section, to validate alone."""

    noise: KindSettings
