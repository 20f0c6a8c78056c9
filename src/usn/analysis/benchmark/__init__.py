"""What `usn benchmark` measures: each rate beside a peer's, or beside the processor's limit."""

from usn.analysis.benchmark.learners import BATCH_SIZE, STACK_SIZE, Timing, run_benchmark

__all__ = ["BATCH_SIZE", "STACK_SIZE", "Timing", "run_benchmark"]
