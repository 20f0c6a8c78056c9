"""All that a policy needs besides its weights."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, PlainSerializer, PlainValidator, computed_field

from usn.config.registry import PluginSettings
from usn.policies.activations import Activation
from usn.policies.convolutions import dqn_convolutions
from usn.policies.encoders import Layers
from usn.spaces import ActionSpace, ObservationSpace


def _read_as(space: type[ObservationSpace | ActionSpace]) -> PlainValidator:
    return PlainValidator(
        lambda given: given if isinstance(given, space) else space.from_json(given)
    )


_AS_JSON = PlainSerializer(lambda space: space.to_json())


class PolicyDescription(BaseModel, frozen=True):
    """The spaces, the network's shape, and where it came from.

    Attributes:
        channels: of the convolutions with which a policy on images starts.
        encoder: the user's own network, in place of `channels` and `hidden`.
        rule: `greedy` takes the largest output of the head. `constrained` is BCQ's: the largest
            Q-value among the actions that the head finds likely.
        members: what distinguishes each member, such as its seed.
        default_member: the member that is meant when none is named.
    """

    observation_space: Annotated[ObservationSpace, _read_as(ObservationSpace), _AS_JSON]
    action_space: Annotated[ActionSpace, _read_as(ActionSpace), _AS_JSON]
    hidden: tuple[int, ...]
    channels: tuple[int, ...] = ()
    encoder: PluginSettings | None = None
    activation: Activation = "relu"
    rule: Literal["greedy", "constrained"] = "greedy"
    members: tuple[dict[str, Any], ...] = ()
    default_member: int | None = None
    action_names: tuple[str, ...] | None = None
    environment: dict[str, Any] | None = None
    provenance: dict[str, Any] = Field(default_factory=dict)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def observation_size(self) -> int:
        return self.observation_space.size

    @computed_field  # type: ignore[prop-decorator]
    @property
    def n_actions(self) -> int:
        return self.action_space.n

    @property
    def state_shape(self) -> tuple[int, ...]:
        return self.observation_space.state_space.shape

    @property
    def layers(self) -> Layers:
        convolutions = dqn_convolutions(self.channels)
        return Layers(self.hidden, convolutions, self.activation, own=self.encoder)
