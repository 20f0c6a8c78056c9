"""How many decimals a return is printed with. Experts use this, and must not import the tables."""

from collections.abc import Iterable
from math import ceil, isfinite, log10

# Returns from this size up are whole numbers; each tenth of it below gains a decimal.
WHOLE_FROM = 20
MOST_DECIMALS = 8


def return_decimals(returns: Iterable[float]) -> int:
    """For returns that are read together: 257, 12.5, -0.33."""
    largest = max((abs(value) for value in returns if isfinite(value)), default=0)
    return min(max(ceil(log10(WHOLE_FROM / largest)), 0), MOST_DECIMALS) if largest else 0
