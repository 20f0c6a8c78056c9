import json

import numpy as np
import pandas as pd
import pytest

from tests.formats.recording import (
    ACTIONS,
    BY_EPISODE,
    ENDS,
    EPISODES,
    OBSERVATIONS,
    STEPS,
    assert_is_the_recording,
    says,
)
from usn.demonstrations import import_demonstrations, write_demonstrations
from usn.errors import UsnError

TABLE = pd.DataFrame(OBSERVATIONS).add_prefix("obs_").assign(action=ACTIONS)


def save(table, path):
    path.parent.mkdir(exist_ok=True)
    match path.suffix:
        case ".parquet":
            table.to_parquet(path)
        case ".jsonl":
            table.to_json(path, orient="records", lines=True)
        case ".xlsx":
            table.to_excel(path)
        case ".npz":
            np.savez(path, **table)
        case ".npy":
            np.save(path, table.to_records(index=False))
        case _:
            table.to_csv(path)
    return path


def save_halves(folder, table=TABLE, suffix=".parquet", cut=3, stem="run_"):
    halves = {9: table[:cut], 10: table[cut:]}
    return [save(half, folder / f"{stem}{number}{suffix}") for number, half in halves.items()]


@pytest.mark.parametrize(
    "suffix", [".csv", ".csv.gz", ".parquet", ".jsonl", ".xlsx", ".npz", ".npy"]
)
def test_a_file_per_episode_is_read_in_counting_order(tmp_path, suffix):
    files = save_halves(tmp_path, suffix=suffix)
    for source in (tmp_path, sorted(files)):
        imported = import_demonstrations(source)
        assert_is_the_recording(imported)
        assert imported.demonstrations.source_episodes.tolist() == [file.name for file in files]
        assert imported.demonstrations.source_rows.tolist() == [0, 1, 2, 3, 4]


def test_a_folder_per_episode_may_hold_final_observations(tmp_path):
    for number, (rows, states) in enumerate(BY_EPISODE):
        (folder := tmp_path / f"demo{number}").mkdir()
        np.save(folder / "obs.npy", states)
        np.save(folder / "actions.npy", ACTIONS[rows])
    assert_is_the_recording(import_demonstrations(tmp_path), has_finals=True)


@pytest.mark.parametrize("name", ["{}_{}.npy", "ep{1}_{0}.npy", "ep{1}_{0}.csv", "{}{}.json"])
def test_each_episode_may_have_a_file_for_each_field(tmp_path, name):
    write = {
        ".npy": np.save,
        ".csv": np.savetxt,
        ".json": lambda path, values: path.write_text(json.dumps(values.tolist())),
    }
    for number, (rows, states) in enumerate(BY_EPISODE, start=9):
        for role, values in [("obs", states), ("actions", ACTIONS[rows])]:
            path = tmp_path / name.format(role, number)
            write[path.suffix](path, values)
    assert_is_the_recording(import_demonstrations(tmp_path), has_finals=True)


def test_two_files_with_their_own_titles_are_mapped_as_one(tmp_path):
    save(pd.DataFrame(OBSERVATIONS, columns=["x", "y"]).assign(run=EPISODES), tmp_path / "a.csv")
    save(pd.DataFrame({"key": ACTIONS}), tmp_path / "b.csv")
    mapping = {"observation": "*", "action": "key", "episode": "run"}
    assert_is_the_recording(import_demonstrations(tmp_path, mapping=mapping))


def test_columns_are_matched_by_name_from_file_to_file(tmp_path):
    table = TABLE.set_axis(["obs_x", "obs_y", "action"], axis=1)
    save(table[:3], tmp_path / "a.csv")
    save(table[3:].iloc[:, ::-1].rename(columns=str.title), tmp_path / "b.parquet")
    assert_is_the_recording(import_demonstrations(list(tmp_path.iterdir())))


@pytest.mark.parametrize("order", [{}, {"step": STEPS}, {"t": STEPS / 10 + EPISODES / 100}])
def test_files_that_each_say_episode_zero_do_not_merge(tmp_path, order):
    save_halves(tmp_path, TABLE.assign(episode=0, **order))
    imported = import_demonstrations(tmp_path)
    assert_is_the_recording(imported)
    assert says(imported, "kept their episodes apart")


@pytest.mark.parametrize(
    ("marks", "cut"),
    [
        ({"episode": EPISODES}, 4),
        ({"episode": EPISODES, "t": STEPS}, 2),
        ({"eps_id": np.array(["9f31c2", "07be44"])[EPISODES]}, 2),
        ({"step": STEPS}, 2),
        ({"done": ENDS}, 2),
    ],
)
def test_an_episode_that_spans_two_files_stays_whole(tmp_path, marks, cut):
    save_halves(tmp_path, TABLE.assign(**marks), cut=cut, stem="part-")
    assert_is_the_recording(import_demonstrations(tmp_path))


def test_each_file_counts_its_cut_points_from_its_own_start(tmp_path):
    for name in "ab":
        np.savez(tmp_path / name, obs=OBSERVATIONS, actions=ACTIONS, episode_ends=[3, 5])
    found = import_demonstrations(tmp_path).demonstrations
    assert np.bincount(found.episodes).tolist() == [3, 2, 3, 2]


def test_a_folders_other_files_are_named(tmp_path):
    save_halves(tmp_path)
    save(TABLE, tmp_path / "late.csv")
    save(TABLE[:0], tmp_path / "run_11.parquet")
    imported = import_demonstrations(tmp_path)
    assert_is_the_recording(imported)
    assert says(imported, "'late.csv'")
    assert says(imported, "no rows: 'run_11.parquet'")


def test_metadata_beside_the_tables_is_not_taken_for_them(tmp_path):
    save_halves(tmp_path, suffix=".csv")
    (tmp_path / "info.json").write_text(json.dumps({"operator": "A"}))
    assert_is_the_recording(import_demonstrations(tmp_path))


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (TABLE.assign(obs_1=[1, "x", 2, 3, 4]), "'obs_1' at line 3 of b.csv is 'x'"),
        (TABLE.assign(obs_2=0), "'obs_1' in a.csv and .* 'obs_2' in b.csv"),
        (TABLE.drop(columns="action"), "b.csv lacks"),
    ],
)
def test_a_file_that_does_not_fit_the_others_is_named(tmp_path, second, message):
    with pytest.raises(UsnError, match=message):
        import_demonstrations([save(TABLE, tmp_path / "a.csv"), save(second, tmp_path / "b.csv")])


def test_observations_and_actions_may_be_in_two_files(tmp_path):
    keyed = TABLE.assign(episode=EPISODES)
    save(keyed.drop(columns="action"), tmp_path / "usual" / "sensors.csv")
    save(keyed[["episode", "action"]], tmp_path / "usual" / "keys.parquet")
    save(pd.DataFrame(OBSERVATIONS, columns=["x", "y"]), tmp_path / "own" / "states.csv")
    save(pd.DataFrame({"episode": EPISODES, "key": ACTIONS}), tmp_path / "own" / "actions.csv")
    for folder in ("usual", "own"):
        assert_is_the_recording(import_demonstrations(tmp_path / folder))

    np.savetxt(tmp_path / "obs.csv", OBSERVATIONS, delimiter=",")
    np.savetxt(tmp_path / "actions.csv", ACTIONS)
    np.save(tmp_path / "obs.npy", OBSERVATIONS)
    np.save(tmp_path / "actions.npy", ACTIONS)
    for observations in tmp_path.glob("obs.*"):
        for actions in tmp_path.glob("actions.*"):
            found = import_demonstrations([observations, actions]).demonstrations
            assert found.observations.tolist() == OBSERVATIONS.tolist()
            assert found.actions.tolist() == ACTIONS.tolist()


def test_two_files_whose_rows_do_not_line_up_are_refused(tmp_path):
    keyed = TABLE.assign(step=STEPS)
    save(keyed.drop(columns="action"), tmp_path / "sensors.csv")
    save(keyed[["step", "action"]][::-1], tmp_path / "keys.csv")
    with pytest.raises(UsnError, match=r"'step' at line 2 of keys\.csv is 1, and in sensors"):
        import_demonstrations(tmp_path)


def test_demonstration_files_are_joined_with_their_spaces(tmp_path):
    for number, (rows, states) in enumerate(BY_EPISODE):
        arrays = {"obs": states, "actions": ACTIONS[rows]}
        part = import_demonstrations(arrays, action_names=list("abc")).demonstrations
        write_demonstrations(part, tmp_path / f"{number}.parquet")
    imported = import_demonstrations(tmp_path)
    assert_is_the_recording(imported, has_finals=True)
    assert imported.demonstrations.action_names == ("a", "b", "c")

    other = import_demonstrations(arrays, action_names=list("cba")).demonstrations
    write_demonstrations(other, tmp_path / "2.parquet")
    with pytest.raises(UsnError, match="different actions"):
        import_demonstrations(tmp_path)
