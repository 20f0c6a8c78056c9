"""Training an expert in rounds, and choosing which rounds to keep."""

from contextlib import ExitStack
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from usn.config.tasks import DQNSettings, EnvironmentSettings, PPOSettings
from usn.environments.factory import Task
from usn.environments.lockstep import Lockstep
from usn.environments.rollouts import Simulator
from usn.experts.dqn import DQNTrainer
from usn.experts.ppo import PPOTrainer
from usn.experts.suitability import check_expert_takes
from usn.policies.description import PolicyDescription
from usn.policies.encoders import encoder_for
from usn.policies.policy import Policy, PolicyStack
from usn.runtime.checkpoints import Checkpoint
from usn.runtime.devices import library_turn
from usn.runtime.progress import progress_bar
from usn.runtime.seeds import episode_seeds, random_stream


class Trainer(Protocol):
    def train_round(self, steps_done: int, steps: int, seed: int) -> int:
        """Train from fresh episodes and freshly seeded streams; return the steps taken.

        A round therefore depends only on `state_dict()`, which makes resuming exact.
        """

    def policy_tensors(self) -> dict[str, Tensor]: ...

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any]) -> None: ...


def train_expert(
    environment: EnvironmentSettings,
    settings: PPOSettings | DQNSettings,
    checkpoint: Checkpoint | None = None,
    device: str = "auto",
) -> PolicyStack:
    """Train to the target return or the budget. Member 0 is the best round; weaker ones follow."""
    task = Task.of(environment)
    check_expert_takes(settings, task.action_space)
    encoder, is_ppo = encoder_for(task.observation_space), isinstance(settings, PPOSettings)
    description = PolicyDescription(
        **vars(task),
        hidden=settings.hidden,
        channels=settings.channels,
        activation=encoder.activation_at_random if is_ppo else "relu",
    )
    with (
        Simulator(task, settings.choice_episodes) as simulator,
        library_turn(encoder.is_costly, device) as place,
        ExitStack() as resources,
    ):
        trainer: Trainer
        if isinstance(settings, PPOSettings):
            played = resources.enter_context(Lockstep(task, 1, settings.n_envs, for_expert=True))
            trainer = PPOTrainer(played, settings, description, place)
        else:
            trainer = DQNTrainer(task, settings, description, place)
        return _train_in_rounds(
            trainer, description, simulator, settings, checkpoint or Checkpoint()
        )


def _train_in_rounds(
    trainer: Trainer,
    description: PolicyDescription,
    simulator: Simulator,
    settings: PPOSettings | DQNSettings,
    checkpoint: Checkpoint,
) -> PolicyStack:
    choice_seeds = episode_seeds("checkpoint_choice", settings.seed, settings.choice_episodes)
    history: list[dict[str, Any]] = []
    weights: list[dict[str, Tensor]] = []
    if saved := checkpoint.load():
        trainer.load_state_dict(saved["trainer"])
        history, weights = saved["history"], saved["weights"]

    steps = history[-1]["steps"] if history else 0
    title = f"Training {settings.kind} on {simulator.task.id}"
    with progress_bar(title, settings.max_steps, steps) as advance:
        while steps < settings.max_steps and _best_return(history) < settings.target_return:
            seed = int(random_stream(settings.seed, "expert", len(history)).integers(2**31))
            budget = min(settings.round_steps, settings.max_steps - steps)
            taken = trainer.train_round(steps, budget, seed)
            steps += taken
            weights.append(trainer.policy_tensors())
            returns = simulator.returns(Policy(description, weights[-1]).labels, choice_seeds)
            history.append({"steps": steps, "mean_return": float(returns.mean())})
            advance(taken)
            if checkpoint.is_due():
                state = {"trainer": trainer.state_dict(), "history": history, "weights": weights}
                checkpoint.save(state)

    kept = choose_rounds([entry["mean_return"] for entry in history], settings.weaker_checkpoints)
    tensors = {name: torch.stack([weights[index][name] for index in kept]) for name in weights[0]}
    changes = {
        "members": tuple(history[index] for index in kept),
        "default_member": 0,
        "provenance": {
            "expert": settings.model_dump(mode="json"),
            "reached_target": _best_return(history) >= settings.target_return,
            "history": history,
        },
    }
    return PolicyStack(description.model_copy(update=changes), tensors)


def choose_rounds(returns: list[float], weaker: int) -> list[int]:
    """The best round, then those nearest to even steps down to the worst, strongest first."""
    values = np.array(returns)
    levels = np.linspace(values.max(), values.min(), weaker + 1)
    return list(dict.fromkeys(int(np.abs(values - level).argmin()) for level in levels))


def _best_return(history: list[dict[str, Any]]) -> float:
    return max((entry["mean_return"] for entry in history), default=-np.inf)
