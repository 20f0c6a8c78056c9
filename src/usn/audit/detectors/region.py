"""Labels that are wrong throughout one region of the states."""

from collections.abc import Iterator

import numpy as np

from usn.audit.detectors.base import Detector, Labels
from usn.audit.detectors.swapped import in_words
from usn.audit.episode import Hypothesis


class Region(Detector):
    def in_labels(self, episode: Labels) -> Iterator[Hypothesis]:
        evidence = episode.evidence
        if (region := evidence.region) is None or (evidence.mended == evidence.guess).all():
            return
        kind, what = "scattered", "most labels do not fit their effects"
        if region.permutation is not None:
            kind, what = "swapped", in_words(dict(enumerate(region.permutation.tolist())), episode)
        yield Hypothesis(
            kind,
            f"where {region.in_words}, {what}",
            channel=next(iter(region.bounds)),
            fix=np.where(evidence.mended == evidence.guess, episode.actions, evidence.mended),
            objection="controls that really work differently there would look the same",
            is_of_file=True,
        )
