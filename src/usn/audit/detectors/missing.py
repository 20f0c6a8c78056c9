"""States with a number that is blank, NaN or infinite. The import has put a neighbour's there."""

from collections.abc import Iterator

import numpy as np

from usn.audit.detectors.base import Screen
from usn.audit.faults import LONGEST_FILLED, Fault, count_of
from usn.audit.screening import Screening
from usn.audit.summing_up import listed
from usn.audit.timeline import spans_of
from usn.repair.conversions import STATE
from usn.repair.kinds import MISSING


class Missing(Screen):
    def before_fitting(self, screening: Screening) -> Iterator[Fault]:
        recorded = screening.recorded
        if (is_missing := recorded.missing_observations) is None:
            return
        names = recorded.observation_space.feature_names
        screening.is_stale |= (has_gap := np.asarray(is_missing.any(axis=1)))
        for episode in np.unique(recorded.episodes[has_gap]).tolist():
            first, last = screening.span_of(episode)
            for start, stop in spans_of(has_gap[first:last]):
                span, rows = (first + start, first + stop), stop - start
                columns = np.flatnonzero(is_missing[slice(*span)].any(axis=0)).tolist()
                which = f"'s {listed([repr(names[column]) for column in columns])}"
                what = f"the state{which * (len(columns) < len(names))}"
                is_near = rows <= LONGEST_FILLED and rows < last - first and recorded.sequential
                yield Fault(
                    MISSING,
                    f"{what} is blank, NaN or infinite in {count_of(rows, 'row')}",
                    span=span,
                    channel=columns[0] if len(columns) == 1 else None,
                    size=rows,
                    objection="" if is_near else "no value near it can stand in",
                    stream=STATE,
                    damage=rows,
                )
