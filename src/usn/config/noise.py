"""Settings of each noise kind. `usn.noise` adds what the kinds do."""

from math import isclose
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    SerializeAsAny,
    model_validator,
)

from usn.config.base import Settings, Share
from usn.config.registry import PluginSettings, by_kind
from usn.errors import UsnError

# The kinds that need only arrays, and that the `noise` section of the parameters applies to.
NoiseKind = Literal["symmetric", "pairflip", "state_dependent", "delay"]
Mistakes = Literal["symmetric", "pairflip"]
MOST_ROWS = 10**9
EVERY_CHANNEL = "all"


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
Channel = NonNegativeInt | str
SomeShare = Annotated[float, Field(gt=0, le=1)]


class NoiseSettings(Settings):
    """The variants of state-dependent noise; see `usn.noise.corrupt_actions`."""

    matrices: Literal["one", "per_action"] = "one"
    standardise: bool = False


class FaultSettings(Settings):
    """A built-in kind. Unless it says otherwise, it changes only labels."""

    # The actions that it works on, and those of its keys that mean something for only one sort.
    takes: ClassVar[tuple[str, ...]] = ("discrete",)
    keys_for: ClassVar[dict[str, str]] = dict.fromkeys(
        ["channel", "channels", "shared", "consecutive", "share", "size"], "continuous"
    ) | {"actions": "discrete"}

    @property
    def breaks_transitions(self) -> bool:
        """Whether a row may then be followed by one that is not its successor."""
        return False

    @property
    def changes_recording(self) -> bool:
        """Whether it changes more than labels: the rows, the columns or the episodes."""
        return self.breaks_transitions


class EpisodeSettings(FaultSettings):
    """With continuous actions, it touches a share `rate` of the episodes.

    Attributes:
        consecutive: they are one block, as after a recalibration.
    """

    takes: ClassVar[tuple[str, ...]] = ("continuous",)
    consecutive: bool = False


class DrawnSettings(EpisodeSettings):
    """Each touched episode draws its own channel, direction and size, unless they are `shared`."""

    shared: bool = False


class ChannelSettings(DrawnSettings):
    """`channel` is a position, a name or `all`. By default, one that moves is drawn."""

    channel: Channel | None = None


class SymmetricSettings(FaultSettings):
    kind: Literal["symmetric"] = "symmetric"


class ScatteredSettings(ChannelSettings):
    """With discrete actions, the audit's name for symmetric noise.

    With continuous ones, a `share` of a touched episode's rows gets a value from anywhere in the
    channel's recorded range that is at least `size` standard deviations from the true one.
    """

    takes = ("discrete", "continuous")
    kind: Literal["scattered"] = "scattered"
    share: SomeShare = 0.1
    size: NonNegativeFloat = 0.5


class PairflipSettings(FaultSettings):
    kind: Literal["pairflip"] = "pairflip"


class StateDependentSettings(FaultSettings, NoiseSettings):
    kind: Literal["state_dependent"] = "state_dependent"


class DelaySettings(FaultSettings):
    kind: Literal["delay"] = "delay"


class SpanSettings(FaultSettings):
    """Spans of `shortest` to `longest` rows.

    With discrete actions they hold a share `rate` of the rows. With continuous ones, each touched
    episode has one.
    """

    shortest: Length = 20
    longest: Length = 100

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        if self.shortest > self.longest:
            raise ValueError(f"shortest is {self.shortest}, more than longest, {self.longest}.")
        return self


class StuckSettings(SpanSettings, ChannelSettings):
    """Each span holds the label of the row before it."""

    takes = ("discrete", "continuous")
    kind: Literal["stuck"] = "stuck"


class LostInputSettings(SpanSettings):
    """Each span is logged as `action`."""

    kind: Literal["lost_input"] = "lost_input"
    action: NonNegativeInt = 0


class LagSettings(ChannelSettings):
    """A share `rate` of the episodes is late, each by one of `rows`. Negative is early."""

    takes = ("discrete", "continuous")
    kind: Literal["lag"] = "lag"
    channel: Channel | None = EVERY_CHANNEL
    rows: Annotated[tuple[Delay, ...], BeforeValidator(_as_list), Field(min_length=1)] = (2, 3)


class GrowingLagSettings(ChannelSettings):
    """In a share `rate` of the episodes, the lag grows evenly from 0 to `rows`."""

    takes = ("discrete", "continuous")
    kind: Literal["growing_lag"] = "growing_lag"
    channel: Channel | None = EVERY_CHANNEL
    rows: Delay = 6


class SwappedSettings(DrawnSettings):
    """Two `actions` or `channels` trade places in a share `rate` of the episodes.

    By default the seed picks them.
    """

    takes = ("discrete", "continuous")
    kind: Literal["swapped"] = "swapped"
    actions: Annotated[tuple[NonNegativeInt, ...], BeforeValidator(_as_list)] | None = None
    channels: Annotated[tuple[Channel, ...], BeforeValidator(_as_list)] | None = None

    @model_validator(mode="after")
    def _check_pair(self) -> Self:
        if self.actions is not None and not len(self.actions) == len(set(self.actions)) == 2:
            raise ValueError(f"actions must be two different labels; got {list(self.actions)}.")
        if self.channels is not None and not len(self.channels) == len(set(self.channels)) == 2:
            raise ValueError(f"channels must be two different ones; got {list(self.channels)}.")
        return self


class OffsetSettings(ChannelSettings):
    """A channel is `size` standard deviations too high or too low. By default the seed picks."""

    kind: Literal["offset"] = "offset"
    size: PositiveFloat = 0.5
    direction: Literal["up", "down"] | None = None


class GainSettings(ChannelSettings):
    """A channel is multiplied by `size`, `about` zero or its mean."""

    kind: Literal["gain"] = "gain"
    size: PositiveFloat = 1.5
    about: Literal["zero", "mean"] = "zero"


class SignSettings(ChannelSettings):
    """A channel is reversed, `about` zero or its mean."""

    kind: Literal["sign"] = "sign"
    about: Literal["zero", "mean"] = "zero"


class UnreachedSettings(SpanSettings, ChannelSettings):
    """Around a channel's extreme, the command goes up to `size` standard deviations further."""

    takes = ("continuous",)
    kind: Literal["unreached"] = "unreached"
    longest: Length = 60
    size: PositiveFloat = 1.0


class CopySettings(ChannelSettings):
    """Channels are overwritten by the state's matching columns, from `ahead` rows later."""

    kind: Literal["copy"] = "copy"
    channel: Channel | None = EVERY_CHANNEL
    ahead: Annotated[int, Field(ge=0, le=MOST_ROWS)] = 0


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


class DroppedRowsSettings(GapSettings, EpisodeSettings):
    """A share `rate` of the rows is missing.

    With continuous actions, a touched episode loses a `share` of its rows, and its timestamps
    close up, as when a writer makes them from the row's number.
    """

    takes = ("discrete", "continuous")
    kind: Literal["dropped_rows"] = "dropped_rows"
    share: SomeShare = 0.1


class TimingSettings(GapSettings, SpanSettings, EpisodeSettings):
    """A slow loop: for a span, one row in `slowdown` is written. The timestamps show the gaps."""

    takes = ("continuous",)
    kind: Literal["timing"] = "timing"
    longest: Length = 60
    slowdown: Annotated[int, Field(ge=2, le=MOST_ROWS)] = 4


class IdleSettings(GapSettings, SpanSettings, EpisodeSettings):
    """A span of standing still is added `at` each end."""

    takes = ("continuous",)
    kind: Literal["idle"] = "idle"
    longest: Annotated[int, Field(ge=1, le=100_000)] = 60
    at: Literal["start", "end", "both"] = "both"


class ResetSettings(GapSettings):
    """A share `rate` of the boundaries between episodes is unmarked."""

    takes = ("discrete", "continuous")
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


class SeveralSettings(FaultSettings):
    """A kind that is made of other `faults`."""

    faults: Annotated[tuple["KindSettings", ...], Field(min_length=1)]

    @property
    def breaks_transitions(self) -> bool:
        return any(map(breaks_transitions, self.faults))

    @property
    def changes_recording(self) -> bool:
        return any(map(changes_recording, self.faults))


class OneOfSettings(SeveralSettings, EpisodeSettings):
    """The touched episodes are dealt evenly to `faults`, so that each has exactly one."""

    takes = ("continuous",)
    kind: Literal["one_of"] = "one_of"

    @model_validator(mode="after")
    def _check_faults(self) -> Self:
        for fault in self.faults:
            name = dict(fault)["kind"]
            if not isinstance(fault, EpisodeSettings):
                raise ValueError(
                    f"one_of takes the built-in kinds that touch single episodes of continuous "
                    f"actions, and {name} is not one. Add it with a mixture."
                )
            if fault.consecutive:
                raise ValueError(f"one_of picks the episodes: set consecutive on it, not {name}.")
        return self


class MixtureSettings(SeveralSettings):
    """Several `faults` in turn, each at `rate` times its weight, which is 1 by default."""

    takes = ("discrete", "continuous")
    kind: Literal["mixture"] = "mixture"
    weights: tuple[Share, ...] | None = None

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


def check_kind_takes(kind: FaultSettings | PluginSettings, continuous: bool) -> None:
    """Refuse a kind, or a key of it, that is for the other sort of actions."""
    if isinstance(kind, PluginSettings):
        return
    name, sort = dict(kind)["kind"], "continuous" if continuous else "discrete"
    if sort not in kind.takes:
        suitable = ", ".join(sorted(key for key, model in BUILT_IN.items() if sort in model.takes))
        raise UsnError(
            f"{name} noise needs {kind.takes[0]} actions, and these are {sort}. "
            f"Choose from {suitable}."
        )
    for key in kind.model_dump(exclude_defaults=True):
        if (needed := kind.keys_for.get(key, sort)) != sort:
            raise UsnError(f"{name} noise takes `{key}` for {needed} actions; these are {sort}.")
    for fault in kind.faults if isinstance(kind, SeveralSettings) else ():
        check_kind_takes(fault, continuous)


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
        *(OffsetSettings, GainSettings, SignSettings, UnreachedSettings, CopySettings),
        *(IdleSettings, TimingSettings, OneOfSettings),
    )
}
# Without SerializeAsAny, a kind would be written out, and so versioned, without its keys.
KindSettings = Annotated[
    SerializeAsAny[FaultSettings | PluginSettings], by_kind("noise kind", *BUILT_IN.values())
]
MixtureSettings.model_rebuild()
OneOfSettings.model_rebuild()


class ChosenKind(Settings):
    """One kind's section, to validate alone."""

    noise: KindSettings
