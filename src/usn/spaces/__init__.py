"""What an observation and an action are: Gymnasium's spaces, with the user's column names.

A space travels with demonstrations and policies. It turns the user's own values into the states
and labels that networks work with, in one way for a file, a rollout and a prediction.
"""

from usn.spaces.actions import ActionSpace
from usn.spaces.observations import ObservationSpace

__all__ = ["ActionSpace", "ObservationSpace"]
