"""Who took each step."""

import re

import numpy as np
import pandas as pd

from usn.errors import UsnError
from usn.formats.interpret.episodes import Episodes
from usn.formats.interpret.fields import Fields
from usn.formats.names import normalise, unused

_TITLE = re.compile(r"demonstrators?(_(ids?|names?))?")


def read_demonstrators(fields: Fields, episodes: Episodes, n_rows: int) -> np.ndarray | None:
    """(N,) text, from a field with an entry for each row or for each episode."""
    titles = fields.roles.get("demonstrator", [])
    if "demonstrator" not in fields.reading.mapping:
        spare = unused(list(fields.source.fields), fields.roles)
        titles = [
            t for t in spare if _TITLE.fullmatch(normalise(t)) and not fields.reading.names(t)
        ]
    if not titles:
        return None
    try:
        codes, names = pd.factorize(fields.ids(titles[0]))
        if len(codes) not in (n_rows, episodes.ends.sum()):
            raise UsnError(
                f"'{titles[0]}' has neither a name for each row nor one for each episode."
            )
    except UsnError as error:
        if "demonstrator" in fields:
            raise
        fields.notes.append(f"Read no demonstrators: {error}")
        return None
    if "demonstrator" not in fields:
        fields.note_use("demonstrator", titles[0])
    by_step = codes[episodes.rows if len(codes) == n_rows else episodes.numbers]
    return np.array([*names, ""], object)[by_step]
