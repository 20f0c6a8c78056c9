"""States, conventions, duplicates and missing numbers in a repaired copy."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.apply.audits import run
from tests.audit.arm import record
from tests.formats.robots import joined, save_lerobot, save_zarr
from usn import UsnError, apply_audit
from usn.audit import Audit, audit_labels
from usn.demonstrations import import_demonstrations, read_demonstrations, write_demonstrations
from usn.demonstrations.importing import as_demonstrations
from usn.noise import add_fault

ARM = record(15, 80, task=60)
BATCH = {"rate": 1 / 3, "consecutive": True}
DEGREES = add_fault(ARM, "convention", **BATCH).demonstrations


def episodes(recorded, states=None, actions=None):
    states = recorded.observations if states is None else states
    actions = recorded.actions if actions is None else actions
    return [
        {"state": states[rows], "action": actions[rows], "shade": np.zeros(rows.sum(), int)}
        for rows in (recorded.episodes == np.arange(recorded.n_episodes)[:, None])
    ]


def save_table(episodes, path):
    tables = [
        pd.DataFrame(np.hstack([own["state"], own["action"]])).assign(episode=number)
        for number, own in enumerate(episodes)
    ]
    titles = [f"{role}_{n}" for role in ("obs", "action") for n in range(3)]
    pd.concat(tables).set_axis([*titles, "episode"], axis=1).to_csv(path, index=False)
    return Path(path)


def save_own(episodes, path):
    write_demonstrations(import_demonstrations(save_table(episodes, "t.csv")).demonstrations, path)
    return Path(path)


def save_transitions(episodes, path):
    """Each row has the next state too, and an episode's last has its own."""
    np.savez(
        path,
        observations=joined(episodes, "state"),
        actions=joined(episodes, "action"),
        next_observations=np.vstack([own["state"][[*range(1, 80), 79]] for own in episodes]),
        terminals=np.arange(80 * len(episodes)) % 80 == 79,
    )
    return Path(path)


def save_records(episodes, path):
    """A vector that lacks every number is null, as is a number that is lacking."""

    def cell(vector):
        numbers = [own if np.isfinite(own) else None for own in vector.tolist()]
        return numbers if any(own is not None for own in numbers) else None

    records = [
        {"episode": number, "observation": cell(state), "action": cell(action)}
        for number, own in enumerate(episodes)
        for state, action in zip(own["state"], own["action"], strict=True)
    ]
    if path.endswith(".parquet"):
        pq.write_table(pa.Table.from_pylist(records), path)
    else:
        Path(path).write_text("\n".join(map(json.dumps, records)))
    return Path(path)


LAYOUTS = {
    "log.jsonl": save_records,
    "log.parquet": save_records,
    "log.csv": save_table,
    "own.parquet": save_own,
    "v2": save_lerobot,
    "v3": lambda own, folder: save_lerobot(own, folder, "v3.0"),
    "replay.zarr": save_zarr,
    "steps.npz": save_transitions,
}


def repaired(source, accepted=()):
    (audit := audit_labels(source, cameras=False)).save("audit", force=True)
    chosen = audit.faults.loc[audit.faults["kind"].isin(accepted), ["id"]]
    assert len(chosen) or not accepted
    chosen.assign(decision="accept").to_csv("mine.csv", index=False)
    return apply_audit("audit", f"fixed{Path(source).suffix}", decisions="mine.csv")


def read(applied):
    return import_demonstrations(applied.output).demonstrations


@pytest.mark.parametrize("name", LAYOUTS)
def test_an_accepted_convention_converts_states_and_actions_together(name):
    applied = repaired(LAYOUTS[name](episodes(DEGREES), name), ["convention"])
    np.testing.assert_allclose(read(applied).actions, ARM.actions, atol=1e-3)
    np.testing.assert_allclose(read(applied).observations, ARM.observations, atol=1e-3)
    summary = applied.summary()
    assert summary["changed"] == summary["changed_states"] == 5 * 80
    assert set(applied.changes["kind"]) == {"convention"}
    assert not read(applied).contradictions and read(applied).n_episodes == 15
    for episode, final in read(applied).final_observations.items():
        assert final == pytest.approx(ARM.observations[ARM.last_rows[episode]], abs=1e-3)


def test_nothing_is_converted_unasked():
    source = save_table(episodes(DEGREES), "log.csv")
    assert repaired(source).output.read_bytes() == source.read_bytes()


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("convention", {"how": "deltas"}),
        ("swapped", {"stream": "state", "shared": True}),
        ("offset", {"stream": "state", "shared": True, "size": 1.5}),
    ],
)
def test_an_accepted_mapping_gives_back_the_clean_recording(kind, settings):
    faulty = add_fault(ARM, kind, **BATCH, **settings).demonstrations
    fixed = read(repaired(save_table(episodes(faulty), "log.csv"), [kind]))
    np.testing.assert_allclose(fixed.actions, ARM.actions, atol=1e-3)
    np.testing.assert_allclose(fixed.observations, ARM.observations, atol=1)


def test_an_accepted_wrap_changes_numbers_by_whole_turns_and_leaves_no_leap():
    faulty = add_fault(ARM, "wrap", 0.3, channel=0).demonstrations
    fixed = read(repaired(save_table(episodes(faulty), "log.csv"), ["wrap"]))
    turns = (fixed.actions - faulty.actions) / 4096
    np.testing.assert_allclose(turns, turns.round(), atol=1e-5)
    assert np.ptp(fixed.actions) < 2048 + 4096 and np.ptp(fixed.observations[:, 0]) < 2048


def test_an_accepted_duplicate_is_dropped():
    faulty = add_fault(ARM, "duplicate", 0.2).demonstrations
    fixed = read(repaired(save_lerobot(episodes(faulty), "arm"), ["duplicate"]))
    assert np.array_equal(fixed.actions, ARM.actions)


def with_gaps(rows):
    states, actions = ARM.observations.copy(), ARM.actions.copy()
    actions[80], states[239, 1], states[350 : 350 + rows] = np.nan, np.inf, np.nan
    return episodes(ARM, states, actions)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("name", [name for name in LAYOUTS if name != "own.parquet"])
def test_a_few_missing_rows_are_filled_in(name):
    source = LAYOUTS[name](with_gaps(2), name)
    with pytest.raises(UsnError, match="split-at-missing"):
        import_demonstrations(source)
    fixed = read(applied := repaired(source))
    np.testing.assert_allclose(fixed.actions[80], ARM.actions[80], atol=1)
    assert np.array_equal(fixed.observations[351], ARM.observations[349])
    assert (applied.summary()["changed"], applied.summary()["changed_states"]) == (1, 3)


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_long_gap_stays_and_reaches_no_statistic():
    save_lerobot(with_gaps(20), "arm", "v3.0")
    assert run("audit arm --out audit --no-cameras").exit_code == 0
    assert "still lacks values in 20 rows" in " ".join(
        run("apply audit --out fixed").output.split()
    )
    statistics = json.loads(Path("fixed/meta/stats.json").read_text())
    assert all(np.isfinite(own).all() for key in statistics.values() for own in key.values())
    mean = np.delete(ARM.observations, range(350, 370), axis=0).mean(axis=0)
    assert statistics["observation.state"]["mean"] == pytest.approx(mean, abs=1e-3)


def test_a_nan_in_another_feature_reaches_no_statistic():
    def keys(own):
        force = np.where(np.arange(80) == 5, np.nan, 2).astype(np.float32)
        return {"observation.state": own["state"], "action": own["action"], "force": force}

    fixed = repaired(save_lerobot(episodes(ARM), "arm", keys=keys)).output
    assert "NaN" not in (fixed / "meta/episodes_stats.jsonl").read_text()


def test_no_learner_gets_the_stand_ins_of_a_long_gap():
    audit_labels(save_table(with_gaps(20), "log.csv")).save("audit")
    Audit.load("audit").save("again")
    for folder in ("audit", "again"):
        relabelled = read_demonstrations(f"{folder}/relabelled.parquet")
        assert (len(relabelled), relabelled.n_episodes) == (len(ARM) - 20, 16)
        np.testing.assert_allclose(relabelled.actions[350:], ARM.actions[370:], atol=1e-4)
    assert len(as_demonstrations(Audit.load("audit").relabelled)) == len(ARM) - 20
    audit_labels(save_table(with_gaps(1), "log.csv")).save("audit")
    assert (
        Audit.load("audit").relabelled.observations[351].tolist() == ARM.observations[351].tolist()
    )


def test_a_workbooks_blank_cell_is_filled():
    table, book = pd.read_csv(save_table(with_gaps(2), "log.csv")), openpyxl.Workbook()
    book.active.append(list(table))
    for row in table.to_numpy().tolist():
        book.active.append([own if np.isfinite(own) else None for own in row])
    book.save("log.xlsx")
    assert np.array_equal(read(repaired("log.xlsx")).observations[351], ARM.observations[349])


def test_an_angle_is_unwrapped_after_its_lag_is_undone():
    late = add_fault(ARM, "lag", 0.2, rows=4).demonstrations
    states, actions = (
        (own + [155, 0, 0] + 180) % 360 - 180 for own in (late.observations, late.actions)
    )
    applied = repaired(save_table(episodes(ARM, states, actions), "log.csv"), ["wrap"])
    assert {"lag", "wrap"} == set(applied.changes["kind"])
    np.testing.assert_allclose(read(applied).actions, np.add(ARM.actions, [155, 0, 0]), atol=3)


def test_a_conversion_is_refused_where_it_would_be_wrong():
    first = np.flatnonzero((DEGREES.actions != ARM.actions).any(axis=1))[0]
    states = DEGREES.observations.copy()
    states[first : first + 160, 1] += np.degrees(25)
    with pytest.raises(UsnError, match="Accept both or neither"):
        repaired(save_table(episodes(DEGREES, states), "log.csv"), ["offset"])
    states[first + 200 : first + 220, 1] = np.nan
    with pytest.raises(UsnError, match="while its episode lacks values"):
        repaired(save_table(episodes(DEGREES, states), "log.csv"), ["convention"])
    with pytest.raises(UsnError, match="int32, which cannot hold the new states"):
        whole = DEGREES.observations.round().astype(np.int32)
        repaired(save_lerobot(episodes(DEGREES, whole), "arm"), ["convention"])
