"""One policy from one set of demonstrations."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from usn.analysis.accuracy import score_on_recordings
from usn.api.environments import EnvironmentLike, choose_environment, use_nearby_code
from usn.api.offline import holding_out, train_on_recordings
from usn.config.base import merge, parse_settings
from usn.config.methods import MethodSettings, RepairSettings
from usn.config.tasks import EnvironmentSettings
from usn.data.splitting import hold_out
from usn.data.value import Demonstrations
from usn.demonstrations.importing import as_demonstrations
from usn.environments.fit import fit_task
from usn.errors import UsnError, describe_unknown
from usn.learners.data import Member
from usn.policies.policy import Policy
from usn.project.own_code import current_parameters
from usn.project.schema import Parameters
from usn.runtime.progress import console
from usn.runtime.seeds import MAX_SEED, random_stream
from usn.spaces.comparing import are_blank, by_row, rows_that_differ

# The methods' own network and budget are for vectors.
IMAGE_TASK = "seaquest"
FEWEST_ROWS_TO_HOLD_OUT = 10


def train(
    demonstrations: Any,
    method: str | Mapping[str, Any] = "bc",
    *,
    seed: int = 0,
    updates: int | None = None,
    env: EnvironmentLike | None = None,
    steps: int | None = None,
    task: str | None = None,
    held_out: bool | None = None,
) -> Policy:
    """Train a policy on all the demonstrations.

    Args:
        demonstrations: those, or anything that `import_demonstrations` reads with no options.
        method: a name, or a method's settings as in `conf/`, which may say what it `extends`.
        updates: on the recordings, in place of the method's own.
        env: the simulator. It is checked against the data, and saved with the policy.
        steps: in the simulator, for an online method.
        task: a task of the settings whose network and budget to take.
        held_out: also train a twin without a fifth of the episodes, and give its scores on
            those as `policy.held_out`. By default, only when there is no simulator.
    """
    if not (isinstance(seed, int | np.integer) and 0 <= seed <= MAX_SEED):
        raise UsnError(f"the seed must be a whole number from 0 to {MAX_SEED}; got {seed!r}.")
    parameters, data = current_parameters(), as_demonstrations(demonstrations)
    if task is None and data.observation_space.is_image and IMAGE_TASK in parameters.tasks:
        task = IMAGE_TASK
    settings = _method_settings(parameters, method, task, updates, steps)
    name = method if isinstance(method, str) else "this method"
    settings = settings.for_actions(data.is_continuous, name)
    if settings.asks_expert:
        raise UsnError(
            f"{name} asks an expert for labels, so it runs only in a study whose task has one."
        )
    if settings.oracle:
        raise UsnError(f"{name} is told which labels are right, and only a study knows that.")
    environment = choose_environment(env, data.environment) if env or settings.is_online else None
    if settings.is_online and environment is None:
        raise UsnError(f"{name} acts in a simulator. Name it with --env.")
    simulated = environment and fit_task(environment, data, "the recording")
    if held_out is None:
        held_out = not (simulated or data.environment) and _can_hold_out(data, seed)
    if held_out and settings.is_online:
        raise UsnError(f"{name} is scored in its simulator, and holds nothing out.")

    labels = _repair(data, settings.repair, environment, seed) if settings.repair else data.actions
    labels = _with_votes(labels, data, seed)
    members = [Member(int(seed), labels)]
    members += [holding_out(members[0], data)] if held_out else []
    stack = None
    if settings.clones:
        stack = train_on_recordings(data, members, settings, device=parameters.device).policies
    if simulated and settings.is_online:
        from usn.api.online import train_in_simulator

        online = train_in_simulator(
            data, members, settings, simulated, stack, device=parameters.device
        )
        stack = online.policies
    assert stack is not None
    if any(map(stack.has_diverged, range(len(stack)))):
        raise UsnError(
            "training diverged, so there is no policy. Lower the method's learning rates."
        )

    if 0 < (kept := stack.description.members[0]["updates"]) < settings.training.updates:
        console.print(
            f"Training stopped early, and keeps the weights of update {kept:,} of "
            f"{settings.training.updates:,}: later ones did no better on held-out rows. "
            "training.early_stopping_below: 0 turns that off."
        )

    provenance = stack.description.provenance | {"trained_on": data.observations_digest()}
    if held_out:
        unseen = np.flatnonzero(hold_out(data.episodes, seed))
        provenance["held_out"] = score_on_recordings(stack.member(1), data, unseen)
    named = {"method": method} if isinstance(method, str) else {}
    changes: dict[str, Any] = {"members": tuple(m | named for m in stack.description.members)}
    if simulated:
        changes |= {"environment": simulated.environment, "action_space": simulated.action_space}
        if not data.observation_space.has_names:
            changes["observation_space"] = simulated.observation_space
    return stack.described(provenance=provenance, **changes).member(0)


def _can_hold_out(data: Demonstrations, seed: int) -> bool:
    if (is_labelled := data.is_labelled).sum() < FEWEST_ROWS_TO_HOLD_OUT:
        return False
    return len(np.unique(hold_out(data.episodes, seed)[is_labelled])) == 2


def _with_votes(labels: np.ndarray, data: Demonstrations, seed: int) -> np.ndarray:
    """A blank takes the annotators' majority vote, if it has one. Any other is skipped."""
    if data.annotations and (is_blank := are_blank(labels)).any():
        labels = np.where(is_blank, data.annotations.majority(random_stream(seed, "votes")), labels)
        console.print("Took the annotators' majority vote. bc_relabel weighs them better.")
    if n_blank := by_row(are_blank(labels)).sum():
        console.print(f"Skipped the {n_blank:,} of {len(labels):,} steps that have no label.")
    return labels


def _method_settings(
    parameters: Parameters,
    method: str | Mapping[str, Any],
    task: str | None,
    updates: int | None,
    steps: int | None,
) -> MethodSettings:
    """A named method's settings, under the task's, under the caller's."""
    own = dict(method) if isinstance(method, Mapping) else {"extends": method}
    parent = own.pop("extends", None)
    if parent is not None and not (isinstance(parent, str) and parent in parameters.methods):
        raise UsnError(describe_unknown("method", parent, parameters.methods))
    if task and task not in parameters.tasks:
        raise UsnError(describe_unknown("task", task, parameters.tasks))
    inherited = (
        parameters.methods[parent] if parent else MethodSettings(training=parameters.training)
    )
    settings = inherited.with_changes(own)
    if task:
        by_task = parameters.tasks[task].changes_to(settings)
        settings = parse_settings(MethodSettings, merge(merge(settings.model_dump(), by_task), own))
    if updates is not None:
        settings = settings.with_changes({"training": {"updates": updates}})
    if steps is not None and not settings.is_online:
        raise UsnError(f"{parent or 'this method'} takes no steps in a simulator. Drop --steps.")
    if settings.plugins:
        use_nearby_code()
    return settings if steps is None else settings.with_changes({"learner": {"steps": steps}})


def _repair(
    demonstrations: Demonstrations,
    repair: RepairSettings,
    simulator: EnvironmentSettings | None,
    seed: int,
) -> np.ndarray:
    from usn.api.repairing import repair_by

    if repair.trusted_rows:
        raise UsnError(
            "this method needs trusted rows. Run `usn audit --trusted FILE`, then train bc on the "
            "relabelled.parquet that it writes."
        )
    if repair.probe_steps and simulator is None:
        raise UsnError("this method probes a simulator. Name it with --env.")
    labels, _ = repair_by(repair, demonstrations, simulator, seed)
    changed = rows_that_differ(labels, demonstrations.actions).sum()
    console.print(
        f"Changed {changed:,} of {len(labels):,} labels; `usn audit` shows which and why."
    )
    return labels
