"""How much an audit takes on. It holds a probability for each row and action, several times."""

from usn.errors import UsnError

MAX_ACTIONS = 1000
MAX_ROWS_TIMES_ACTIONS = 50_000_000


def check_size(n_rows: int, n_actions: int) -> None:
    if n_actions > MAX_ACTIONS:
        raise UsnError(
            f"there are {n_actions:,} actions, and an audit takes at most {MAX_ACTIONS:,}. Look "
            "for a stray label, or list the actions that occur with `usn import --action-names`."
        )
    if n_rows * n_actions > MAX_ROWS_TIMES_ACTIONS:
        raise UsnError(
            f"with {n_actions:,} actions an audit takes at most "
            f"{MAX_ROWS_TIMES_ACTIONS // n_actions:,} rows; got {n_rows:,}. Audit them in parts."
        )
