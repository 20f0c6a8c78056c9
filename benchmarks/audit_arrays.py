"""Audits arrays for audit_faults.py, with whichever usn is on the path.

Each line of input names a file of arrays. The answer replaces it, and a line of output says so.
"""

import sys

import numpy as np

from usn.audit import audit_labels
from usn.demonstrations import Demonstrations

for path in map(str.strip, sys.stdin):
    with np.load(path) as saved:
        arrays = dict(saved)
    finals = dict(zip(arrays.pop("ended").tolist(), arrays.pop("finals"), strict=True))
    seed, n_actions = int(arrays.pop("seed")), int(arrays.pop("n_actions"))
    recorded = Demonstrations(**arrays, n_actions=n_actions, final_observations=finals)
    audit = audit_labels(recorded, seed=seed)
    np.savez(
        path,
        suggested=audit.relabelled.actions,
        suspicion=audit.table["suspicion"],
        estimated_rate=audit.estimated_noise_rate,
        says_to_shift=any("out of step" in finding for finding in audit.findings),
    )
    print("done", flush=True)
