"""What an audit is given besides the file."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from usn.audit.thresholds import FALSE_ALARM_RATE
from usn.config.tasks import EnvironmentSettings
from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.repair.trusted import NONE_TRUSTED, Trusted


@dataclass(frozen=True, eq=False)
class Options:
    """See `audit_labels` and `repair_labels`."""

    trusted: Trusted = NONE_TRUSTED
    ask: Callable[[np.ndarray], np.ndarray] | None = None
    rows_to_ask: int = 0
    probe: EnvironmentSettings | None = None
    probe_steps: int = 0
    assume_uniform_rate: bool = False
    shift: int = 0
    latency: int = 0
    false_alarm_rate: float = FALSE_ALARM_RATE
    seed: int = 0

    def __str__(self) -> str:
        if self.assume_uniform_rate:
            return "the assumption of a uniform noise rate"
        budgets = {"trusted rows": len(self.trusted.rows), "simulator steps": self.probe_steps}
        return " and ".join(f"{n} {name}" for name, n in budgets.items() if n) or "none"

    def check_against(self, recorded: Demonstrations) -> None:
        self._check_timing(recorded)
        rate = self.false_alarm_rate
        if not (isinstance(rate, Real) and 0 < float(rate) < 1):
            raise UsnError(f"the false-alarm rate must lie between 0 and 1; got {rate!r}.")
        for_labels = {
            "trusted_rows": self.rows_to_ask,
            "probe": self.probe_steps,
            "assume_uniform_rate": self.assume_uniform_rate,
            "latency": self.latency,
        }
        for name, value in for_labels.items():
            if value < 0:
                raise UsnError(f"{name} cannot be negative; got {value}.")
            if value and recorded.is_continuous:
                raise UsnError(
                    f"{name} is for discrete actions, and these are continuous. Their audit learns "
                    "each channel's effect and lag from the file, so leave it out."
                )
        if self.rows_to_ask and self.ask is None:
            raise UsnError(
                "trusted rows need someone to ask. Give `ask`, or set trusted_rows to 0."
            )
        if self.probe_steps and self.probe is None:
            raise UsnError("probing needs an environment. Name one, or set its steps to 0.")
        has_better = self.probe_steps or self.rows_to_ask or len(self.trusted.rows)
        if self.assume_uniform_rate and has_better:
            raise UsnError(
                "assuming a uniform noise rate stands in for trusted rows or a probe. "
                "Give those alone: they are better evidence."
            )

    def _check_timing(self, recorded: Demonstrations) -> None:
        longest = int(recorded.lengths.max())
        for name, rows in [("shift", self.shift), ("latency", self.latency)]:
            if not isinstance(rows, Integral):
                raise UsnError(f"the {name} must be a whole number of rows; got {rows!r}.")
            if rows and not recorded.sequential:
                raise UsnError(f"a {name} needs consecutive steps, and these rows are unordered.")
            if abs(int(rows)) >= longest:
                raise UsnError(f"a {name} of {rows} rows exceeds the longest episode, {longest}.")
        if self.latency < 0:
            raise UsnError(
                f"the latency cannot be negative; got {self.latency}. A label that stands after "
                f"its effect is the logger's doing: give a shift of {-self.latency}."
            )
