"""The one training loop. A single model is a stack of one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd
import torch
from torch import Tensor

from usn.config.methods import MethodSettings, TrainingSettings
from usn.config.registry import PluginSettings
from usn.learners.batches import BatchSource
from usn.learners.cloning import Cloning
from usn.learners.data import Member, Transitions
from usn.learners.early_stopping import FOLDS, CrossValidation, HoldOut, StopAt, Stopping
from usn.learners.gradients import gradients_for
from usn.learners.kernels import fast_batched_products, threads_for
from usn.learners.q_learning import BCQ, CQL
from usn.policies.description import PolicyDescription
from usn.policies.encoders import Encoder, InputScaling, encoder_for
from usn.policies.policy import PolicyStack
from usn.runtime.checkpoints import Checkpoint
from usn.runtime.devices import resolve_device, torch_threads
from usn.runtime.progress import progress_bar

# The last two start here as clones, and are taken further in a simulator.
LEARNERS: dict[str, type[Cloning]] = {
    "bc": Cloning,
    "bcq": BCQ,
    "cql": CQL,
    "gail": Cloning,
    "dagger": Cloning,
}
# Batches are drawn, curves averaged and checkpoints considered once a block.
BLOCK_UPDATES = 50
# With fewer rows, a fifth of them are too few to judge by, and too many to lose.
CROSS_VALIDATE_BELOW = 500

Watch = Callable[[Cloning, BatchSource], dict[str, Tensor]]


@dataclass(frozen=True, eq=False)
class TrainedStack:
    """The policies, and their curves: a row for each member and block, a column for each term."""

    policies: PolicyStack
    curves: pd.DataFrame


def train_stack(
    transitions: Transitions,
    members: Sequence[Member],
    method: MethodSettings,
    *,
    device: str = "auto",
    checkpoint: Checkpoint | None = None,
    title: str = "Training",
    watch: Watch | None = None,
    scaling: InputScaling | None = None,
    rows_each: int | None = None,
) -> TrainedStack:
    """Train one policy for each member. No member's result depends on the others.

    What `watch` measures after each block goes into the curves, and nowhere else.
    Where members have states of their own among the transitions, `scaling` and `rows_each` stand
    in for what would be measured on them all.
    """
    method = method.for_actions(transitions.action_space.is_continuous)
    scaling = measure_scaling(transitions) if scaling is None else scaling
    run = partial(_train, transitions, method, scaling, resolve_device(device))
    n_rows, space = rows_each or len(transitions), transitions.action_space
    stopping: Stopping | None
    if n_rows >= method.training.early_stopping_below:
        stopping = None
    elif n_rows >= CROSS_VALIDATE_BELOW or not _is_plain(transitions, method):
        stopping = HoldOut(members, space)
    else:
        folds = CrossValidation(members, space)
        copies = [member for member in members for _ in range(FOLDS)]
        run(copies, folds, Checkpoint(), f"{title}: choosing when to stop")
        stopping = StopAt(members, folds.best_updates)
    return run(members, stopping, checkpoint or Checkpoint(), title, watch)


def _train(
    transitions: Transitions,
    method: MethodSettings,
    scaling: InputScaling,
    place: torch.device,
    members: Sequence[Member],
    stopping: Stopping | None,
    checkpoint: Checkpoint,
    title: str,
    watch: Watch | None = None,
) -> TrainedStack:
    settings, seeds = method.training, [member.seed for member in members]
    description = describe_policies(transitions, method)
    learner = _build_learner(method, description, seeds, scaling).to(place)
    learner.network.head.fit_scaling(member.actions[member.allowed_rows] for member in members)
    learner.before_training(len(transitions))
    optimiser = torch.optim.Adam([p for p in learner.parameters() if p.requires_grad], fused=True)
    source = BatchSource(
        transitions,
        stopping.training_members if stopping else members,
        learner.network,
        learner.needs_successors,
        place,
    )

    done = 0
    history: list[dict[str, Tensor]] = []
    if saved := checkpoint.load():
        learner.load_state_dict(saved["learner"])
        optimiser.load_state_dict(saved["optimiser"])
        done, terms = saved["done"], saved["history"]
        history = [
            dict(zip(terms, block, strict=True)) for block in zip(*terms.values(), strict=True)
        ]
        if stopping:
            stopping.state = saved["stopping"]

    gradients = gradients_for(learner)
    multiplications = len(seeds) * settings.batch_size * max(settings.hidden) ** 2
    is_plain = _is_plain(transitions, method)
    with (
        fast_batched_products(multiplications),
        torch_threads(threads_for(multiplications if is_plain else math.inf)),
        torch.random.fork_rng(devices=[]),
        progress_bar(title, settings.updates, done) as advance,
    ):
        while done < settings.updates and not (stopping and stopping.all_stopped):
            updates = min(BLOCK_UPDATES, settings.updates - done)
            logged = []
            torch.default_generator.manual_seed(seeds[0] + len(history))  # For a user's learner.
            for batch in source.block(len(history), updates, settings.batch_size):
                optimiser.param_groups[0]["lr"] = _learning_rate(settings, done)
                learner.updates_done = done
                loss = gradients(batch)
                optimiser.step()
                done += 1
                learner.after_update(done)
                logged.append(
                    {name: t.detach() for name, t in [("loss", loss.total), *loss.terms.items()]}
                )
            history.append(_block_means(logged, done))
            if watch:
                history[-1] |= watch(learner, source)
            if stopping:
                history[-1] |= stopping.check(learner, source, done)
            advance(updates)
            if checkpoint.is_due():
                checkpoint.save(
                    {
                        "learner": learner.state_dict(),
                        "optimiser": optimiser.state_dict(),
                        "stopping": stopping and stopping.state,
                        "done": done,
                        "history": _by_term(history),
                    }
                )

    weights = stopping.state["best_tensors"] if stopping else learner.network.tensors()
    kept_updates = stopping.state["best_update"].tolist() if stopping else [done] * len(seeds)
    kept = [{"seed": s, "updates": n} for s, n in zip(seeds, kept_updates, strict=True)]
    policies = PolicyStack(description.model_copy(update={"members": tuple(kept)}), weights)
    return TrainedStack(policies, _curves(history))


def learner_class(method: MethodSettings) -> type[Cloning]:
    if isinstance(method.learner, PluginSettings):
        return method.learner.load(method, "description", "seeds", base=Cloning)
    return LEARNERS[method.learner.kind]


def describe_policies(transitions: Transitions, method: MethodSettings) -> PolicyDescription:
    encoder = encoder_for(transitions.observation_space)
    return PolicyDescription(
        observation_space=transitions.observation_space,
        action_space=transitions.action_space,
        hidden=method.training.hidden,
        channels=method.training.channels,
        encoder=method.training.encoder,
        activation="relu" if method.clones else encoder.activation_at_random,
        rule=learner_class(method).rule,
        provenance={"method": method.model_dump(mode="json")},
    )


def measure_scaling(transitions: Transitions) -> InputScaling:
    return encoder_for(transitions.observation_space).measure(transitions.observations)


def _is_plain(transitions: Transitions, method: MethodSettings) -> bool:
    """Whether the network is a built-in one on vectors, whose further members cost little."""
    return not (encoder_for(transitions.observation_space).is_costly or method.training.encoder)


def _build_learner(
    method: MethodSettings,
    description: PolicyDescription,
    seeds: Sequence[int],
    scaling: InputScaling,
) -> Cloning:
    keywords = method.learner.keywords if isinstance(method.learner, PluginSettings) else {}
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seeds[0])
        learner = learner_class(method)(method, description, seeds, **keywords)
    for module in learner.modules():
        if isinstance(module, Encoder):
            module.set_scaling(scaling)
    return learner


def _learning_rate(settings: TrainingSettings, updates_done: int) -> float:
    if settings.schedule == "constant":
        return settings.learning_rate
    return settings.learning_rate * (1 + math.cos(math.pi * updates_done / settings.updates)) / 2


def _block_means(logged: list[dict[str, Tensor]], updates_done: int) -> dict[str, Tensor]:
    means = {name: torch.stack([row[name] for row in logged]).mean(0).cpu() for name in logged[0]}
    n_members = len(means["loss"])
    place = {"member": torch.arange(n_members), "update": torch.full((n_members,), updates_done)}
    return place | means


def _by_term(history: list[dict[str, Tensor]]) -> dict[str, Tensor]:
    """(blocks, members) for each term."""
    return {name: torch.stack([block[name] for block in history]) for name in history[0]}


def _curves(history: list[dict[str, Tensor]]) -> pd.DataFrame:
    return pd.DataFrame({name: t.T.flatten().numpy() for name, t in _by_term(history).items()})
