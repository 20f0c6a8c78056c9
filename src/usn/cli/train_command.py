"""`usn train`: one policy from one file."""

from pathlib import Path

import click

from usn.cli.evaluate_command import describe_scores
from usn.cli.options import force_option, json_option, print_result, seed_option


@click.command("train")
@click.argument("demos", type=click.Path(path_type=Path))
@click.option("--method", required=True, help="Such as bc, bc_usn, bc_huber, bc_relabel or gail.")
@click.option(
    "--out", required=True, metavar="DIR", type=click.Path(file_okay=False, path_type=Path)
)
@click.option("--env", "env_id", metavar="ID", help="The task: checked, and saved with the policy.")
@click.option(
    "--updates", type=click.IntRange(min=1), help="On the file, in place of the method's own."
)
@click.option("--steps", type=click.IntRange(min=1), help="In the simulator, for an online method.")
@click.option(
    "--task",
    "task_name",
    metavar="NAME",
    help="Take this task's network and budget. For images the default is seaquest.",
)
@click.option(
    "--held-out/--no-held-out",
    default=None,
    help="Also train a twin without a fifth of the episodes, and report its score on those.  "
    "[default: when there is no simulator]",
)
@seed_option
@force_option
@json_option
def train_command(
    demos: Path,
    method: str,
    out: Path,
    env_id: str | None,
    updates: int | None,
    steps: int | None,
    task_name: str | None,
    held_out: bool | None,
    seed: int,
    force: bool,
    as_json: bool,
) -> None:
    """Train a policy on a demonstration file, or on a table that `usn import` reads as it is."""
    from usn.api.training import train
    from usn.demonstrations.importing import as_demonstrations
    from usn.policies.saving import check_policy_folder

    check_policy_folder(out, force, inputs=[demos])
    demonstrations = as_demonstrations(demos)
    policy = train(
        demonstrations,
        method,
        seed=seed,
        held_out=held_out,
        updates=updates,
        env=env_id,
        steps=steps,
        task=task_name,
    )
    policy.save(out, force=force)

    (member,) = policy.description.members
    result = member | {"steps": len(demonstrations), "out": str(out)}
    part = "the labelled steps of " * demonstrations.has_blanks
    text = f"Trained {method} on {part}{len(demonstrations):,} rows, and saved it in {out}."
    if scores := policy.held_out:
        result |= {key: scores[key] for key in ("accuracy", "recall", "rmse") if key in scores}
        result["held_out"] = scores
        text += f"\nA twin was trained without some episodes. {describe_scores(scores)}"
    print_result(as_json, result, text)
