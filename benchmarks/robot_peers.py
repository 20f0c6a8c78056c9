"""Other tools' scores for each episode, turned so that a higher one is more suspect.

Neither peer is a dependency: `pip install --no-deps lerobot-doctor democlean` is enough for these.
"""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from usn.demonstrations import Demonstrations

LAGS = range(-10, 31)


def episodes_of(recorded: Demonstrations) -> list[tuple[np.ndarray, np.ndarray]]:
    """The states and the actions of each."""
    states, actions = (
        np.split(values, recorded.first_rows[1:])
        for values in (recorded.observations, recorded.actions)
    )
    return list(zip(states, actions, strict=True))


def by_lerobot_doctor(recorded: Demonstrations) -> np.ndarray:
    from lerobot_doctor.score import score_episodes

    with TemporaryDirectory() as folder:
        (data := Path(folder, "data")).mkdir()
        table = pd.DataFrame({"action": list(recorded.actions), "episode_index": recorded.episodes})
        table.to_parquet(data / "file-000.parquet")
        return -np.array([own.overall_score for own in score_episodes(Path(folder)).scores])


def by_democlean(recorded: Demonstrations) -> np.ndarray:
    from democlean import DemoScorer

    return -np.array([DemoScorer().score_episode(*own).mi_score for own in episodes_of(recorded)])


def by_cross_correlation(recorded: Demonstrations) -> np.ndarray:
    """Each channel is paired with the state column, or its change, that correlates best with it.

    An episode scores by how far its correlation, or its best lag, is from the others'.
    """
    by_episode = np.array([_correlations(*own) for own in episodes_of(recorded)])
    usual, scores = np.median(by_episode, axis=0), []
    for channel in range(recorded.n_actions):
        lag, column = np.unravel_index(np.abs(usual[:, channel]).argmax(), usual[:, channel].shape)
        curves = by_episode[:, :, channel, column] * np.sign(usual[lag, channel, column])
        shortfall = np.log(1.001 - curves[:, lag])
        scores += [_outlyingness(shortfall, 0.1), np.abs(_outlyingness(curves.argmax(axis=1), 1))]
    return np.max(scores, axis=0)


def _correlations(states: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """(lags, channels, twice the state's columns)."""
    followers = np.hstack([states, np.diff(states, axis=0, append=states[-1:])])

    def at(lag: int) -> np.ndarray:
        rows = np.arange(max(-lag, 0), len(actions) - max(lag, 0))
        a, s = (part - part.mean(axis=0) for part in (actions[rows], followers[rows + lag]))
        return a.T @ s / (np.outer(np.linalg.norm(a, axis=0), np.linalg.norm(s, axis=0)) + 1e-12)

    return np.array([at(lag) for lag in LAGS])


def _outlyingness(values: np.ndarray, least_spread: float) -> np.ndarray:
    distances = values - np.median(values)
    return distances / max(np.median(np.abs(distances)), least_spread)


PEERS = {
    "cross-correlation": by_cross_correlation,
    "lerobot-doctor": by_lerobot_doctor,
    "democlean": by_democlean,
}


def doctors_warnings(dataset: Path | Demonstrations) -> set[str]:
    """All that lerobot-doctor's checks warn of, in a folder or in a recording."""
    from lerobot_doctor.dataset_loader import EpisodeData, LoadedDataset, load_local
    from lerobot_doctor.runner import run_checks

    if isinstance(dataset, Path):
        loaded, checks = load_local(dataset), ["videos"]
    else:
        columns = {"observation.state": "observations", "action": "actions"}
        episodes = []
        for number in range(dataset.n_episodes):
            own = dataset.take(dataset.episodes == number)
            values = {
                key: np.ma.array(getattr(own, name), mask=getattr(own, f"missing_{name}"))
                for key, name in columns.items()
            }
            filled = {key: masked.filled(np.nan) for key, masked in values.items()}
            episodes.append(EpisodeData(number, filled, len(own)))
        loaded = LoadedDataset(Path(), episodes_data=episodes)
        checks = ["actions", "statistics", "anomalies", "per_episode"]
    said = (own for result in run_checks(loaded, checks).results for own in result.messages)
    return {own.message for own in said if own.severity.value != "PASS"}


def doctor_notices(pattern: str, faulty: set[str], clean: set[str]) -> bool:
    """Whether the check that covers a fault says something that it does not say of clean data."""
    return any(re.search(pattern, message) for message in faulty - clean)
