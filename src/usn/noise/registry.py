"""The list of built-in kinds, and the way from a section of the settings to its noise."""

from typing import Annotated

from pydantic import SerializeAsAny

from usn.config.base import Settings
from usn.config.registry import PluginSettings, by_kind
from usn.errors import UsnError
from usn.noise.base import Kind, Noise
from usn.noise.kinds.annotators import Annotators, Unlabelled
from usn.noise.kinds.calibration import Gain, Offset, Sign
from usn.noise.kinds.conventions import Convention, Wrap
from usn.noise.kinds.files import Duplicate, Missing
from usn.noise.kinds.flips import Confusion, Delay, Pairflip, Scattered, Symmetric
from usn.noise.kinds.gaps import DroppedRows, Reset, Timing
from usn.noise.kinds.idle import Idle
from usn.noise.kinds.lags import Copy, GrowingLag, Lag
from usn.noise.kinds.leak import Leak
from usn.noise.kinds.several import Mixture, OneOf, Several
from usn.noise.kinds.spans import LostInput, Stuck, Unreached
from usn.noise.kinds.state_dependent import NoiseSettings, StateDependent
from usn.noise.kinds.swapped import Swapped
from usn.noise.kinds.uneven_rates import Demonstrators, Region
from usn.noise.row_by_row import LabelNoise

KINDS: tuple[type[Kind], ...] = (
    *(Symmetric, Pairflip, StateDependent, Delay, Scattered, Confusion, Region, Demonstrators),
    *(Stuck, LostInput, Unreached, Lag, GrowingLag, Swapped, Offset, Gain, Sign, Copy),
    *(Leak, DroppedRows, Timing, Idle, Reset, Convention, Wrap, Duplicate, Missing, Mixture, OneOf),
    *(Unlabelled, Annotators),
)
BUILT_IN = {model.model_fields["kind"].default: model for model in KINDS}
ROW_BY_ROW = [name for name, model in BUILT_IN.items() if issubclass(model, LabelNoise)]

# Without SerializeAsAny, a kind would be written out, and so versioned, without its keys.
KindSettings = Annotated[SerializeAsAny[Kind | PluginSettings], by_kind("noise kind", *KINDS)]
Mixture.model_rebuild()
OneOf.model_rebuild()


class ChosenKind(Settings):
    """One kind's section, to validate alone."""

    noise: KindSettings


def built_in_kind(name: str, settings: NoiseSettings) -> Kind:
    """With its defaults, but for the keys that the `noise` section of the parameters gives."""
    model = BUILT_IN[name]
    return model.model_validate(dict(settings) if issubclass(model, NoiseSettings) else {})


def build_noise(kind: KindSettings, continuous: bool = False) -> Noise:
    """For discrete actions, or for `continuous` ones. A built-in kind is its own noise."""
    if isinstance(kind, PluginSettings):
        return kind.build()
    check_kind_takes(kind, continuous)
    for own in own_kinds(kind):
        own.load()  # A mixture builds it only when it runs, which is never at rate 0.
    return kind


def check_kind_takes(kind: KindSettings, continuous: bool) -> None:
    """Refuse a kind, or a key of it, that is for the other sort of actions."""
    if isinstance(kind, PluginSettings):
        return
    name, sort = kind.kind, "continuous" if continuous else "discrete"
    if sort not in kind.takes:
        suitable = ", ".join(sorted(key for key, model in BUILT_IN.items() if sort in model.takes))
        raise UsnError(
            f"{name} noise needs {kind.takes[0]} actions, and these are {sort}. "
            f"Choose from {suitable}."
        )
    other = "discrete" if continuous else "continuous"
    for key in kind.model_dump(exclude_defaults=True):
        if other in type(kind).model_fields[key].metadata:
            raise UsnError(f"{name} noise takes `{key}` for {other} actions; these are {sort}.")
    for fault in kind.faults if isinstance(kind, Several) else ():
        check_kind_takes(fault, continuous)


def own_kinds(kind: KindSettings) -> list[PluginSettings]:
    """The user's classes that a kind is, or is a mixture of."""
    return [part for part in _parts(kind) if isinstance(part, PluginSettings)]


def breaks_transitions(kind: object) -> bool:
    return any(isinstance(part, Kind) and part.leaves_gaps for part in _parts(kind))


def leaves_blanks(kind: object) -> bool:
    return any(isinstance(part, Kind) and part.leaves_blanks for part in _parts(kind))


def changes_recording(kind: object) -> bool:
    """Whether it changes more than labels, which a user's own kind may not."""
    widens = any(isinstance(part, Kind) and part.adds_columns for part in _parts(kind))
    return widens or breaks_transitions(kind)


def spoils_only_labels(kind: object) -> bool:
    return all(part.spoils_labels for part in _parts(kind) if isinstance(part, Kind))


def _parts(kind: object) -> list[object]:
    if isinstance(kind, Several):
        return [part for fault in kind.faults for part in _parts(fault)]
    return [kind]
