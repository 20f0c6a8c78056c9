"""Which episode a person means. Their own id comes first; `@3` is the audit's episode 3."""

import re
from collections import defaultdict
from itertools import pairwise

import numpy as np

from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.formats.source import quote


def source_episodes(recorded: Demonstrations) -> np.ndarray:
    """The user's own id for each episode, or else its number."""
    ids = recorded.source_episodes
    return np.arange(recorded.n_episodes) if ids is None else ids


def source_spans(recorded: Demonstrations) -> dict[int, tuple[int, int]]:
    """The rows of each of the source's episodes, where its ids are numbers."""
    ids = source_episodes(recorded)
    starts = np.flatnonzero(np.append(True, ids[1:] != ids[:-1]))
    bounds = pairwise([*recorded.first_rows[starts].tolist(), len(recorded)])
    return dict(zip(map(int, ids[starts]), bounds, strict=True))


class EpisodeIds:
    """An id is that of several episodes if the import split one, or if several files use it.

    Its errors are clauses that follow the id, as in "the episode is '7', ...".
    """

    def __init__(self, recorded: Demonstrations) -> None:
        self.ids = list(map(str, source_episodes(recorded)))
        self._by_id = defaultdict[str, list[int]](list)
        for number, own in enumerate(self.ids):
            self._by_id[own].append(number)

    def name(self, episode: int) -> str:
        """As a message has it."""
        own = self.ids[episode]
        return own if len(self._by_id[own]) == 1 else f"{own} (@{episode})"

    def one(self, own: str, number: str) -> int:
        """From the cells of `source_episode` and `episode`, of which one may be blank."""
        if len(found := self._find(own, number)) > 1:
            raise UsnError(
                f"which {len(found)} of the audit's episodes have as their id, and each counts its "
                f"own steps. Write one of {quote([f'@{n}' for n in found], 6)}."
            )
        return found[0]

    def whole(self, own: str, number: str, files: np.ndarray) -> list[int]:
        """Every part of an episode, unless `@` names one. `files` has the file of each episode."""
        found = self._find(own, number)
        if own in self._by_id and number:
            return [n for n in self._by_id[own] if files[n] == files[found[0]]]
        if len(set(files[found])) > 1 and files[found[0]].name != own:
            raise UsnError(
                f"which {len(found)} episodes in different files have as their id. Choose by the "
                f"audit's own numbers: {quote([f'@{n}' for n in found], 6)}."
            )
        return found

    def _find(self, own: str, number: str) -> list[int]:
        name = own or number
        # Our tables put a quote before what a spreadsheet would run, and pandas writes 4 as 4.0.
        spellings = (name, name.removeprefix("'"), re.sub(r"^(\d+)\.0$", r"\1", name))
        by_id = next((self._by_id[text] for text in spellings if text in self._by_id), [])
        counted = self._numbered(number or (own if own.startswith("@") and not by_id else ""))
        if not (by_id or counted) or (own and number and not by_id):
            raise UsnError(
                f"but there is no such episode. The ids are {quote(list(self._by_id), 6)}; or "
                f"write @0 to @{len(self.ids) - 1} for the audit's own numbers."
            )
        if own and number and not set(counted) & set(by_id):
            raise UsnError(f"but its 'episode' is {quote([number])}, which is another. Keep one.")
        if not own and by_id and counted and counted[0] not in by_id:
            raise UsnError(
                f"which could be your episode {self.ids[by_id[0]]} (the audit's @{by_id[0]}), or "
                f"the audit's @{counted[0]} (your episode {self.ids[counted[0]]}). Title the "
                "column source_episode for your own ids, or put @ before the audit's numbers."
            )
        return counted or by_id

    def _numbered(self, text: str) -> list[int]:
        found = re.fullmatch(r"@?(\d{1,18})(\.0+)?", text)
        return [int(found[1])] if found and int(found[1]) < len(self.ids) else []
