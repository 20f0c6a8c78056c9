"""The reinforcement-learning libraries, imported without their chatter."""

import io
import logging
from contextlib import redirect_stderr

# Both import `gym`, which prints a notice that warning filters do not catch.
with redirect_stderr(io.StringIO()):
    import gym  # noqa: F401


def silence_d3rlpy() -> None:
    """d3rlpy logs every step of its set-up to standard output."""
    import d3rlpy  # noqa: F401  (it configures structlog on import, so it must come first)
    import structlog

    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
