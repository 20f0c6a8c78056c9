"""The imitation library's trajectories, in an .npz archive or a Hugging Face folder."""

from contextlib import suppress

import numpy as np

from usn.errors import UsnError
from usn.formats import cells
from usn.formats.source import BadCell, Reading, Source

METADATA_FILES = ("dataset_info.json", "state.json")


def adapt(source: Source, reading: Reading) -> None:
    """Its `terminal` says that an episode is whole, and is true at a time limit too."""
    fields = source.fields
    if not {"obs", "acts", "terminal"} <= fields.keys() or reading.names("terminal"):
        return
    if "indices" not in fields and source.episode_lengths is None:
        return
    source.hints.setdefault("ignore", []).append("terminal")
    is_whole = np.asarray(fields["terminal"]()).ravel() == 1
    endings = _endings(source)
    if endings is None or len(is_whole) != len(endings[0]):
        source.notes.append(
            "imitation sets 'terminal' at a time limit too, so how the episodes ended is unknown. "
            "If the task has no time limit, give --map terminated=terminal."
        )
        return
    source.notes.append(
        "Told time limits from terminal states by 'TimeLimit.truncated' in 'infos'."
    )
    fields.setdefault("terminated", lambda: is_whole & endings[0])
    fields.setdefault("truncated", lambda: is_whole & endings[1])


def _endings(source: Source) -> tuple[np.ndarray, np.ndarray] | None:
    """For each episode, whether its last step's info says that it terminated, or timed out."""
    if (lengths := source.episode_lengths) is None or "infos" not in source.fields:
        return None
    with suppress(UsnError, BadCell):
        infos = np.asarray(source.fields["infos"]())
        if cells.is_text(infos) and infos.shape == (lengths.sum(),):
            # These are jsonpickle's strings, which are searched and never decoded.
            last = cells.trimmed(infos[np.cumsum(lengths) - 1])
            no, yes = (
                cells.matches(last, rf'"TimeLimit\.truncated": ?{b}') for b in ("false", "true")
            )
            return (no, yes) if (no | yes).any() else None
    return None
