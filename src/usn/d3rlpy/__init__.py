"""d3rlpy's discrete BC, BCQ and CQL with usn's objectives, and conversion of its buffers."""

from usn.d3rlpy.algorithms import DiscreteBCConfig, DiscreteBCQConfig, DiscreteCQLConfig
from usn.d3rlpy.buffers import from_replay_buffer, to_replay_buffer

__all__ = [
    "DiscreteBCConfig",
    "DiscreteBCQConfig",
    "DiscreteCQLConfig",
    "from_replay_buffer",
    "to_replay_buffer",
]
