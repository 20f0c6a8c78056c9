"""Run first by each command that a test starts, through PYTHONPATH.

Those commands mostly import libraries, and the garbage collector walks them again and again.
"""

import atexit
import gc
import os
import sys

gc.set_threshold(200_000)
atexit.register(gc.freeze)
# Kedro searches the path for this optional library once for every parameter.
sys.modules["ibis"] = None
# Waiting for the disk guards against a power cut, and no test has one. A closed file still fails.
os.fsync = os.fstat
