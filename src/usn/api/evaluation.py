"""Scoring one policy: by its return in a simulator, or on recordings that it has not seen."""

from pathlib import Path
from typing import Any

from usn.analysis.accuracy import score_on_recordings
from usn.analysis.statistics import estimate, estimate_share
from usn.api.environments import EnvironmentLike, choose_environment
from usn.api.loading import load_policy
from usn.demonstrations.importing import as_demonstrations
from usn.environments.evaluation import evaluation_scores
from usn.environments.fit import fit_task
from usn.environments.rollouts import Simulator
from usn.errors import UsnError
from usn.policies.policy import Policy
from usn.runtime.files import PathLike
from usn.runtime.progress import console, progress_bar
from usn.runtime.seeds import MAX_EPISODES, episode_seeds


def evaluate(
    policy: Policy | PathLike,
    env: EnvironmentLike | None = None,
    *,
    demonstrations: Any = None,
    episodes: int = 20,
    seed: int = 0,
    video: PathLike | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Score a policy, or the one saved in a folder.

    Args:
        env: play greedy episodes there, for `mean_return`, its 95% `interval` and the `returns`.
            A task that reports `info["is_success"]` adds `success_rate` and `success_interval`.
            With neither this nor demonstrations, it is the one saved with the policy.
        demonstrations: compare with their actions, for `accuracy`, and `recall` and `support` by
            action; or if they are continuous, for `rmse` and `channel_rmse`. `in_sample` says that
            they are the very ones that the policy was trained on.
        video: write an MP4 of the first episode here. Only an earlier one is replaced, unless
            `force` is set.
    """
    policy = policy if isinstance(policy, Policy) else load_policy(policy)
    if demonstrations is None:
        return _play(policy, env, episodes, seed, video, force)
    if env is not None or video is not None:
        raise UsnError("score a policy on demonstrations or in an environment, one at a time.")
    data = as_demonstrations(demonstrations, _own_columns(policy))
    in_sample = data.observations_digest() == policy.description.provenance.get("trained_on")
    if in_sample:
        console.print(
            "The policy was trained on these very steps, so this score flatters it.", style="yellow"
        )
    if n_blank := (~data.is_labelled).sum():
        console.print(f"Skipped the {n_blank:,} of {len(data):,} steps that have no label.")
    return score_on_recordings(policy, data) | {"in_sample": in_sample}


def _own_columns(policy: Policy) -> dict[str, tuple[str, ...]] | None:
    observed, acted = policy.description.observation_space, policy.description.action_space
    if observed.columns and acted.columns:
        return {"observation": observed.titles, "action": acted.columns}
    return None


def _play(
    policy: Policy,
    env: EnvironmentLike | None,
    episodes: int,
    seed: int,
    video: PathLike | None,
    force: bool,
) -> dict[str, Any]:
    if not 1 <= episodes <= MAX_EPISODES:
        raise UsnError(f"play from 1 to {MAX_EPISODES:,} episodes; got {episodes}.")
    environment = choose_environment(env, policy.description.environment)
    if environment is None:
        raise UsnError(
            "the policy was saved with no environment. Name one with --env, or score it on "
            "recordings with --demos."
        )
    task = fit_task(environment, policy.description, "the policy")
    if video:
        from usn.environments.video import write_video

        write_video(policy.labels, task, episode_seeds("evaluation", seed)[0], Path(video), force)
    with Simulator(task, episodes) as simulator, progress_bar("Playing", episodes) as advance:
        scores = evaluation_scores(simulator, policy.labels, seed, episodes, advance)
    mean, low, high = map(float, estimate(scores.returns))
    result = {
        "mean_return": mean,
        "interval": [low, high] if episodes > 1 else None,
        "episodes": episodes,
        "returns": scores.returns.tolist(),
        "environment": task.id,
    }
    if scores.successes is not None:
        rate, *interval = estimate_share(scores.successes)
        result |= {"success_rate": rate, "success_interval": interval}
    return result
