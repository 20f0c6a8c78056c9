"""Reading a copy back, to see that it holds what was intended."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from usn.data.origin import Options
from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.formats.edit import Unwritable
from usn.repair.recordings import Recordings
from usn.runtime.blocks import row_blocks
from usn.spaces.actions import NO_LABEL
from usn.spaces.states import word_key


@dataclass(frozen=True)
class Contents:
    """Enough of some steps to tell them from others, so that two recordings need not fit in memory.

    Attributes:
        example: one step, for the spaces.
        actions, observations, rewards: a checksum of each column.
        lengths: of the episodes.
        end_flags: (2, episodes).
    """

    example: Demonstrations
    actions: np.ndarray
    observations: np.ndarray
    rewards: np.ndarray
    lengths: np.ndarray
    end_flags: np.ndarray
    final_observations: dict[int, np.ndarray]

    @classmethod
    def of(cls, recorded: Demonstrations, labels: np.ndarray, is_kept: np.ndarray) -> Self:
        """Of the kept steps, with these labels. A trimmed episode still ends as it did."""

        def kept(values: np.ndarray, is_missing: np.ndarray | None = None) -> Iterable[np.ndarray]:
            for rows in row_blocks(values.shape):
                own = (
                    values[rows]
                    if is_missing is None
                    else np.where(is_missing[rows], np.nan, values[rows])
                )
                yield own[is_kept[rows]]

        episodes, firsts, lasts = recorded.bounds_within(is_kept)
        ends, space, rewards = recorded.last_rows[episodes], recorded.action_space, recorded.rewards
        are_values = space.is_continuous or space.counts_from_zero
        return cls(
            example=recorded.take(slice(1)),
            actions=_checksums(
                own if are_values else np.where(own == NO_LABEL, np.nan, space.values[own].T).T
                for own in kept(labels)
            ),
            observations=_checksums(kept(recorded.observations, recorded.missing_observations)),
            rewards=_checksums(
                kept(np.broadcast_to(np.nan, len(recorded)) if rewards is None else rewards)
            ),
            lengths=lasts - firsts + 1,
            end_flags=np.array([recorded.terminated[ends], recorded.truncated[ends]]),
            final_observations={
                new: recorded.final_observations[old]
                for new, old in enumerate(episodes.tolist())
                if is_kept[ends[new]] and old in recorded.final_observations
            },
        )


def read_back(
    copies: Sequence[Path], options: Options, intended: Contents, n_echoes: int
) -> tuple[str, ...]:
    """Stop if the copy differs. Returns what its metadata says that its data does not.

    `n_echoes` columns of the observation repeat the action, and were to change with it.
    """
    try:
        read = Recordings.read(copies, options, like=intended.example).demonstrations
    except UsnError as error:
        cause = str(error).removeprefix(f"{copies[0]}: ")
        raise Unwritable(f"the copy could not be read back ({cause})") from error
    found = Contents.of(read, read.actions, np.ones(len(read), bool))

    def are_same_states(sums: np.ndarray, wanted: np.ndarray) -> bool:
        """A word that occurred only in dropped episodes no longer has its one-hot column."""
        if (space := intended.example.observation_space).categories:
            positions = {word_key(name): at for at, name in enumerate(space.feature_names)}
            columns = [positions.get(word_key(n), -1) for n in read.observation_space.feature_names]
            if -1 in columns or np.delete(wanted, columns).any():
                return False
            wanted = wanted[columns]
        return sums.shape == wanted.shape and (sums != wanted).sum() <= n_echoes

    def finals(contents: Contents) -> np.ndarray:
        own = [contents.final_observations[episode] for episode in intended.final_observations]
        return _checksums([np.array(own)])

    is_same = {
        "actions": np.array_equal(found.actions, intended.actions),
        "episodes": np.array_equal(found.lengths, intended.lengths),
        "observations": are_same_states(found.observations, intended.observations),
        "final observations": intended.final_observations.keys() <= found.final_observations.keys()
        and (not intended.final_observations or are_same_states(finals(found), finals(intended))),
        "end flags": np.array_equal(found.end_flags, intended.end_flags),
        "rewards": np.array_equal(found.rewards, intended.rewards),
    }
    if wrong := [name for name, is_right in is_same.items() if not is_right]:
        raise Unwritable(f"the copy would be read with other {wrong[0]} than intended.")
    return read.contradictions


def _checksums(blocks: Iterable[np.ndarray]) -> np.ndarray:
    """64 bits for each value of a row, from its column's numbers and their order.

    They do not depend on the numbers' type, or on where the blocks end. A column of zeros has 0.
    """
    sums, start = np.zeros((), np.uint64), 0
    for block in blocks:
        numbers = block.astype(np.float64) + 0.0  # -0 is 0,
        numbers[np.isnan(numbers)] = np.nan  # and there is one NaN.
        weights = pd.util.hash_array(np.arange(start, start := start + len(block))) | 1
        hashes = pd.util.hash_array(numbers.ravel()).reshape(block.shape)
        sums = np.add(sums, np.einsum("n,n...->...", weights, hashes))
    return sums
