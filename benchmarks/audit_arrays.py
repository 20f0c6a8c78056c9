"""Audits the arrays that audit_faults.py saved, with whichever usn is on the path."""

import sys

import numpy as np

from usn.audit import audit_labels
from usn.demonstrations import Demonstrations

with np.load(sys.argv[1]) as saved:
    arrays = dict(saved)
finals = dict(zip(arrays.pop("ended").tolist(), arrays.pop("finals"), strict=True))
seed, n_actions = int(arrays.pop("seed")), int(arrays.pop("n_actions"))
recorded = Demonstrations(**arrays, n_actions=n_actions, final_observations=finals)
audit = audit_labels(recorded, seed=seed)
np.savez(
    sys.argv[1],
    suggested=audit.relabelled.actions,
    suspicion=audit.table["suspicion"],
    estimated_rate=audit.estimated_noise_rate,
    says_to_shift=any("out of step" in finding for finding in audit.findings),
)
