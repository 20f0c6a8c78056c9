from dataclasses import replace

import d3rlpy
import numpy as np
import pytest
import torch
from d3rlpy.torch_utility import TorchMiniBatch

from tests.toy import small_method, toy_demonstrations
from usn.learners.batches import Batch, BatchSource, Streams, Successors
from usn.learners.data import Member, Transitions
from usn.learners.q_learning import uwac_weights
from usn.learners.training import LEARNERS, describe_policies, train_stack
from usn.policies.network import constrain
from usn.policies.stacked import StackedLinear, StackedMLP

CPU = torch.device("cpu")
SIZE, REWARD = 64, 0.7


def make_learner(name, **changes):
    method = small_method(name, training={"hidden": [16, 8]}, **changes)
    description = describe_policies(Transitions.of(toy_demonstrations(20)), method)
    learner = LEARNERS[method.learner.kind](method, description, [0])
    # Large, distinct weights: the mask then binds, and the target differs from the online network.
    generator = torch.Generator().manual_seed(0)
    for parameter in learner.parameters():
        parameter.data.normal_(std=0.6, generator=generator)
    return learner


def make_batch():
    generator = torch.Generator().manual_seed(1)
    observations, following = torch.randn(2, 1, 4, SIZE, generator=generator)
    terminated = (torch.rand(1, SIZE, generator=generator) < 0.2).float()
    actions = torch.randint(3, (1, SIZE), generator=generator)
    successors = Successors(following, torch.ones(1, SIZE), terminated)
    return Batch(observations, actions, torch.zeros(1, SIZE), Streams([0], 0, CPU), successors)


def copy_weights(ours, theirs):
    linears = [module for module in theirs.modules() if isinstance(module, torch.nn.Linear)]
    for source, target in zip(ours, linears, strict=True):
        target.weight.data.copy_(source.weight[0])
        target.bias.data.copy_(source.bias[0])


@pytest.mark.parametrize(
    ("name", "settings", "config"),
    [
        ("bcq", {"penalty_on": "log_probabilities"}, d3rlpy.algos.DiscreteBCQConfig(beta=0.01)),
        ("cql", {"alpha": 2.0}, d3rlpy.algos.DiscreteCQLConfig(alpha=2.0)),
    ],
)
def test_the_loss_and_its_gradient_equal_d3rlpys(name, settings, config):
    ours = make_learner(
        name, learner=settings | {"reward": {"source": "constant", "scale": REWARD}}
    )
    theirs = replace(config, encoder_factory=d3rlpy.models.VectorEncoderFactory([16, 8])).create()
    theirs.create_impl((4,), 3)
    modules = theirs.impl.modules
    copy_weights([*ours.network.encoder.trunk, ours.q_head], modules.q_funcs)
    copy_weights([*ours.target_encoder.trunk, ours.target_head], modules.targ_q_funcs)
    if name == "bcq":
        copy_weights([*ours.network.encoder.trunk, ours.network.head], modules.imitator)
    batch, ones = make_batch(), torch.ones(SIZE, 1)
    their_batch = TorchMiniBatch(
        observations=batch.observations[0].T,
        actions=batch.actions.T.float(),
        rewards=REWARD * ones,
        next_observations=batch.successors.observations[0].T,
        next_actions=ones,
        returns_to_go=ones,
        terminals=batch.successors.terminated.T,
        intervals=ones,
        device="cpu",
    )

    expected, loss = theirs.impl.compute_grad(their_batch), ours.loss(batch)
    loss.total.sum().backward()

    assert loss.total.item() == pytest.approx(expected.loss.item(), rel=1e-5)
    assert loss.terms["td"].item() == pytest.approx(expected.td_loss.item(), rel=1e-5)
    their_gradient = next(modules.q_funcs.parameters()).grad
    torch.testing.assert_close(ours.network.encoder.trunk[0].weight.grad[0], their_gradient)


def test_the_mask_picks_the_best_value_among_likely_actions():
    q_values, logits = torch.tensor([1.0, 9.0, 2.0]), torch.tensor([0.6, 0.1, 0.3]).log()
    picks = [constrain(q_values, logits, torch.tensor(tau), 0).argmax() for tau in (0.0, 0.3, 1.0)]
    assert picks == [1, 2, 0]


def test_truncation_bootstraps_termination_does_not_and_an_unknown_end_is_skipped():
    data = replace(toy_demonstrations(8, episode_length=2), final_observations={1: np.ones(4)})
    members, network = [Member(0, data.actions, np.array([1, 3, 7]))], make_learner("bcq").network
    source = BatchSource(Transitions.of(data), members, network, True, CPU)
    batch = next(source.block(0, 1, 200))
    rows = (
        batch.observations[0, 0, :, None] == source.observations(np.arange(8)[None])[0, 0]
    ).nonzero()[:, 1]
    zeros = torch.zeros(1, 200)

    losses = make_learner("bcq").td_losses(zeros, zeros + 0.1, zeros + 0.5, batch.successors)[0]

    expected = {1: 0.5 * 0.1**2, 3: 0.5 * (0.1 + 0.99 * 0.5) ** 2, 7: 0.0}
    assert dict(zip(rows.tolist(), losses.tolist(), strict=True)) == pytest.approx(expected)


def test_curiosity_pays_the_forward_error_and_its_loss_mixes_both_models():
    module, batch = make_learner("bcq").curiosity, make_batch()
    rewards, loss = module(batch.observations, batch.actions, batch.successors)

    now, following = (
        module.encoder(batch.observations),
        module.encoder(batch.successors.observations),
    )
    one_hot = torch.nn.functional.one_hot(batch.actions, 3).mT
    error = 0.5 * (module.forward_model(torch.cat([now, one_hot], 1)) - following).square().sum(1)
    logits = module.inverse_model(torch.cat([now, following], 1))
    inverse = torch.nn.functional.cross_entropy(logits, batch.actions)
    torch.testing.assert_close(rewards, 0.01 * error)
    torch.testing.assert_close(loss[0], 0.8 * inverse + 0.2 * error.mean())
    assert not rewards.requires_grad


@pytest.mark.parametrize("reward", [1.0, 0.01])
def test_uwac_down_weights_uncertain_targets_whatever_the_rewards_scale(reward):
    samples = torch.tensor([[[0.0, 0.0, 5.0], [4.0, 0.2, 5.0]]])  # variances 4, 0.01 and 0
    weights = uwac_weights(samples * reward, beta=0.5, reward_scale=reward)
    torch.testing.assert_close(weights, torch.tensor([[0.125, 1.0, 1.0]]))


def test_uwacs_weights_differ_between_samples_at_the_shipped_reward():
    data = toy_demonstrations()
    method = small_method("uwac", training={"hidden": [64], "learning_rate": 0.003, "updates": 400})
    last = train_stack(Transitions.of(data), [Member(0, data.actions)], method).curves.iloc[-1]
    assert 0.01 < last["uwac_weight"] < 0.95 and last["uwac_weight_std"] > 0.01


def test_uwac_scales_the_td_loss_and_leaves_the_imitator_alone():
    def terms(beta):
        method = {"learner": {"uwac_beta": beta}}
        return make_learner("uwac", **method).loss(make_batch()).terms

    weighted, unweighted = terms(1e-3), terms(1e9)
    assert weighted["uwac_weight"] < unweighted["uwac_weight"] == 1
    assert weighted["td"] < unweighted["td"]
    assert weighted["positive"] == unweighted["positive"]


def test_cql_adds_a_robust_objective_to_the_conservative_term_or_replaces_it():
    constant = {"reward": {"source": "constant"}, "alpha": 2.0}
    added = make_learner("cql_gce", learner=constant).loss(make_batch())
    replaced = make_learner("cql_gce", learner=constant | {"objective_role": "replaces"}).loss(
        make_batch()
    )
    terms = added.terms
    torch.testing.assert_close(
        added.total, terms["td"] + 2 * terms["conservative"] + terms["positive"]
    )
    torch.testing.assert_close(replaced.total, terms["td"] + 2 * terms["positive"])


def test_the_target_network_follows_only_at_its_interval():
    learner = make_learner("bcq", learner={"target_interval": 5})
    learner.after_update(4)
    assert not torch.equal(learner.target_head.weight, learner.q_head.weight)
    learner.after_update(5)
    assert torch.equal(learner.target_head.weight, learner.q_head.weight)
    assert torch.equal(
        learner.target_encoder.trunk[0].weight, learner.network.encoder.trunk[0].weight
    )


def test_stacked_layers_have_the_gradient_that_finite_differences_give():
    network = StackedMLP((3, 5, 2), [0, 1], "test").double()
    inputs = torch.randn(2, 3, 4, dtype=torch.double, generator=torch.Generator().manual_seed(0))
    assert torch.autograd.gradcheck(
        lambda x, *_: network(x), (inputs.requires_grad_(), *network.parameters())
    )


def test_dropout_passes_equal_masking_the_inputs():
    layer, generator = StackedLinear(5, 3, [0, 1], "test"), torch.Generator().manual_seed(0)
    inputs, masks = (
        torch.randn(2, 5, 7, generator=generator),
        torch.rand(2, 4, 5, generator=generator),
    )
    expected = torch.stack([layer(inputs * masks[:, t, :, None]) for t in range(4)], dim=1)
    torch.testing.assert_close(layer.dropout_passes(inputs, masks), expected)
