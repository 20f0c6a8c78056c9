"""Single actions that are wrong, which no fault of a span or an episode accounts for."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import ndimage

from usn.audit.detectors.base import Detector, Labels, Values
from usn.audit.episode import COST_OF_A_NUMBER, Hypothesis
from usn.audit.faults import count_of
from usn.audit.models.continuous.evidence import SMALLEST_CHANGE
from usn.audit.timeline import spans_of

NEIGHBOURS = 7


class Scattered(Detector):
    def in_labels(self, episode: Labels) -> Iterator[Hypothesis]:
        """That the episode has errors at the recording's rate, against the model's own."""
        evidence, names = episode.evidence, episode.names
        is_wrong = (evidence.causes == "scattered") & (episode.actions != evidence.guess)
        if not is_wrong.any():
            return

        def describe(start: int, stop: int) -> str:
            if stop > start + 1:
                return f"{stop - start:,} labels in a row look wrong"
            return f"{names[episode.actions[start]]} looks like {names[evidence.guess[start]]}"

        doubts = evidence.doubts[is_wrong | (evidence.causes == "")].astype(np.float64)
        own = float(np.sum(-np.log(1 - doubts + 1e-9) - min(evidence.rates)))
        # Where the other episodes leave no doubt that the labeller errs, one need not prove it.
        log_ratio = max(own, min(evidence.excess_errors, 4 * COST_OF_A_NUMBER))
        parts = [(span, describe(*span)) for span in spans_of(is_wrong)]
        fix = evidence.filled(episode.actions, is_wrong)
        yield Hypothesis("scattered", "", fix=fix, log_ratio=log_ratio, parts=parts)

    def in_channels(self, episode: Values) -> Iterator[Hypothesis]:
        actions, evidence = episode.actions, episode.evidence
        misfits, errors = evidence.misfits(actions), actions - evidence.guess
        may_be_wild = np.abs(errors) > SMALLEST_CHANGE * evidence.channels.scale
        is_wild = may_be_wild & (misfits > 2 * COST_OF_A_NUMBER)
        # The action must stand out from its neighbours. If only the guess does, the state is odd.
        for channel in np.flatnonzero(is_wild.any(axis=0)):
            for values in (errors[:, channel], actions[:, channel]):
                usual = ndimage.median_filter(values, NEIGHBOURS, mode="mirror")
                is_wild[:, channel] &= 2 * np.abs(values - usual) > np.abs(errors[:, channel])
        if not is_wild.any():
            return
        # Where wild values are many, less evidence will do, and neighbours are no guide.
        are_dense = NEIGHBOURS * is_wild.mean(axis=0) >= 1
        is_wild |= are_dense & may_be_wild & (misfits > COST_OF_A_NUMBER)
        rows, channels = np.nonzero(is_wild)
        only = int(channels[0]) if len(set(channels)) == 1 else None
        where = "" if only is None else f" of {episode.names[only]}"
        message = f"the states contradict {count_of(len(rows), 'single value')}{where}"
        # Its free numbers are the values, and the ends of the span.
        fix = evidence.filled(actions, is_wild)
        found = episode.propose("scattered", message, fix, len(rows) + 2)
        span, objection = (int(rows[0]), int(rows[-1]) + 1), evidence.against_inventing(is_wild)
        yield replace(found, span=span, channel=only, size=len(set(rows)), objection=objection)
