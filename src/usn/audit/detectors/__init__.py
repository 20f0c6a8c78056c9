"""A module for each kind of fault, which serves every action model that can give it evidence."""

from collections.abc import Sequence

from usn.audit.detectors.attempts import Attempts
from usn.audit.detectors.base import Detector
from usn.audit.detectors.calibration import Calibration
from usn.audit.detectors.clock import Clock
from usn.audit.detectors.convention import Convention
from usn.audit.detectors.copied import Copied
from usn.audit.detectors.duplicate import Duplicate
from usn.audit.detectors.frozen import Frozen
from usn.audit.detectors.gaps import Gaps
from usn.audit.detectors.idle import Idle
from usn.audit.detectors.lag import Lag
from usn.audit.detectors.late import Late
from usn.audit.detectors.missing import Missing
from usn.audit.detectors.region import Region
from usn.audit.detectors.scattered import Scattered
from usn.audit.detectors.stuck import Stuck
from usn.audit.detectors.swapped import Swapped
from usn.audit.detectors.unreached import Unreached
from usn.audit.detectors.wrap import Wrap
from usn.config.registry import PluginSettings, is_import_path, path_of
from usn.errors import UsnError

# The files, each stream alone, groups of episodes, and streams against each other. Each step
# protects the next.
BUILT_IN = (
    *(Missing, Duplicate, Frozen, Wrap, Convention, Late, Attempts),
    *(Clock, Gaps, Idle, Copied, Region, Calibration, Swapped, Lag, Stuck, Unreached, Scattered),
)


def build_detectors(own: Sequence[str | type[Detector]] = ()) -> list[Detector]:
    """The built-in ones, and the user's `own`, as classes or import paths."""
    detectors: list[Detector] = [detector() for detector in BUILT_IN]
    for path in map(path_of, [own] if isinstance(own, str | type) else own):
        if not is_import_path(path):
            raise UsnError(f"a detector is a class, or a path such as module.Class; got {path!r}.")
        detectors.append(PluginSettings(kind=path).build(base=Detector))
    return detectors
