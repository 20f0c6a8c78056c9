"""`usn evaluate`: a saved policy's return, or how nearly it takes recorded actions."""

from pathlib import Path
from typing import Any

import click

from usn.cli.options import (
    describe_accuracy,
    encoder_option,
    force_option,
    json_option,
    member_option,
    policy_argument,
    print_result,
    seed_option,
)
from usn.runtime.seeds import MAX_EPISODES


@click.command("evaluate")
@policy_argument
@click.option("--env", "env_id", metavar="ID", help="By default, the one saved with the policy.")
@click.option(
    "--demos",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="In place of playing, compare with the actions of recordings that it has not seen.",
)
@click.option("--episodes", type=click.IntRange(1, MAX_EPISODES), default=20, show_default=True)
@click.option(
    "--video", type=click.Path(dir_okay=False, path_type=Path), help="An MP4 of one episode."
)
@member_option
@encoder_option
@seed_option
@force_option
@json_option
def evaluate_command(
    folder: Path,
    env_id: str | None,
    demos: Path | None,
    episodes: int,
    video: Path | None,
    member: int | None,
    encoder: str | None,
    seed: int,
    force: bool,
    as_json: bool,
) -> None:
    """Play greedy episodes with a saved policy, or score it on held-out recordings."""
    from usn.analysis.tables import format_estimate, format_return
    from usn.api.evaluation import evaluate
    from usn.api.loading import load_policy

    policy = load_policy(folder, member, encoder=encoder)
    result = evaluate(
        policy, env_id, demonstrations=demos, episodes=episodes, seed=seed, video=video, force=force
    )
    if demos:
        text = describe_scores(result)
        if result["in_sample"] and policy.held_out:
            result["held_out"] = policy.held_out
            text += (
                f"\nIts twin was trained without some of them. {describe_scores(policy.held_out)}"
            )
    else:
        low, high = result["interval"] or [float("nan")] * 2
        score = format_return(result["mean_return"], low, high)
        text = f"Mean return on {result['environment']} over {episodes} episodes: {score}"
        if "success_rate" in result:
            low, high = result["success_interval"]
            text += f"\nSuccess rate: {format_estimate(result['success_rate'], low, high, 2)}"
    print_result(as_json, result, text)


def describe_scores(scores: dict[str, Any]) -> str:
    """Of a policy on recordings."""
    if "accuracy" in scores:
        return describe_accuracy(scores)
    width = max(map(len, scores["spread"]))
    lines = [
        f"RMSE on {scores['steps']:,} steps of {scores['episodes']:,} episode(s): "
        f"{scores['rmse']:.3g}. By channel, beside the recorded standard deviation:",
        *(
            f"  {name:{width}}  {error:<8.3g}  {scores['spread'][name]:.3g}"
            for name, error in scores["channel_rmse"].items()
        ),
    ]
    return "\n".join(lines)
