"""Run first by each command that a test starts, through PYTHONPATH.

Those commands mostly import libraries, and the garbage collector walks them again and again.
"""

import atexit
import gc

gc.set_threshold(200_000)
atexit.register(gc.freeze)
