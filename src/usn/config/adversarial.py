"""Settings of the online methods: GAIL and its robust variants."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from usn.config.base import Settings, Share, Widths

RewardForm = Literal["own", "centred", "negative", "logit", "constant"]


class GeneratorSettings(Settings):
    """PPO, under stable-baselines3's names. The method's `training` gives the network.

    Attributes:
        schedule: `linear` lowers the learning rate to 0 over the steps.
        initial_std: of continuous actions, in standard deviations of the demonstrated ones.
    """

    n_envs: PositiveInt = 32
    n_steps: Annotated[int, Field(ge=2)] = 64
    batch_size: Annotated[int, Field(ge=2)] = 512
    n_epochs: PositiveInt = 4
    learning_rate: PositiveFloat = 3e-4
    schedule: Literal["constant", "linear"] = "constant"
    gamma: Share = 0.9
    gae_lambda: Share = 0.9
    ent_coef: NonNegativeFloat = 0.0
    clip_range: PositiveFloat = 0.2
    initial_std: PositiveFloat = 0.5


class DiscriminatorSettings(Settings):
    """The network that tells demonstrated state-action pairs from the agent's.

    Attributes:
        loss: `logistic` is GAIL's (Eq. 10).
        updates: after each of the generator's rollouts.
        batch_size: pairs from each side; also the most pseudo-negatives that RIL takes.
        pool: demonstrations scored at each update, to find RIL's pseudo-negatives or SAIL's
            threshold.
        gradient_penalty: the weight of (|gradient| - 1)^2 between the two sides.
        one_sided_penalty: only gradients above 1 are penalised, so the scores may be flat where
            the two sides are alike.
        pseudo_label_share: RIL's lambda, the pseudo-negatives' share of the negatives' weight.
    """

    loss: Literal["logistic", "ril", "ril_co", "sail_hard", "sail_soft"] = "logistic"
    hidden: Widths = (100, 100)
    learning_rate: PositiveFloat = 1e-3
    updates: PositiveInt = 8
    batch_size: PositiveInt = 128
    pool: PositiveInt = 512
    gradient_penalty: NonNegativeFloat = 0.0
    one_sided_penalty: bool = False
    pseudo_label_share: Share = 0.5


class AdversarialSettings(Settings):
    """Clone with the method's objective, then improve the clone by PPO on a discriminator's reward.

    Attributes:
        start: `random` skips the cloning.
        steps: environment steps; the last rollout is completed.
        round_steps: steps between two points of the learning curve, and between checkpoints.
            Each round starts new episodes, so none lasts longer than round_steps / n_envs.
        critic_warm_up: the first of those steps train only the critic and the discriminator.
        reward: how the discriminator's score is paid; see `adversarial.rewards`.
        agent_noise: the study's noise also hits the agent's actions (appendix E.3): only their
            `recorded` copy, which the discriminator reads, or the `executed` action too.
        curve_episodes: greedy episodes behind each return of the learning curve.
    """

    kind: Literal["gail"] = "gail"
    start: Literal["clone", "random"] = "clone"
    steps: PositiveInt = 98_304
    round_steps: PositiveInt = 24_576
    critic_warm_up: NonNegativeInt = 0
    reward: RewardForm = "centred"
    agent_noise: Literal["none", "recorded", "executed"] = "none"
    curve_episodes: PositiveInt = 4
    generator: GeneratorSettings = GeneratorSettings()
    discriminator: DiscriminatorSettings = DiscriminatorSettings()
