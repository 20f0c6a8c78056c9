"""d3rlpy's configs with one more field, `objective`. With its default they train as d3rlpy's do."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from d3rlpy import algos
from d3rlpy.algos.qlearning.torch.bcq_impl import DiscreteBCQLoss
from d3rlpy.algos.qlearning.torch.cql_impl import DiscreteCQLLoss
from d3rlpy.algos.qlearning.torch.dqn_impl import DoubleDQNImpl
from d3rlpy.base import register_learnable
from d3rlpy.models.torch.imitators import DiscreteImitationLoss
from dataclasses_json import config as json_field
from pydantic import TypeAdapter
from torch import Tensor

from usn.config.objectives import ObjectiveSettings, outside_cloning
from usn.objectives import CrossEntropy, build_objective

# The objective is saved as plain settings, so that `save` and `load_learnable` keep it.
AS_SETTINGS = json_field(
    encoder=lambda objective: objective.model_dump(),
    decoder=lambda stored: build_objective(TypeAdapter(ObjectiveSettings).validate_python(stored)),
)


def _imitation_loss(
    config: Any, impl: Any, observations: Tensor, actions: Tensor
) -> DiscreteImitationLoss:
    # d3rlpy's imitator returns a Categorical, whose logits are normalised. Its last layer is
    # called directly, since the one-versus-all loss depends on the raw ones.
    imitator = impl.modules.imitator
    logits = imitator._fc(imitator._encoder(observations))
    imitation = config.objective(logits, actions.long().view(-1)).total
    penalty = config.beta * logits.log_softmax(-1).square().mean()
    return DiscreteImitationLoss(imitation + penalty, imitation, penalty)


def _bcq_loss(config: Any, impl: Any, batch: Any, next_values: Tensor) -> DiscreteBCQLoss:
    td = DoubleDQNImpl.compute_loss(impl, batch, next_values).loss
    imitation = _imitation_loss(config, impl, batch.observations, batch.actions).loss
    return DiscreteBCQLoss(td + imitation, td, imitation)


def _cql_loss(config: Any, impl: Any, batch: Any, next_values: Tensor) -> DiscreteCQLLoss:
    stock = type(impl).compute_loss(impl, batch, next_values)
    if config.objective == CrossEntropy():
        return stock  # The conservative term is already cross-entropy.
    q_values = impl._q_func_forwarder.compute_expected_q(batch.observations)
    added = config.objective(q_values, batch.actions.long().view(-1)).total
    return DiscreteCQLLoss(stock.loss + added, stock.td_loss, stock.conservative_loss)


def _with_loss(stock: Any, loss: Any) -> Any:
    """A subclass of a d3rlpy algorithm whose implementation computes `loss` instead."""

    def inner_create_impl(self: Any, observation_shape: Any, action_size: int) -> None:
        stock.inner_create_impl(self, observation_shape, action_size)
        self.impl.compute_loss = partial(loss, self.config, self.impl)

    return type(stock.__name__, (stock,), {"inner_create_impl": inner_create_impl})


DiscreteBC = _with_loss(algos.DiscreteBC, _imitation_loss)
DiscreteBCQ = _with_loss(algos.DiscreteBCQ, _bcq_loss)
DiscreteCQL = _with_loss(algos.DiscreteCQL, _cql_loss)


@dataclass
class DiscreteBCConfig(algos.DiscreteBCConfig):
    """`objective` replaces the cross-entropy."""

    objective: Any = field(default_factory=CrossEntropy, metadata=AS_SETTINGS)

    def create(self, device: Any = False, enable_ddp: bool = False) -> algos.DiscreteBC:
        return DiscreteBC(self, device, enable_ddp)

    @staticmethod
    def get_type() -> str:
        return "usn_discrete_bc"


@dataclass
class DiscreteBCQConfig(algos.DiscreteBCQConfig):
    """`objective` replaces the imitator's cross-entropy."""

    objective: Any = field(default_factory=CrossEntropy, metadata=AS_SETTINGS)

    def __post_init__(self) -> None:
        self.objective = outside_cloning(self.objective)

    def create(self, device: Any = False, enable_ddp: bool = False) -> algos.DiscreteBCQ:
        return DiscreteBCQ(self, device, enable_ddp)

    @staticmethod
    def get_type() -> str:
        return "usn_discrete_bcq"


@dataclass
class DiscreteCQLConfig(algos.DiscreteCQLConfig):
    """`objective`, on softmax(Q), is added to the conservative loss."""

    objective: Any = field(default_factory=CrossEntropy, metadata=AS_SETTINGS)

    def __post_init__(self) -> None:
        self.objective = outside_cloning(self.objective)

    def create(self, device: Any = False, enable_ddp: bool = False) -> algos.DiscreteCQL:
        return DiscreteCQL(self, device, enable_ddp)

    @staticmethod
    def get_type() -> str:
        return "usn_discrete_cql"


for config_class in (DiscreteBCConfig, DiscreteBCQConfig, DiscreteCQLConfig):
    register_learnable(config_class)
