"""USN's default lambda_neg, which depends on the learner."""

from dataclasses import replace

import numpy as np
import pytest

from tests.toy import small_method, toy_demonstrations
from usn import train


@pytest.mark.parametrize(
    ("name", "weight"),
    [
        ("bc_usn", 1),
        ("bc_usn_paper", 0.01),
        ("bcq_usn", 0.01),
        ("cql_usn", 0.01),
        ("gail_usn", 0.1),
        ("gail_usn_paper", 0.01),
    ],
)
def test_each_learner_has_its_own_default_which_a_setting_overrules(name, weight):
    method = small_method(name)
    assert method.objective.negative_weight == weight
    for given in (0.1, 1):
        changed = method.with_changes({"objective": {"negative_weight": given}})
        assert changed.objective.negative_weight == given


def test_the_default_keeps_a_rare_action_that_the_papers_weight_loses():
    toy = toy_demonstrations(4000)
    first, second, third, _ = toy.observations.T
    is_rare = third > np.quantile(third, 0.96)
    data = replace(toy, actions=np.where(is_rare, 2, first > second))
    budget = {"updates": 600, "hidden": [32, 32], "learning_rate": 0.01, "early_stopping_below": 0}

    def recall(name):
        policy = train(data, {"extends": name, "training": budget})
        return (policy.predict(data.observations[is_rare]) == 2).mean()

    assert recall("bc_usn") > 0.8 and recall("bc_usn_paper") < 0.1
