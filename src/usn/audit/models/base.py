"""What the audit asks of an action model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from usn.audit.batches import Batch
from usn.audit.episode import Evidence
from usn.audit.models.copies import Copy
from usn.audit.options import Options
from usn.audit.sampling import CHUNK_ROWS, at_most
from usn.audit.trust import Grade
from usn.errors import UsnError
from usn.repair.trusted import Trusted
from usn.runtime.seeds import random_stream


class ActionModel(ABC):
    """It is fitted on a sample when it is made, and then gives evidence on any batch.

    Attributes:
        findings: what holds for the file as a whole, in sentences.
        copies: the state's columns that repeat the action.
        followers: by channel, the state's column that follows it, and whether that is the same
            quantity.
        predictability: the share of a constant guess's errors that it avoids, held out; None if
            it could not be fitted.
        confusion: for labels, (K, K) expected counts in the batches so far.
    """

    def __init__(self, sample: Batch, options: Options) -> None:
        self.sample, self.options = sample, options
        self.findings, self.copies = list[str](), list[Copy]()
        self.grade, self.confusion = Grade("poor"), np.zeros((0, 0))
        self.followers: dict[int, tuple[int, bool]] = {}
        self.predictability: float | None = None

    @abstractmethod
    def evidence(self, batch: Batch) -> Iterator[Evidence]:
        """For each of its episodes."""

    @abstractmethod
    def differ(self, actions: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """(n,) where actions are not what trusted rows say."""

    @abstractmethod
    def transitions(self) -> tuple[np.ndarray, np.ndarray]:
        """Some of the sample's rows, and features that tell their transitions apart."""

    def residuals(self) -> list[np.ndarray]:
        """For `Thresholds`."""
        return []

    def channel_table(self) -> pd.DataFrame | None:
        return None

    def annotator_table(self) -> pd.DataFrame | None:
        return None

    def worth(self, rows: np.ndarray) -> np.ndarray | None:
        """(n,) how much more some of the sample's rows are worth asking for, if it can say."""
        return None

    @cached_property
    def names(self) -> list[str]:
        """What to call each label or channel in a message."""
        recorded = self.sample.recorded
        if recorded.is_continuous and not (recorded.action_names or recorded.action_space.names):
            return [f"channel {name}" for name in recorded.label_names]
        return [f"'{name}'" for name in recorded.label_names]

    @cached_property
    def period(self) -> float:
        """The clock's usual step in seconds, or 0 if there is none."""
        recorded = self.sample.recorded
        if recorded.timestamps is None or not recorded.sequential:
            return 0
        steps = np.diff(recorded.timestamps)[np.diff(recorded.episodes) == 0]
        return max(float(np.median(np.nan_to_num(steps))), 0) if len(steps) else 0

    def propose_rows(self, count: int) -> np.ndarray:
        """Rows to ask a person for, spread over all kinds of transition, so that a rare action is
        among them too. Any leading part of the list is spread as well."""
        from sklearn.cluster import kmeans_plusplus

        (rows, features), stream = self.transitions(), random_stream(self.options.seed, "proposals")
        worth, rows = self.worth(rows), self.sample.rows[rows]
        unknown = np.flatnonzero(~np.isin(rows, self.options.trusted.rows))
        candidates = at_most(unknown, stream, max(CHUNK_ROWS, 2 * count))
        if not (count := min(count, len(candidates))) or not features.size:
            return rows[:0]
        points, seed = features[candidates], int(stream.integers(2**32))
        weights = None if worth is None else worth[candidates]
        _, chosen = kmeans_plusplus(
            points, count, sample_weight=weights, random_state=seed, n_local_trials=2
        )
        return rows[candidates[pd.unique(chosen)]]

    def ask(self, count: int) -> Trusted:
        """The trusted rows, with the true labels of so many more that it proposes."""
        assert self.options.ask is not None
        rows, size = self.propose_rows(count), len(self.names)
        actions = np.asarray(self.options.ask(rows.copy()))
        if actions.shape != rows.shape or not np.isin(actions, range(size)).all():
            raise UsnError(
                f"`ask` must return {len(rows)} actions from 0 to {size - 1}, one for each row "
                "that it is given."
            )
        known = self.options.trusted
        rows, actions = np.append(known.rows, rows), np.append(known.actions, actions)
        order = rows.argsort()
        return Trusted(rows[order], actions[order].astype(np.int64), np.ones(len(rows), bool))
