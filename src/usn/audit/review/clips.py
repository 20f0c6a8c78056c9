"""The stretches of the recording that go into the page, the most needed first."""

import json
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from usn.audit.result import Results
from usn.audit.review.packing import packed, quantised

# A place in a clip must fit into two bytes.
LONGEST_CLIP, MOST_VALUES = 1000, 40_000


class Clips:
    """Each episode is one clip, or a few if it is long."""

    def __init__(self, audit: Results, columns: np.ndarray) -> None:
        self._audit, self._columns, self._recorded = audit, columns, audit.relabelled
        self._offered = pd.Index(audit.faults.loc[~audit.faults["applied"].astype(bool), "id"])
        width = len(columns) + self._recorded.actions[0].size
        longest = min(LONGEST_CLIP, MOST_VALUES // width)
        firsts, lengths = self._recorded.first_rows, self._recorded.lengths
        pieces = -(-lengths // longest)
        numbers = np.arange(pieces.sum()) - np.repeat(np.cumsum(pieces) - pieces, pieces)
        episodes = np.repeat(np.arange(len(pieces)), pieces)
        self.starts = firsts[episodes] + numbers * lengths[episodes] // pieces[episodes]
        self._stops = np.append(self.starts[1:], len(self._recorded))

    def holding(self, rows: Iterable[int]) -> np.ndarray:
        return np.searchsorted(self.starts, np.fromiter(rows, np.int64), side="right") - 1

    def of_episodes(self, episodes: Iterable[int]) -> np.ndarray:
        """Each one's clips in turn."""
        ranks = pd.Index(episodes).get_indexer(self._recorded.episodes[self.starts])
        return np.argsort(ranks, kind="stable")[np.count_nonzero(ranks < 0) :]

    def within(self, budget: int, wanted: np.ndarray) -> list[dict[str, Any]]:
        """The `wanted` clips in turn, until their JSON is `budget` bytes long."""
        clips = []
        for number in pd.unique(wanted).tolist():
            clip = self._clip(int(self.starts[number]), int(self._stops[number]))
            if (budget := budget - len(json.dumps(clip))) < 0:
                break
            clips.append(clip)
        return sorted(clips, key=lambda clip: clip["row"])

    def _clip(self, start: int, stop: int) -> dict[str, Any]:
        recorded = self._audit.recorded
        episode, kind = int(recorded.episodes[start]), "f4" if recorded.is_continuous else "u2"
        sources = recorded.source_rows
        sources = np.arange(start, stop) if sources is None else sources[start:stop]
        clip: dict[str, Any] = {"row": start, "length": stop - start, "episode": episode}
        clip["actions"] = packed(recorded.actions[start:stop], kind)
        clip["step"] = start - int(recorded.first_rows[episode])
        clip["sourceRows"] = packed(sources, "i4")
        if len(self._columns):
            clip["states"] = quantised(self._states(start, stop, episode))
        rows, fixes = self._fixes
        if len(own := fixes.iloc[slice(*np.searchsorted(rows, [start, stop]))]):
            # The page makes them in this order, and a later one overrules an earlier.
            own = own.sort_index()
            cells = own["channel"].fillna(0) * (stop - start) + own["row"] - start
            counts = own.groupby("id", sort=False).size()
            clip["fixes"] = {
                "ids": counts.index.tolist(),
                "counts": counts.tolist(),
                "offered": counts.index.intersection(self._offered).tolist(),
                "cells": packed(cells.to_numpy(), "u2"),
                "values": packed(own["action"].to_numpy(), kind),
            }
        return clip

    def _states(self, start: int, stop: int, episode: int) -> np.ndarray:
        """With the state after the last row, where that is known."""
        recorded = self._recorded
        goes_on = stop < len(recorded) and recorded.episodes[stop] == episode
        states = recorded.observations[start : stop + goes_on]
        if not goes_on and episode in recorded.final_observations:
            states = np.concatenate([states, recorded.final_observations[episode][None]])
        return states.reshape(len(states), -1)[:, self._columns]

    @cached_property
    def _fixes(self) -> tuple[np.ndarray, pd.DataFrame]:
        """In the order of their rows."""
        fixes = self._audit.fixes.reindex(columns=["id", "episode", "step", "channel", "action"])
        episodes, steps = (fixes[name].to_numpy(np.int64) for name in ("episode", "step"))
        rows = self._recorded.first_rows[episodes] + steps
        return np.sort(rows), fixes.assign(row=rows).sort_values("row", kind="stable")
