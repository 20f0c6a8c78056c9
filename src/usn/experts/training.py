"""Training experts in rounds, until each has reached its target or spent its budget."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, Protocol

from torch import Tensor

from usn.config.tasks import DQNSettings, EnvironmentSettings, PPOSettings, RecordingSettings
from usn.environments.factory import Task
from usn.environments.lockstep import Lockstep
from usn.environments.recording import record
from usn.environments.rollouts import Simulator, random_actor
from usn.experts.dqn import DQNTrainer
from usn.experts.ppo import PPOTrainer
from usn.experts.rounds import Rounds, choose_rounds
from usn.experts.suitability import check_expert_takes
from usn.policies.description import PolicyDescription
from usn.policies.encoders import InputScaling, RamEncoder, encoder_for
from usn.policies.policy import PolicyStack
from usn.runtime.checkpoints import Checkpoint
from usn.runtime.devices import library_turn
from usn.runtime.progress import progress_bar
from usn.runtime.seeds import random_stream

__all__ = ["choose_rounds", "train_expert", "train_experts"]


class Trainer(Protocol):
    def train_round(self, steps_done: int, steps: int, seed: int) -> int:
        """Train from fresh episodes and freshly seeded streams; return each member's steps.

        A round therefore depends only on `state_dict()`, which makes resuming exact.
        """

    def policy_tensors(self, member: int = 0) -> dict[str, Tensor]: ...

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any]) -> None: ...


def train_expert(
    environment: EnvironmentSettings,
    settings: PPOSettings | DQNSettings,
    checkpoint: Checkpoint | None = None,
    device: str = "auto",
) -> PolicyStack:
    """Train to the target return or the budget. Member 0 is the best round; weaker ones follow."""
    return train_experts(environment, settings, [settings.seed], checkpoint, device)[0]


def train_experts(
    environment: EnvironmentSettings,
    settings: PPOSettings | DQNSettings,
    seeds: Sequence[int],
    checkpoint: Checkpoint | None = None,
    device: str = "auto",
) -> list[PolicyStack]:
    """An expert for each seed. PPO trains them as one stack; DQN takes only one."""
    task = Task.of(
        settings.view_of(environment) if isinstance(settings, PPOSettings) else environment
    )
    check_expert_takes(settings, task.action_space)
    encoder, is_ppo = encoder_for(task.observation_space), isinstance(settings, PPOSettings)
    description = PolicyDescription(
        **vars(task),
        hidden=settings.hidden,
        channels=settings.channels,
        activation=encoder.activation_at_random if is_ppo else "relu",
    )
    each = [settings.model_copy(update={"seed": seed}) for seed in seeds]
    with (
        Simulator(task, settings.choice_episodes) as simulator,
        library_turn(encoder.is_costly, device) as place,
        ExitStack() as resources,
    ):
        trainer: Trainer
        if isinstance(settings, PPOSettings):
            played = Lockstep(task, len(seeds), settings.n_envs, for_expert=True)
            trainer = PPOTrainer(
                resources.enter_context(played), settings, description, seeds, place, _scaling(task)
            )
        else:
            (only,) = each
            assert isinstance(only, DQNSettings)
            trainer = DQNTrainer(task, only, description, place)
        experts = [Rounds(own, description, simulator) for own in each]
        _train_in_rounds(trainer, experts, checkpoint or Checkpoint())
        return [expert.kept() for expert in experts]


def _scaling(task: Task) -> InputScaling:
    """RAM is centred on random play. Other states come on a scale that suits a network."""
    if not task.observation_space.is_ram:
        return {}
    actor = random_actor(task.n_actions, random_stream(0, "expert", "scaling"))
    return RamEncoder.measure(record(actor, task, RecordingSettings(episodes=4)).states)


def _train_in_rounds(trainer: Trainer, experts: list[Rounds], checkpoint: Checkpoint) -> None:
    settings, training = experts[0].settings, experts
    if saved := checkpoint.load():
        for expert, own in zip(experts, saved["experts"], strict=True):
            vars(expert).update(own)
        if training := _without_finished(trainer, training):
            trainer.load_state_dict(saved["trainer"])

    steps = max(expert.steps for expert in experts)
    title = f"Training {settings.kind} on {experts[0].simulator.task.id}"
    with progress_bar(title, settings.max_steps, steps) as advance:
        while training:
            stream = random_stream(settings.seed, "expert", len(training[0].history))
            budget = min(settings.round_steps, settings.max_steps - steps)
            taken = trainer.train_round(steps, budget, int(stream.integers(2**31)))
            steps += taken
            for member, expert in enumerate(training):
                expert.add(trainer.policy_tensors(member), steps)
            training = _without_finished(trainer, training)
            advance(taken)
            if checkpoint.is_due():
                each = [expert.state_dict() for expert in experts]
                checkpoint.save({"trainer": trainer.state_dict(), "experts": each})


def _without_finished(trainer: Trainer, training: list[Rounds]) -> list[Rounds]:
    members = [member for member, expert in enumerate(training) if not expert.are_over]
    if 0 < len(members) < len(training):
        assert isinstance(trainer, PPOTrainer)
        trainer.keep(members)
    return [training[member] for member in members]
