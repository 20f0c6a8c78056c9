"""Tables that a person will open in a spreadsheet."""

from pathlib import Path

import pandas as pd

from usn.runtime.files import atomic_write

# A spreadsheet would run these, but for a plain number such as -1.
_FORMULA = r"^(?![-+]\d+(\.\d+)?$)(?=\s*[-=+@]|[\t\r])"


def as_text(cells: pd.Series) -> pd.Series:
    codes, texts = pd.factorize(cells.astype(str), use_na_sentinel=False)
    guarded = pd.Series(texts, dtype=object).replace(_FORMULA, "'", regex=True)
    return guarded.take(codes).set_axis(cells.index)


def write_table(table: pd.DataFrame, path: Path) -> None:
    """As CSV, in which the user's text stays text."""
    text = table.select_dtypes(exclude=["number", "bool"])
    guarded = {title: as_text(cells) for title, cells in text.items()}
    with atomic_write(path) as file:
        table.assign(**guarded).to_csv(file, index=False, lineterminator="\n")


def has_columns(path: Path, columns: list[str]) -> bool:
    """Whether the file starts as `write_table` starts a table of these columns."""
    with path.open("rb") as file:
        return file.readline(1000) == f"{','.join(columns)}\n".encode()
