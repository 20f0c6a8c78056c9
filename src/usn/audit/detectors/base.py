"""What every detector provides."""

from collections.abc import Iterable

from usn.audit.episode import Episode, Hypothesis
from usn.audit.faults import Fault
from usn.audit.models.base import ActionModel
from usn.audit.models.categorical.evidence import LabelEvidence
from usn.audit.models.continuous.evidence import ChannelEvidence
from usn.audit.screening import Screening

Labels = Episode[LabelEvidence]
Values = Episode[ChannelEvidence]


class Detector:
    """It only proposes. The audit decides what is reported, and what is safe to apply.

    Override `find`, or else `in_labels` or `in_channels` for one kind of action.
    """

    proposes = True  # And so takes a share of the false-alarm rate.

    def find(self, episode: Episode) -> Iterable[Hypothesis]:
        """Its best case for a fault, however weak. It is asked again after each round of fixes."""
        return self.in_channels(episode) if episode.actions.ndim > 1 else self.in_labels(episode)

    def in_labels(self, episode: Labels) -> Iterable[Hypothesis]:
        return ()

    def in_channels(self, episode: Values) -> Iterable[Hypothesis]:
        return ()

    def before_fitting(self, screening: Screening) -> Iterable[Fault]:
        """Faults that need no model, and would mislead one."""
        return ()

    def in_file(self, model: ActionModel) -> Iterable[Fault]:
        """Faults of the whole recording that have no fix."""
        return ()


class Screen(Detector):
    """It works only before the fitting."""

    proposes = False
