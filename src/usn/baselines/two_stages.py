"""What the baselines that first learn about the noise have in common."""

from collections.abc import Sequence

from usn.config.methods import MethodSettings
from usn.errors import UsnError
from usn.learners.cloning import Cloning
from usn.policies.description import PolicyDescription

# The first stage's last updates, whose batches the estimate is taken from.
MEASURED_UPDATES = 50


class TwoStages(Cloning):
    """Plain cloning for a share of the updates, and then a loss that uses what that showed."""

    def __init__(
        self,
        method: MethodSettings,
        description: PolicyDescription,
        seeds: Sequence[int],
        first_stage: float,
    ) -> None:
        super().__init__(method, description, seeds)
        if not 0 < first_stage < 1:
            raise UsnError(f"first_stage is a share of the updates; got {first_stage}.")
        self.second_from = max(1, round(first_stage * method.training.updates))
        self.n_measured = min(MEASURED_UPDATES, self.second_from)

    @property
    def is_in_first_stage(self) -> bool:
        return self.updates_done < self.second_from

    @property
    def is_measuring(self) -> bool:
        return 0 < self.second_from - self.updates_done <= self.n_measured
