from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.audit import arm
from tests.audit.walker import walk, with_noise
from usn import UsnError, apply_audit
from usn.audit import Audit, audit_labels
from usn.demonstrations import import_demonstrations, read_demonstrations
from usn.noise import add_fault

ROBOT = add_fault(arm.record(12, 60), "offset", 0.2).demonstrations
MAPPING = {"observation": "x*", "action": "u*", "episode": "take"}


@pytest.mark.parametrize("recorded", [ROBOT, with_noise(walk(8), "symmetric", 0.1), walk(1, 5)])
def test_a_saved_audit_loads_as_it_was(recorded):
    ids = np.array([f"=run {n}" for n in range(recorded.n_episodes)], object)
    (saved := audit_labels(replace(recorded, source_episodes=ids))).save("audit")
    loaded = Audit.load("audit")
    assert loaded.summary() == saved.summary()
    for name in (field.name for field in fields(Audit)):
        if isinstance(table := getattr(saved, name), pd.DataFrame) and name != "channels":
            pd.testing.assert_frame_equal(getattr(loaded, name), table)
    np.testing.assert_array_equal(loaded.proposed_rows, saved.proposed_rows)
    assert loaded.save("audit") == []


@pytest.fixture
def frame():
    states, actions = pd.DataFrame(ROBOT.observations), pd.DataFrame(ROBOT.actions)
    return (
        states.add_prefix("x").join(actions.add_prefix("u")).assign(take=ROBOT.episodes, by="Kim")
    )


def audit_of(source):
    (found := audit_labels(import_demonstrations(source, mapping=MAPPING).demonstrations)).save(
        "audit"
    )
    assert found.table["flagged"].any()
    return found.relabelled.actions


def test_an_audit_of_a_file_remembers_it_and_how_it_was_read(frame):
    frame.to_csv("log.csv", index=False)
    repaired = audit_of("log.csv")
    Audit.load("audit").save("elsewhere/audit")
    fixed = pd.read_csv(apply_audit("elsewhere/audit", "fixed.csv").output)
    np.testing.assert_allclose(fixed.filter(like="u"), repaired)


@pytest.mark.parametrize(("out", "read"), [("a.csv", pd.read_csv), ("a.parquet", pd.read_parquet)])
def test_a_data_frame_comes_back_as_a_table_of_its_own_columns(frame, out, read):
    repaired = audit_of(frame)
    fixed = read(apply_audit("audit", out, source=frame).output)
    assert list(fixed) == list(frame)
    np.testing.assert_allclose(fixed.filter(like="u"), repaired, rtol=1e-6)
    with pytest.raises(UsnError, match="observations that were audited"):
        apply_audit("audit", out, source=frame.assign(x0=0.5))
    demonstrations = read_demonstrations(apply_audit("audit", "b.parquet").output)
    np.testing.assert_array_equal(demonstrations.actions, repaired)


def test_steps_that_were_changed_after_the_import_no_longer_lead_to_its_file(frame):
    frame.to_csv("log.csv", index=False)
    imported = import_demonstrations("log.csv", mapping=MAPPING).demonstrations
    audit_labels(imported).save("audit")
    audit_labels(replace(imported, actions=imported.actions + 1)).save("audit")
    assert not Path("audit/source.json").exists()
