"""Scoring a policy on episodes that nothing else has used."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from usn.environments.rollouts import Actor, Episode, EpisodicActor, Simulator
from usn.runtime.seeds import episode_seeds


@dataclass(frozen=True, eq=False)
class Scores:
    """Each episode's return, and whether it succeeded if the task reports that."""

    returns: np.ndarray
    successes: np.ndarray | None

    @classmethod
    def of(cls, episodes: Iterable[Episode]) -> Self:
        returns, reports = zip(*((sum(e.rewards), e.is_success) for e in episodes), strict=True)
        # Some tasks say nothing when time runs out, which is then a failure.
        is_reported = any(report is not None for report in reports)
        return cls(np.array(returns), np.array(reports, bool) if is_reported else None)

    def means(self) -> dict[str, float]:
        """Under their names in the results."""
        success = {} if self.successes is None else {"success_rate": float(self.successes.mean())}
        return {"mean_return": float(self.returns.mean())} | success


def evaluation_scores(
    simulator: Simulator,
    actor: Actor | EpisodicActor,
    seed: int,
    episodes: int,
    on_episode: Callable[[], None] = lambda: None,
) -> Scores:
    """Actors that share a seed play the same episodes, so their differences are paired."""

    def played() -> Iterable[Episode]:
        seeds = episode_seeds("evaluation", seed, episodes)
        for episode in simulator.play(actor, seeds, keep_observations=False):
            yield episode
            on_episode()

    return Scores.of(played())
