"""`usn train`: one policy from one file."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from usn.cli.options import json_option, print_result, seed_option
from usn.errors import UsnError, describe_unknown
from usn.project.folder import find_project, shipped_conf
from usn.runtime.progress import console

if TYPE_CHECKING:
    import numpy as np

    from usn.config.methods import MethodSettings, RepairSettings
    from usn.config.study import Parameters
    from usn.config.tasks import EnvironmentSettings
    from usn.demonstrations.value import Demonstrations
    from usn.learners.data import Member, Transitions
    from usn.learners.training import TrainedStack

# The methods' own settings are for vectors.
GAME_TASK = "seaquest"


@click.command("train")
@click.argument("demos", type=click.Path(path_type=Path))
@click.option("--method", required=True, help="Such as bc, bc_usn, bc_relabel, bcq_usn or gail.")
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
    help=f"Take this task's network and budget. For Atari frames the default is {GAME_TASK}.",
)
@seed_option
@json_option
def train_command(
    demos: Path,
    method: str,
    out: Path,
    env_id: str | None,
    updates: int | None,
    steps: int | None,
    task_name: str | None,
    seed: int,
    as_json: bool,
) -> None:
    """Train a policy on a demonstration file."""
    parameters = _read_parameters(method, task_name)

    from usn.demonstrations.parquet import read_demonstrations
    from usn.environments.factory import describe_task, named_environment
    from usn.environments.fit import check_fit
    from usn.learners.data import Member, Transitions
    from usn.policies.saving import save_policies

    demonstrations = read_demonstrations(demos)
    if task_name is None and demonstrations.frame_shape and GAME_TASK in parameters.tasks:
        task_name = GAME_TASK
    settings = _method_settings(parameters, method, task_name, updates, steps)
    transitions, environment = Transitions.of(demonstrations), demonstrations.environment
    if settings.is_online and env_id is None:
        if environment is None:
            raise UsnError(f"{method} acts in a simulator. Name it with --env.")
        env_id = environment["id"]
    simulator = named_environment(env_id, environment) if env_id else None
    if simulator:
        task = describe_task(simulator.id, simulator.kwargs)
        check_fit(str(demos), demonstrations, task)
        environment = task.environment
    labels = demonstrations.actions
    if settings.repair:
        labels = _repair(demonstrations, settings.repair, simulator, seed)

    trained = _train(transitions, Member(seed, labels), settings, simulator, parameters.device)
    if trained.policies.has_diverged(0):
        raise UsnError(
            "training diverged, so nothing was saved. Lower the method's learning rates."
        )
    member = trained.policies.description.members[0] | {"method": method}
    policies = trained.policies.described(
        members=(member,), action_names=demonstrations.action_names, environment=environment
    )
    save_policies(policies, out)

    text = f"Trained {method} on {len(demonstrations):,} rows, and saved it in {out}."
    if "held_out_loss" in trained.curves:
        text += f" It keeps the weights of update {member['updates']}, the best on held-out rows."
    print_result(as_json, member | {"steps": len(demonstrations), "out": str(out)}, text)


def _train(
    transitions: "Transitions",
    member: "Member",
    method: "MethodSettings",
    simulator: "EnvironmentSettings | None",
    device: str,
) -> "TrainedStack":
    from usn.learners.training import train_stack

    if not (method.is_online and simulator):
        return train_stack(transitions, [member], method, device=device)
    from usn.learners.adversarial.training import train_online

    clone = (
        train_stack(transitions, [member], method, device=device).policies
        if method.clones
        else None
    )
    return train_online(transitions, [member], method, simulator, clone, device=device)


def _read_parameters(method: str, task: str | None) -> "Parameters":
    """As this project sets them; outside a project, as usn ships them."""
    from usn.project.parameters import read_parameters

    project = find_project()
    parameters = read_parameters(str(project / "conf" if project else shipped_conf()), env=None)
    if method not in parameters.methods:
        raise UsnError(describe_unknown("method", method, parameters.methods))
    if task and task not in parameters.tasks:
        raise UsnError(describe_unknown("task", task, parameters.tasks))
    return parameters


def _method_settings(
    parameters: "Parameters", name: str, task: str | None, updates: int | None, steps: int | None
) -> "MethodSettings":
    """The method's own settings, under the task's, under the command's."""
    method = parameters.methods[name]
    if task:
        method = method.with_changes(parameters.task_changes(task, name))
    if updates:
        method = method.with_changes({"training": {"updates": updates}})
    if steps and not method.is_online:
        raise UsnError(f"{name} takes no steps in a simulator. Drop --steps.")
    return method.with_changes({"learner": {"steps": steps}}) if steps else method


def _repair(
    demonstrations: "Demonstrations",
    repair: "RepairSettings",
    simulator: "EnvironmentSettings | None",
    seed: int,
) -> "np.ndarray":
    from usn.audit import repair_labels

    if repair.trusted_rows:
        raise UsnError(
            "this method needs trusted rows. Run `usn audit --trusted FILE`, then train bc on the "
            "relabelled.parquet that it writes."
        )
    if repair.probe_steps and simulator is None:
        raise UsnError("this method probes a simulator. Name it with --env.")
    labels = repair_labels(demonstrations, probe=simulator, seed=seed, **repair.model_dump())
    changed = (labels != demonstrations.actions).sum()
    console.print(
        f"Changed {changed:,} of {len(labels):,} labels; `usn audit` shows which and why."
    )
    return labels
