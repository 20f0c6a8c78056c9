"""What a paper calls the methods, tasks and noise kinds."""

from collections.abc import Mapping

import pandas as pd

from usn.errors import UsnError

ACRONYMS = {
    *("bc", "bcq", "cql", "gail", "ril", "co", "sail", "uwac"),
    *("usn", "gce", "sce", "nce", "rce", "elr", "pc", "mc", "ece", "ace"),
}
SPELLINGS = {"dagger": "DAgger", "huber": "Huber"}


def display_name(method: str) -> str:
    """`bc_usn` is BC-USN."""
    words = method.split("_")
    return "-".join(w.upper() if w in ACRONYMS else SPELLINGS.get(w, w) for w in words)


def with_display_names(table: pd.DataFrame, given: Mapping[str, str]) -> pd.DataFrame:
    """A method that has no `given` name gets its acronyms in capitals."""
    shown = table.copy()
    for column in table.columns.intersection(["method", "baseline", "task", "noise"]):
        otherwise = display_name if column in ("method", "baseline") else str
        names = {own: given.get(own) or otherwise(own) for own in table[column].dropna().unique()}
        if len(set(names.values())) < len(names):
            raise UsnError(
                f"two of {', '.join(names)} would be shown under one name. "
                "Tell them apart in study.display_names."
            )
        shown[column] = table[column].map(names)
    return shown
