"""A program that follows the docs of the releases. Never edit it to make a test pass.

It runs in a project folder that `make_artifacts.py` made.
"""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import torch
from click.testing import CliRunner

import usn
import usn.d3rlpy
from usn import audit, datasets, noise, notebook, objectives, uncertainty
from usn.cli import main
from usn.demonstrations import (
    Demonstrations,
    import_demonstrations,
    read_demonstrations,
    write_demonstrations,
)


def command(line):
    done = CliRunner().invoke(main, [*line.split(), "--json"])
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def use_demonstrations():
    stored = read_demonstrations("files/vectors.parquet")
    assert stored.n_actions == 2 and stored.action_names == ("push left", "push right")
    assert stored.environment["id"] == "CartPole-v1" and stored.sequential

    labels = noise.corrupt_actions(
        stored.observations, stored.actions, n_actions=2, kind="symmetric", rate=0.2, seed=1
    )
    assert noise.confusion_matrix(stored.actions, labels, 2).sum() == len(stored)
    ends = stored.episodes, stored.terminated, stored.truncated
    write_demonstrations(Demonstrations(stored.observations, labels, *ends, 2), "noisy.parquet")
    table = pd.DataFrame(stored.observations, columns=list("xvaw"))
    table.assign(key=labels, episode=stored.episodes).to_csv("log.csv", index=False)
    imported = import_demonstrations(
        "log.csv", env_id="CartPole-v1", mapping={"observation": list("xvaw"), "action": "key"}
    )
    assert imported.notes and (imported.demonstrations.actions == labels).all()
    return imported.demonstrations


def use_the_audit(demonstrations):
    Path("trusted.csv").write_text(f"episode,step,action\n0,0,{demonstrations.actions[0]}\n")
    result = audit.audit_labels(demonstrations, trusted=audit.read_trusted("trusted.csv"), seed=1)
    assert isinstance(result, audit.Audit) and result.confusion.shape == (2, 2)
    columns = {"episode", "step", "action", "suggested_action", "suspicion", "flagged"}
    assert set(result.table) >= columns
    assert (
        result.summary()["flagged"] == (result.relabelled.actions != demonstrations.actions).sum()
    )
    assert 0 < result.estimated_noise_rate < 0.5 and all(map(str.strip, result.findings))
    assert "<html" in audit.render_report(result)
    assert audit.repair_labels(demonstrations, seed=1).shape == demonstrations.actions.shape
    return result.relabelled


def use_the_losses(demonstrations):
    logits, actions = torch.linspace(-2, 2, 24).reshape(8, 3), torch.arange(8) % 3
    for objective in (objectives.CrossEntropy(smoothing=0.1), objectives.GCE(q=0.5)):
        assert objectives.build_objective(objective)(logits, actions).total > 0
    loss = objectives.USN(negative="pc", threshold=0.5)(logits, actions)
    assert isinstance(loss, objectives.Loss) and loss.terms["selected_share"] == 0.5
    probabilities = logits.softmax(-1)
    assert 0 <= uncertainty.calibration_error(probabilities, actions, "ece") <= 1
    passes = torch.stack([probabilities, probabilities.flip(-1)])
    scores = [uncertainty.entropy(probabilities), uncertainty.max_prob(probabilities)]
    scores += [uncertainty.bald(passes), uncertainty.dropout_variance(passes)]
    assert {s.shape for s in [*scores, *uncertainty.NUQ(logits, actions, 3)(logits)]} == {(8,)}

    buffer = usn.d3rlpy.to_replay_buffer(demonstrations, reward=0.01)
    assert len(usn.d3rlpy.from_replay_buffer(buffer, n_actions=2)) == len(demonstrations)
    for name in ("DiscreteBCConfig", "DiscreteBCQConfig", "DiscreteCQLConfig"):
        getattr(usn.d3rlpy, name)(objective=objectives.USN()).create().build_with_dataset(buffer)


def use_the_commands():
    mapped = "--map observation=x,v,a,w --map action=key"
    assert command(f"import log.csv demos.parquet --n-actions 2 {mapped}")["n_actions"] == 2
    # Into folders that the release wrote.
    assert command("audit noisy.parquet --out files/audit --seed 1")["steps"] == 300
    assert command("apply files/audit --out repaired.parquet")["steps"] == 300
    trained = command("train demos.parquet --method bc_usn --updates 50 --out files/bcq")
    assert trained["method"] == "bc_usn" and trained["steps"] == 300
    assert len(command("evaluate files/bc --episodes 2")["returns"]) == 2
    assert command("evaluate files/blackjack --episodes 3")["episodes"] == 3
    assert command("export files/bc policy.onnx")["out"] == "policy.onnx"
    policy = usn.load_policy("files/bcq")
    assert policy.predict(np.zeros(4)).shape == () and policy.predict([[0] * 4]).shape == (1,)
    assert policy.probabilities(np.zeros((3, 4))).shape == (3, 2)


def use_the_catalog():
    catalog = notebook.open_results()
    assert isinstance(catalog["results"], datasets.TableDataset)
    assert set(catalog["results"].load()["method"]) == {"bc", "bcq_usn"}
    assert isinstance(catalog["pole__demonstrations"], datasets.DemonstrationsDataset)
    assert len(catalog["pole__demonstrations"].load()) == 300
    assert len(catalog["pole__state_dependent__a1__labels"].load()) == 2
    assert isinstance(
        catalog["pole__state_dependent__a1__bcq_usn__policies"], datasets.PoliciesDataset
    )
    assert isinstance(catalog["report"], datasets.PageDataset)
    assert notebook.open_catalog("quick", device="cpu")["params:device"].load() == "cpu"


use_the_losses(use_the_audit(use_demonstrations()))
use_the_commands()
use_the_catalog()
assert gym.make("usn.environments:usn/EndlessCartPole-v0").action_space.n == 2
assert issubclass(usn.UsnError, ValueError)
print("The program ran to its end.")
