"""How much an audit takes on. It holds several numbers for each row and action, or channel."""

from usn.errors import UsnError

MAX_ACTIONS = 1000
MAX_ROWS_TIMES_ACTIONS = 50_000_000
MAX_CHANNELS = 256
MAX_VALUES = 200_000_000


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


def check_channels(n_rows: int, n_channels: int, n_state_columns: int) -> None:
    if n_channels > MAX_CHANNELS:
        raise UsnError(
            f"there are {n_channels:,} action channels, and an audit takes at most {MAX_CHANNELS}."
        )
    if n_rows * (width := n_channels + n_state_columns) > MAX_VALUES:
        raise UsnError(
            f"with {width:,} action and state columns an audit takes at most "
            f"{MAX_VALUES // width:,} rows; got {n_rows:,}. Audit them in parts."
        )
