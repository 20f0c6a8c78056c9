"""What a LeRobot folder's metadata says that its rows do not, as clauses."""

from collections.abc import Iterator, Mapping, Sequence
from math import prod

import numpy as np

from usn.formats.lerobot.data_files import rows_by_episode
from usn.formats.lerobot.metadata import (
    ACTION,
    EPISODE,
    EPISODE_STATS,
    EPISODES,
    FRAME,
    INDEX,
    STATE,
    STATS,
    Metadata,
)
from usn.formats.lerobot.relative import Relative
from usn.formats.lerobot.statistics import are_stale
from usn.formats.source import count, quote
from usn.runtime.progress import progress_bar

Rows = Mapping[int, np.ndarray]
# What a copy would have to write afresh: a total, the episodes, or one feature's statistics.
Topic = str | tuple[str, str]


def find_contradictions(
    metadata: Metadata,
    columns: Mapping[str, np.ndarray],
    used: Sequence[str],
    stored: Sequence[str],
) -> dict[str, Topic]:
    """By clause. `used` are the actions' and the states' keys, and `stored` all the columns."""
    rows = rows_by_episode(columns[EPISODE].ravel())
    numbers = {key: columns[key] for key in used if columns[key].dtype.kind in "biuf"}
    return {
        **dict(_totals(metadata, rows)),
        **dict.fromkeys(_episodes(metadata, rows, columns), EPISODES),
        **dict.fromkeys(_features(metadata, numbers, stored), "features"),
        **dict(_statistics(metadata, numbers, rows)),
    }


def _totals(metadata: Metadata, rows: Rows) -> Iterator[tuple[str, Topic]]:
    n_frames = sum(map(len, rows.values()))
    for noun, found in [("episodes", len(rows)), ("frames", n_frames), ("tasks", metadata.n_tasks)]:
        if found is not None and (claim := metadata.info.get(f"total_{noun}", found)) != found:
            verb = "is" if found == 1 else "are"
            yield f"info.json gives {claim} {noun}, and there {verb} {found}", f"total_{noun}"


def _episodes(metadata: Metadata, rows: Rows, columns: Mapping[str, np.ndarray]) -> Iterator[str]:
    listed = metadata.episodes
    title = "the episodes table" if metadata.shares_files else "episodes.jsonl"
    if absent := [number for number in listed if number not in rows]:
        yield f"{title} lists {_some(absent)} with no rows"
    if unlisted := [number for number in rows if number not in listed]:
        yield f"{title} lacks {_some(unlisted)}"
    both = {number: own for number, own in rows.items() if number in listed}
    if wrong := [n for n, own in both.items() if listed[n].get("length", len(own)) != len(own)]:
        yield (
            f"{title} gives the wrong length for {_some(wrong)}: episode {wrong[0]} has "
            f"{count(len(rows[wrong[0]]), 'row')}, not {listed[wrong[0]]['length']}"
        )
    if FRAME in columns:
        frames = columns[FRAME].ravel()
        if wrong := [n for n, own in rows.items() if (frames[own] != np.arange(len(own))).any()]:
            yield f"'{FRAME}' does not count the rows from 0 in {_some(wrong)}"
    if INDEX not in columns:
        return
    index = columns[INDEX].ravel()
    if not absent and (odd := np.flatnonzero(index != np.arange(len(index)))).size:
        yield f"'{INDEX}' does not count the rows from 0: it is {index[odd[0]]} in row {odd[0]}"
    bounds = ("dataset_from_index", "dataset_to_index")
    if metadata.shares_files and (
        wrong := [
            number
            for number, own in both.items()
            if [*map(listed[number].get, bounds)] != [index[own[0]], index[own[-1]] + 1]
        ]
    ):
        yield f"{title} gives the wrong range of rows for {_some(wrong)}"


def _features(
    metadata: Metadata, numbers: Mapping[str, np.ndarray], stored: Sequence[str]
) -> Iterator[str]:
    cameras = metadata.of_type("video", "image")
    if absent := [key for key in metadata.features if key not in (*stored, *cameras)]:
        yield f"info.json lists {quote(absent, 4)}, which the data lacks"
    for key, values in numbers.items():
        if key not in metadata.features:
            yield f"info.json does not list {quote([key])}"
            continue
        shape, width = metadata.shape(key), values[0].size
        if shape and prod(shape) != width:
            yield f"info.json gives {quote([key])} the shape {shape}, and its rows have {width}"
        # One name for each axis, such as ["state"], is usual too.
        if (n_names := len(metadata.names(key))) not in (0, values.ndim - 1, width):
            yield f"info.json gives {quote([key])} {n_names} names for {count(width, 'value')}"


def _statistics(
    metadata: Metadata, numbers: Mapping[str, np.ndarray], rows: Rows
) -> Iterator[tuple[str, Topic]]:
    title = "the episodes table" if metadata.shares_files else "episodes_stats.jsonl"
    for key, values in numbers.items():
        wrong = f"has statistics of {quote([key])} that are not those of the data"
        whole = metadata.statistics.get(key, {})
        if are_stale(whole, values) and not (
            key == ACTION and Relative.behind(whole, values, numbers.get(STATE), rows)
        ):
            yield f"stats.json {wrong}", (STATS, key)
        listed, stale = metadata.episode_statistics(key), []
        with progress_bar(f"Checking the statistics of {quote([key])}", len(listed)) as advance:
            for number, claimed in listed.items():
                if number in rows and are_stale(claimed, values[rows[number]]):
                    stale.append(number)
                advance(1)
        if stale:
            yield f"{title} {wrong}, in {_some(stale)}", (EPISODE_STATS, key)


def _some(episodes: Sequence[int], most: int = 5) -> str:
    shown = ", ".join(map(str, episodes[:most])) + ", ..." * (len(episodes) > most)
    return f"{count(len(episodes), 'episode')} ({shown})"
