"""What an audit is given besides the file, and how that guides the model."""

from dataclasses import dataclass, field

import numpy as np

from usn.audit.examples import Examples
from usn.audit.probing import fit_probe, probe_effects
from usn.audit.subject import Subject, has_next_states
from usn.config.tasks import EnvironmentSettings
from usn.data.value import Demonstrations
from usn.errors import UsnError


def _no_rows() -> np.ndarray:
    return np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Extras:
    """`are_representative` says that we chose the trusted rows. A person picks suspect ones, and
    `corrections` are those among them that were picked for being wrong."""

    trusted_rows: np.ndarray = field(default_factory=_no_rows)
    trusted_actions: np.ndarray = field(default_factory=_no_rows)
    corrections: np.ndarray = field(default_factory=_no_rows)
    are_representative: bool = False
    probe: EnvironmentSettings | None = None
    probe_steps: int = 0
    assume_uniform_rate: bool = False

    def __post_init__(self) -> None:
        if self.probe_steps < 0:
            raise UsnError(f"the probe's steps cannot be negative; got {self.probe_steps}.")
        if self.probe_steps and self.probe is None:
            raise UsnError("probing needs an environment. Name one, or set its steps to 0.")
        if self.assume_uniform_rate and (self.probe_steps or len(self.trusted_rows)):
            raise UsnError(
                "assuming a uniform noise rate stands in for trusted rows or a probe. "
                "Give those alone: they are better evidence."
            )

    def __str__(self) -> str:
        if self.assume_uniform_rate:
            return "the assumption of a uniform noise rate"
        budgets = {"trusted rows": len(self.trusted_rows), "simulator steps": self.probe_steps}
        return " and ".join(f"{n} {name}" for name, n in budgets.items() if n) or "none"

    def check_against(self, demonstrations: Demonstrations) -> None:
        if self.probe is not None and self.probe_steps:
            fit_probe(self.probe, demonstrations)
            if not has_next_states(demonstrations):
                raise UsnError("a probe needs next states, and this data has too few. Drop it.")
        if self.assume_uniform_rate and not has_next_states(demonstrations):
            raise UsnError(
                "assuming a uniform noise rate needs next states, and this data has too few. "
                "Give trusted rows instead."
            )

    def trusted(self, subject: Subject) -> tuple[Examples, np.ndarray]:
        """The trusted rows that have whole features, and their places."""
        is_usable = np.isin(self.trusted_rows, subject.rows)
        rows = self.trusted_rows[is_usable]
        return Examples.unordered(subject.features[rows], self.trusted_actions[is_usable]), rows

    def probed(self, subject: Subject, seed: int) -> Examples:
        recorded = subject.examples(subject.labels)
        if self.probe is None or not self.probe_steps:
            return recorded[:0]
        task = fit_probe(self.probe, subject.demonstrations)
        return probe_effects(task, self.probe_steps, recorded[subject.rows], subject.encoder, seed)
