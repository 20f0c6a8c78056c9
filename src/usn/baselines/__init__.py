"""Other ways to learn from noisy labels. Each is a plug-in, named by its import path."""

from usn.baselines.early_learning import EarlyLearningRegularisation
from usn.baselines.forward import ForwardCorrection
from usn.baselines.robust_losses import NormalisedCEWithReverseCE, SymmetricCE
from usn.baselines.small_loss import CoTeaching, SmallLossSelection

__all__ = [
    "CoTeaching",
    "EarlyLearningRegularisation",
    "ForwardCorrection",
    "NormalisedCEWithReverseCE",
    "SmallLossSelection",
    "SymmetricCE",
]
