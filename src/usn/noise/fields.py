"""The types of the keys that several kinds have."""

from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field, NonNegativeInt

MOST_ROWS = 10**9
EVERY_CHANNEL = "all"


def _as_list(value: Any) -> Any:
    """One value stands for a list of one, and an array for its list."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return value if isinstance(value, list | tuple) else [value]


Listed = BeforeValidator(_as_list)
Length = Annotated[int, Field(ge=1, le=MOST_ROWS)]
Channel = NonNegativeInt | str
SomeShare = Annotated[float, Field(gt=0, le=1)]

# A key that means something for only one sort of actions, and is refused with the other.
Value = TypeVar("Value")
Discrete = Annotated[Value, "discrete"]
Continuous = Annotated[Value, "continuous"]
