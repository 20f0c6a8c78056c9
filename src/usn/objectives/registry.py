"""From settings to an objective."""

from usn.config.objectives import ObjectiveSettings
from usn.config.registry import build
from usn.objectives.base import Objective
from usn.objectives.positive import GCE, CrossEntropy
from usn.objectives.regression import Huber, SquaredError
from usn.objectives.usn import USN

OBJECTIVES: dict[str, type] = {
    "ce": CrossEntropy,
    "gce": GCE,
    "usn": USN,
    "squared_error": SquaredError,
    "huber": Huber,
}


def build_objective(settings: ObjectiveSettings) -> Objective:
    return build(settings, OBJECTIVES)
