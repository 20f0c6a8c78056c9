import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from tests.formats.recording import says
from tests.formats.robots import ACTIONS, EPISODES, JOINTS, STATES
from usn.cli import main
from usn.demonstrations import import_demonstrations, read_demonstrations, write_demonstrations
from usn.errors import UsnError
from usn.repair.trusted_rows import locate_trusted, read_trusted

ARRAYS = {"obs": STATES, "actions": ACTIONS, "episode": EPISODES}


def table(**more):
    columns = {f"obs_{at}": column for at, column in enumerate(STATES.T)}
    columns |= {f"action_{name}": own for name, own in zip(JOINTS, ACTIONS.T, strict=True)}
    return pd.DataFrame(columns).assign(episode=EPISODES, **more)


def read(source, **options):
    return import_demonstrations(source, **options).demonstrations


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.csv", lambda rows, path: rows.to_csv(path, sep=";", decimal=",")),
        ("a.xlsx", lambda rows, path: rows.to_excel(path)),
        ("a.parquet", lambda rows, path: rows.to_parquet(path)),
        ("a.jsonl", lambda rows, path: rows.to_json(path, orient="records", lines=True)),
    ],
)
def test_a_table_of_channels_has_its_names_clock_and_rate(tmp_path, name, save):
    save(table(time_ms=np.arange(15) * 50, fps=20), tmp_path / name)
    found = read(tmp_path / name)
    assert found.actions.tolist() == ACTIONS.tolist()
    assert found.observations.tolist() == STATES.tolist()
    assert (found.label_names, found.fps) == (("action_elbow", "action_wrist"), 20)
    assert found.timestamps == pytest.approx(np.arange(15) / 20)


@pytest.mark.parametrize(
    "clock",
    [
        {"timestamp": pd.date_range("2026-03-01", periods=15, freq="250ms")},
        {"timestamp": 1.8e12 + np.arange(15) * 250},
        {"t": np.arange(15) / 4},
    ],
    ids=["dates", "milliseconds since 1970", "steps"],
)
def test_a_clock_is_read_in_seconds_and_is_no_observation(clock):
    found = read(table(task_index=0, **clock), mapping={"observation": "*"})
    assert np.diff(found.timestamps) == pytest.approx(0.25)
    assert found.observations.shape == (15, 3)


def test_a_clock_with_a_hole_is_left_out_with_a_note():
    imported = import_demonstrations(table(timestamp=[*range(14), None]))
    assert imported.demonstrations.timestamps is None
    assert says(imported, "Read no timestamps: 'timestamp' at row 14 is not a time")


def test_step_numbers_are_no_clock_unless_mapped():
    assert read(table(step=np.arange(15))).timestamps is None
    assert read(table(tick=np.arange(15)), mapping={"timestamp": "tick"}).timestamps[-1] == 14
    with pytest.raises(UsnError, match="'tick' at row 0 is not a time"):
        read(table(tick=np.nan), mapping={"timestamp": "tick"})


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_actions_keep_their_type_through_a_demonstration_file(tmp_path, kind):
    actions = ACTIONS.astype(kind) / 3
    found = read(ARRAYS | {"actions": actions, "action_names": np.array(JOINTS), "fps": 30})
    write_demonstrations(found, tmp_path / "a.parquet")
    write_demonstrations(found, tmp_path / "b.parquet")
    both = read([tmp_path / "a.parquet", tmp_path / "b.parquet"])
    assert both.actions.dtype == kind and both.actions[15:].tolist() == actions.tolist()
    assert (both.label_names, both.fps) == (tuple(JOINTS), 30)
    assert read(tmp_path / "a.parquet", action_names=["x", "y"]).label_names == ("x", "y")
    with pytest.raises(UsnError, match="its actions are continuous"):
        read(tmp_path / "a.parquet", actions="discrete")


def test_episodes_may_be_records_or_an_axis():
    states, actions = STATES.reshape(3, 5, 3), ACTIONS.reshape(3, 5, 2)
    records = [
        {"obs": s.tolist(), "acts": a.tolist()} for s, a in zip(states, actions, strict=True)
    ]
    for source in (records, {"obs": states, "actions": actions}):
        found = read(source)
        assert (found.n_episodes, found.actions.tolist()) == (3, ACTIONS.tolist())


def test_an_environment_gives_the_box_and_actions_outside_it_are_kept():
    torques = np.arange(15) % 4 - 1
    imported = import_demonstrations(ARRAYS | {"actions": torques * 2}, env_id="Pendulum-v1")
    assert imported.demonstrations.actions[:4].tolist() == [[-2], [0], [2], [4]]
    assert says(imported, "Kept 3 actions outside Box(-2.0, 2.0")
    with pytest.raises(UsnError, match=r"2 values in a row, but the actions have 1 channel"):
        read(ARRAYS, env_id="Pendulum-v1")
    with pytest.raises(UsnError, match="--actions is discrete, but"):
        read(ARRAYS, env_id="Pendulum-v1", actions="discrete")


def test_a_stray_fraction_among_labels_is_an_error_and_a_sparse_channel_is_not():
    labels = np.arange(1000) % 4.0
    labels[[70, 300]] = 1.5
    with pytest.raises(UsnError, match=r"row 70 is 1\.5\. All except 2 rows.*--actions continuous"):
        read({"obs": labels, "actions": labels})
    sparse = np.where(np.arange(1000) % 30, 0, np.linspace(0.1, 0.9, 1000))
    assert read({"obs": labels, "actions": sparse}).is_continuous


def test_whole_numbers_are_labels_unless_they_are_plainly_positions():
    pixels = np.arange(200).reshape(100, 2)
    assert read({"obs": pixels, "actions": pixels}).is_continuous
    assert read({"obs": pixels, "actions": pixels + (pixels == 7) / 2}).is_continuous
    assert read({"obs": pixels, "actions": pixels[:, 0] * 1.0}).n_actions == 199


@pytest.mark.parametrize("flag", ["--actions", "--action-type"])
def test_a_flag_makes_whole_numbers_amounts(tmp_path, flag):
    np.savez(tmp_path / "a.npz", **ARRAYS | {"actions": EPISODES})
    line = ["import", str(tmp_path / "a.npz"), str(tmp_path / "a.parquet"), flag, "continuous"]
    assert json.loads(CliRunner().invoke(main, [*line, "--json"]).stdout)["continuous"]
    assert read_demonstrations(tmp_path / "a.parquet").actions[-1].tolist() == [2.0]


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_blank_channel_is_mentioned_an_infinite_one_refused_and_either_may_split_its_episode(
    value,
):
    rows = table()
    rows.loc[2, "action_wrist"] = value
    if np.isnan(value):
        assert np.flatnonzero(~read(rows).is_labelled).tolist() == [2]
        assert "have no label; the first is row 2" in " ".join(read(rows).provenance["notes"])
    else:
        with pytest.raises(UsnError, match="row 2 is infinite"):
            read(rows)
    assert np.bincount(read(rows, split_at_missing=True).episodes).tolist() == [2, 3, 4, 5]


def test_trusted_actions_are_lists_or_their_text(tmp_path):
    rows = pd.DataFrame({"episode": [1, 0, 0], "step": [1, 2, 3]})
    rows["action"] = [[0.5, -1.0], np.array([1e-3, 2]), None]
    rows.to_csv(tmp_path / "a.csv")
    rows.to_parquet(tmp_path / "a.parquet")
    for given in (rows, read_trusted(tmp_path / "a.csv"), read_trusted(tmp_path / "a.parquet")):
        places, actions, _ = locate_trusted(given, read(ARRAYS))
        assert places.tolist() == [2, 7]
        assert actions.tolist() == np.float32([[1e-3, 2], [0.5, -1]]).tolist()


@pytest.mark.parametrize("cell", ["0.5", "[1, 2, 3]", "[1, left]", "[1, nan]", "[1, 1e99]"])
def test_a_trusted_action_needs_a_number_for_each_channel(cell):
    rows = pd.DataFrame({"episode": 0, "step": [0, 1], "action": ["[0.1, 0.2]", cell]})
    with pytest.raises(UsnError, match=r"trusted row 1 is .* not a list of 2 numbers"):
        locate_trusted(rows, read(ARRAYS))
