"""`usn train`: one policy from one file."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from usn.cli.options import json_option, print_result, seed_option
from usn.cli.project import find_project, shipped_conf
from usn.errors import UsnError, describe_unknown
from usn.progress import console

if TYPE_CHECKING:
    import numpy as np

    from usn.config.methods import MethodSettings, RepairSettings
    from usn.config.tasks import EnvironmentSettings
    from usn.demonstrations.value import Demonstrations
    from usn.learners.data import Member, Transitions
    from usn.learners.training import TrainedStack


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
@seed_option
@json_option
def train_command(
    demos: Path,
    method: str,
    out: Path,
    env_id: str | None,
    updates: int | None,
    steps: int | None,
    seed: int,
    as_json: bool,
) -> None:
    """Train a policy on a demonstration file."""
    settings, device = _read_method(method, updates, steps)

    from usn.demonstrations.parquet import read_demonstrations
    from usn.environments.evaluation import named_environment
    from usn.environments.factory import describe_task
    from usn.environments.fit import check_fit
    from usn.learners.data import Member, Transitions
    from usn.learners.policy_format import save_policies

    demonstrations = read_demonstrations(demos)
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

    trained = _train(transitions, Member(seed, labels), settings, simulator, device)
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


def _read_method(name: str, updates: int | None, steps: int | None) -> tuple["MethodSettings", str]:
    """The method and device as this project sets them; outside a project, as usn ships them."""
    from usn.parameters import read_parameters

    project = find_project()
    parameters = read_parameters(str(project / "conf" if project else shipped_conf()), env=None)
    if name not in parameters.methods:
        raise UsnError(describe_unknown("method", name, parameters.methods))
    method = parameters.methods[name].with_changes(
        {"training": {"updates": updates}} if updates else {}
    )
    if steps and not method.is_online:
        raise UsnError(f"{name} takes no steps in a simulator. Drop --steps.")
    learner = method.learner.model_copy(update={"steps": steps} if steps else {})
    return method.model_copy(update={"learner": learner}), parameters.device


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
