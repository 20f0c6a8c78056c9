"""`usn evaluate`: a saved policy's return."""

from pathlib import Path

import click

from usn.cli.options import json_option, member_option, policy_argument, print_result, seed_option
from usn.errors import UsnError
from usn.runtime.progress import progress_bar
from usn.runtime.seeds import MAX_EPISODES, episode_seeds


@click.command("evaluate")
@policy_argument
@click.option("--env", "env_id", metavar="ID", help="By default, the one saved with the policy.")
@click.option("--episodes", type=click.IntRange(1, MAX_EPISODES), default=20, show_default=True)
@click.option(
    "--video", type=click.Path(dir_okay=False, path_type=Path), help="An MP4 of one episode."
)
@member_option
@seed_option
@json_option
def evaluate_command(
    folder: Path,
    env_id: str | None,
    episodes: int,
    video: Path | None,
    member: int | None,
    seed: int,
    as_json: bool,
) -> None:
    """Play greedy episodes with a saved policy."""
    from usn.analysis.statistics import estimate
    from usn.analysis.tables import format_return
    from usn.environments.factory import named_environment
    from usn.environments.fit import check_fit
    from usn.environments.rollouts import Simulator
    from usn.policies.saving import load_policy

    policy = load_policy(folder, member)
    description, saved = policy.description, policy.description.environment or {}
    if env_id is None and not saved:
        raise UsnError("the policy was saved with no environment. Name one with --env.")
    env_id = env_id or saved["id"]
    environment = named_environment(env_id, saved)
    seeds, returns = episode_seeds("evaluation", seed, episodes), []
    with (
        Simulator(environment, episodes) as simulator,
        progress_bar("Playing", episodes) as advance,
    ):
        check_fit("the policy", description, simulator.task)
        if video:
            from usn.environments.video import write_video

            write_video(policy.predict, environment, seeds[0], video)
        for episode in simulator.play(policy.predict, seeds, keep_observations=False):
            returns.append(sum(episode.rewards))
            advance()

    mean, low, high = estimate(returns)
    interval = [low, high] if episodes > 1 else None
    print_result(
        as_json,
        {"mean_return": mean, "interval": interval, "episodes": episodes, "returns": returns},
        f"Mean return on {env_id} over {episodes} episodes: {format_return(mean, low, high)}",
    )
