import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.formats.recording import (
    ACTIONS,
    BY_EPISODE,
    ENDS,
    EPISODES,
    NEXT_OBSERVATIONS,
    OBSERVATIONS,
    REWARDS,
    STATES,
    STEPS,
    assert_is_the_recording,
    says,
    write_hdf5,
)
from usn.demonstrations import import_demonstrations, write_demonstrations
from usn.errors import UsnError

COLUMNS = {"obs": OBSERVATIONS.tolist(), "action": ACTIONS, "episode": EPISODES}


def write_minari_metadata(folder, **changes):
    folder.mkdir(parents=True)
    spaces = {
        "action_space": {"type": "Discrete", "start": 0, "n": 4},
        "observation_space": {"type": "Box", "dtype": "float32", "shape": [2]},
    } | changes
    (folder / "metadata.json").write_text(json.dumps({k: json.dumps(v) for k, v in spaces.items()}))


def rllib_batch(rows):
    columns = {
        "eps_id": np.array([241561760, 1238833])[EPISODES],
        "t": STEPS,
        "obs": OBSERVATIONS,
        "new_obs": NEXT_OBSERVATIONS,
        "actions": ACTIONS,
        "action_prob": REWARDS,
        "dones": ENDS,
    }
    return {"type": "SampleBatch"} | {name: v[rows].tolist() for name, v in columns.items()}


def test_parquet_with_lists_imports(tmp_path):
    pd.DataFrame(COLUMNS).to_parquet(tmp_path / "demos.parquet")
    assert_is_the_recording(import_demonstrations(tmp_path / "demos.parquet"))


def test_parquet_with_a_record_per_observation_imports(tmp_path):
    records = [{"x": x, "y": y} for x, y in OBSERVATIONS.tolist()]
    pq.write_table(pa.table(COLUMNS | {"obs": records}), tmp_path / "demos.parquet")
    assert_is_the_recording(import_demonstrations(tmp_path / "demos.parquet"))


@pytest.mark.parametrize("layout", [{"lines": True}, {"indent": 2}, {"orient": "columns"}])
def test_json_with_a_record_per_step_imports(import_text, layout):
    text = pd.DataFrame(COLUMNS).to_json(**{"orient": "records"} | layout)
    assert_is_the_recording(import_text(text, "demos.json"))


def test_one_hot_actions_in_json_are_not_mistaken_for_episodes(import_text):
    text = '{"obs": [1, 2], "action": [0, 1]}\n{"obs": [3, 4], "action": [1, 0]}'
    assert import_text(text, "demos.jsonl").demonstrations.actions.tolist() == [1, 0]


def test_rllib_batches_may_cut_across_episodes(import_text):
    text = "\n".join(json.dumps(rllib_batch(rows)) for rows in ([0, 1, 3], [2, 4]))
    assert_is_the_recording(import_text(text, "output.json"), has_finals=True)


def test_a_folder_of_rllib_files_is_read_in_counting_order(tmp_path):
    for name, rows in [("output_9.json", [0, 1, 2]), ("output_10.json", [3, 4])]:
        (tmp_path / name).write_text(json.dumps(rllib_batch(rows)))
    assert_is_the_recording(import_demonstrations(tmp_path), has_finals=True)


@pytest.mark.parametrize(
    ("last_line", "message"),
    [
        ('{"obs": [1, 2], "action"', "line 3 is not valid JSON"),
        ('{"action": 1}', "'obs' at line 3 is missing"),
        ('{"obs": [1], "action": 1}', "'obs' at line 3 has length 1"),
        ('{"obs": [1, "x"], "action": 1}', "'obs' at line 3 is 'x'"),
    ],
)
def test_a_bad_json_line_is_named(import_text, last_line, message):
    with pytest.raises(UsnError, match=message):
        import_text('{"obs": [1, 2], "action": 0}\n' * 2 + last_line, "demos.jsonl")


def test_a_matrix_is_a_table_without_a_header(tmp_path):
    np.save(tmp_path / "demos.npy", np.column_stack([OBSERVATIONS, ACTIONS, EPISODES]))
    mapping = {"observation": ["0", "1"], "action": ["2"], "episode": ["3"]}
    assert_is_the_recording(import_demonstrations(tmp_path / "demos.npy", mapping=mapping))


def test_a_record_array_has_named_fields(tmp_path):
    fields = [("obs", "f8", 2), ("action", "i4"), ("episode", "i4")]
    np.save(tmp_path / "demos.npy", np.array([*zip(*COLUMNS.values(), strict=True)], fields))
    assert_is_the_recording(import_demonstrations(tmp_path / "demos.npy"))


def test_a_folder_of_arrays_is_named_by_its_files(tmp_path):
    for name, values in COLUMNS.items():
        np.save(tmp_path / f"{name}.npy", values)
    assert_is_the_recording(import_demonstrations(tmp_path))


def test_images_stay_bytes(import_arrays):
    frames = np.arange(60, dtype=np.uint8).reshape(5, 3, 4)
    found = import_arrays(obs=frames).demonstrations
    assert found.observations.dtype == np.uint8
    assert found.observations.tolist() == frames.tolist()


def test_stable_baselines_marks_starts_and_has_an_array_per_episode(import_arrays):
    imported = import_arrays(
        actions=ACTIONS[:, None], episode=None, episode_starts=STEPS == 0, episode_returns=[3, 2]
    )
    assert_is_the_recording(imported)
    assert says(imported, "Did not use 'episode_returns'")


def test_imitations_archive_imports_despite_its_pickled_infos(import_arrays):
    imported = import_arrays(
        obs=STATES,
        actions=None,
        episode=None,
        acts=ACTIONS,
        rews=REWARDS,
        infos=np.array([{}] * 5),
        terminal=[True, False],
        indices=[3],
    )
    assert_is_the_recording(imported, has_finals=True)
    assert not imported.demonstrations.terminated.any()
    assert says(imported, "--map terminated=terminal")
    assert imported.demonstrations.rewards.tolist() == REWARDS.tolist()


@pytest.mark.parametrize("has_infos", [False, True])
def test_imitations_terminal_is_stored_only_where_it_is_known_to_be_one(tmp_path, has_infos):
    infos = [json.dumps({"TimeLimit.truncated": row == 4} if has_infos else {}) for row in range(5)]
    table = pa.Table.from_pylist(
        [
            {"obs": states.tolist(), "acts": ACTIONS[rows], "infos": infos[rows], "terminal": True}
            for rows, states in BY_EPISODE
        ]
    )
    with pa.ipc.new_stream(tmp_path / "data-00000-of-00001.arrow", table.schema) as writer:
        writer.write_table(table)
    (tmp_path / "state.json").write_text("{}")
    imported = import_demonstrations(tmp_path)
    assert_is_the_recording(imported, has_finals=True)
    assert np.flatnonzero(imported.demonstrations.terminated).tolist() == [2] * has_infos
    assert np.flatnonzero(imported.demonstrations.truncated).tolist() == [4] * has_infos
    told = import_demonstrations(tmp_path, mapping={"terminated": "terminal"})
    assert told.demonstrations.terminated.tolist() == ENDS.tolist()


def test_d3rlpys_first_layout_keeps_every_row_and_one_end_flag(tmp_path):
    arrays = {
        "observations": OBSERVATIONS,
        "actions": ACTIONS,
        "terminals": [0.0, 1, 1, 0, 0],
        "episode_terminals": ENDS * 1.0,
        "version": "1.0",
    }
    imported = import_demonstrations(write_hdf5(tmp_path / "demos.h5", arrays))
    assert_is_the_recording(imported)
    assert np.flatnonzero(imported.demonstrations.terminated).tolist() == [2]
    assert np.flatnonzero(imported.demonstrations.truncated).tolist() == [4]
    assert says(imported, "more than the last row")


def test_d3rlpys_second_layout_imports(tmp_path):
    arrays = {"columns": ["observations", "actions", "terminated"], "num_episodes": 2}
    for episode, (rows, _) in enumerate(BY_EPISODE):
        arrays[f"observations_{episode}"] = OBSERVATIONS[rows]
        arrays[f"actions_{episode}"] = ACTIONS[rows, None]
        arrays[f"terminated_{episode}"] = episode == 0
    imported = import_demonstrations(write_hdf5(tmp_path / "demos.h5", arrays))
    assert_is_the_recording(imported)
    assert np.flatnonzero(imported.demonstrations.terminated).tolist() == [2]
    assert np.flatnonzero(imported.demonstrations.truncated).tolist() == [4]


@pytest.mark.parametrize("named", ["", "data", "data/main_data.hdf5"])
def test_minaris_hdf5_storage_imports_with_its_action_count(tmp_path, named):
    write_minari_metadata(tmp_path / "data")
    arrays = {}
    for episode, (rows, states) in enumerate(BY_EPISODE, start=9):
        arrays[f"episode_{episode}/observations"] = states
        arrays[f"episode_{episode}/actions"] = ACTIONS[rows]
        arrays[f"episode_{episode}/terminations"] = ENDS[rows]
    write_hdf5(tmp_path / "data" / "main_data.hdf5", arrays)
    imported = import_demonstrations(tmp_path / named)
    assert_is_the_recording(imported, has_finals=True)
    assert imported.demonstrations.n_actions == 4


def test_minaris_arrow_storage_loses_its_padding(tmp_path):
    write_minari_metadata(tmp_path / "data")
    for episode, (rows, states) in enumerate(BY_EPISODE):
        folder = tmp_path / "data" / str(episode)
        folder.mkdir()
        (folder / "metadata.json").write_text(json.dumps({"total_steps": len(states) - 1}))
        table = pa.table(
            {
                "observations": pa.FixedSizeListArray.from_arrays(states.ravel(), 2),
                "actions": np.append(ACTIONS[rows], 0),
                "terminations": np.append(ENDS[rows], False),
            }
        )
        with pa.ipc.new_file(folder / "part-0.arrow", table.schema) as writer:
            writer.write_table(table)
    assert_is_the_recording(import_demonstrations(tmp_path), has_finals=True)


def test_a_minari_dataset_whose_actions_are_text_is_refused(tmp_path):
    write_minari_metadata(tmp_path / "data", action_space={"type": "Text"})
    write_hdf5(tmp_path / "data" / "main_data.hdf5", {})
    with pytest.raises(UsnError, match="its action space is Text"):
        import_demonstrations(tmp_path)


def test_our_own_format_passes_through_unchanged(import_arrays, tmp_path):
    original = import_arrays({"n_actions": 6}, obs=STATES).demonstrations
    write_demonstrations(original, tmp_path / "ours.parquet")
    again = import_demonstrations(tmp_path / "ours.parquet").demonstrations
    np.testing.assert_equal(vars(again) | {"origins": ()}, vars(original) | {"origins": ()})


def test_our_own_table_imports_after_losing_its_metadata(import_arrays, tmp_path):
    write_demonstrations(import_arrays(obs=STATES).demonstrations, tmp_path / "ours.parquet")
    table = pd.read_parquet(tmp_path / "ours.parquet")
    table.to_parquet(tmp_path / "edited.parquet")
    table.to_csv(tmp_path / "edited.csv")
    for name in ("edited.parquet", "edited.csv"):
        assert_is_the_recording(import_demonstrations(tmp_path / name), has_finals=True)


def test_provenance_has_the_notes_and_the_name_but_no_path(import_arrays):
    imported = import_arrays()
    assert imported.demonstrations.provenance == {"source": "demos.npz", "notes": [*imported.notes]}


def test_each_agent_of_an_rllib_batch_has_its_own_episode(import_text):
    agents = np.array([0, 1, 0, 1, 0])
    shared = rllib_batch([0, 3, 1, 4, 2]) | {"eps_id": [77] * 5, "agent_index": agents.tolist()}
    other = rllib_batch([3, 4]) | {"eps_id": [77] * 2, "agent_index": [2, 2]}
    text = json.dumps({"type": "MultiAgentBatch", "policy_batches": {"red": shared, "blue": other}})
    found = import_text(text, "output.json").demonstrations
    assert found.source_episodes.tolist() == ["77", "77/1", "77/2"]
    red = import_text(text, "output.json", mapping={"action": "policy_batches.red.actions"})
    assert_is_the_recording(red, has_finals=True)


@pytest.mark.parametrize("one_per_line", [False, True])
def test_json_may_hold_a_pair_of_lists_for_each_episode(import_text, one_per_line):
    pairs = [[states.tolist(), ACTIONS[rows, None].tolist()] for rows, states in BY_EPISODE]
    text = "\n".join(map(json.dumps, pairs)) if one_per_line else json.dumps(pairs)
    assert_is_the_recording(import_text(text, "demos.json"), has_finals=True)


def test_one_array_may_hold_a_table_for_each_episode(tmp_path):
    tables = np.vstack([np.column_stack([OBSERVATIONS, ACTIONS]), [np.nan] * 3]).reshape(2, 3, 3)
    np.save(tmp_path / "demos.npy", tables)
    assert_is_the_recording(import_demonstrations(tmp_path / "demos.npy"))
    np.save(tmp_path / "demos.npy", np.roll(tables, 1, axis=2))
    with pytest.raises(UsnError, match="found no observation and no action"):
        import_demonstrations(tmp_path / "demos.npy")
    mapping = {"observation": "1-2", "action": 0}
    assert_is_the_recording(import_demonstrations(tmp_path / "demos.npy", mapping=mapping))


def test_numbered_hdf5_tables_are_episodes_and_numbered_columns_are_not(tmp_path):
    episodes = {}
    for episode, (rows, _) in enumerate(BY_EPISODE):
        episodes |= {f"states_{episode}": OBSERVATIONS[rows], f"actions_{episode}": ACTIONS[rows]}
    assert_is_the_recording(import_demonstrations(write_hdf5(tmp_path / "episodes.h5", episodes)))
    columns = {f"obs_{i}": column for i, column in enumerate(OBSERVATIONS.T)}
    columns |= {"action": ACTIONS, "done": ENDS}
    assert_is_the_recording(import_demonstrations(write_hdf5(tmp_path / "columns.h5", columns)))
