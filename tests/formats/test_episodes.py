import numpy as np
import pandas as pd
import pytest

from tests.formats.recording import (
    ACTIONS,
    ENDS,
    EPISODES,
    LENGTHS,
    NEXT_OBSERVATIONS,
    OBSERVATIONS,
    STATES,
    STEPS,
    assert_is_the_recording,
    says,
)
from usn.demonstrations import import_demonstrations
from usn.errors import UsnError

MARKS = {
    "large ids": {"eps_id": np.array([2**62 + 1] * 3 + [2**62] * 2)},
    "named ids": {"Trajectory ID": np.array(["b", "b", "b", "a", "a"])},
    "step numbers": {"t": STEPS},
    "start flags": {"episode_starts": STEPS == 0},
    "start rows": {"episode_starts": [0, 3]},
    "cut points": {"episode_ends": [3, 5]},
    "last rows": {"episode_ends": [2, 4]},
    "lengths": {"episode_lengths": LENGTHS},
    "one flag": {"dones": ENDS.astype(float)},
    "two flags": {"terminals": [0, 0, 1, 0, 0], "timeouts": [0, 0, 0, 0, 1]},
}


@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize("has_finals", [False, True])
def test_every_way_of_marking_episodes_agrees(import_arrays, mark, has_finals):
    observations = STATES if has_finals else OBSERVATIONS
    imported = import_arrays(obs=observations, episode=None, **MARKS[mark])
    assert_is_the_recording(imported, has_finals=has_finals)


def test_unmarked_rows_are_one_episode_and_that_is_said(import_arrays):
    imported = import_arrays(episode=None)
    assert imported.demonstrations.n_episodes == 1
    assert says(imported, "Nothing marks where episodes end")


def test_a_timeout_is_not_a_termination(import_arrays):
    found = import_arrays(dones=ENDS, timeouts=[0, 0, 0, 0, 1]).demonstrations
    assert np.flatnonzero(found.terminated).tolist() == [2]
    assert np.flatnonzero(found.truncated).tolist() == [4]


def test_an_end_flag_inside_an_episode_splits_it(import_arrays):
    imported = import_arrays(dones=[1, 0, 0, 0, 1])
    assert imported.demonstrations.episodes.tolist() == [0, 1, 1, 2, 2]
    assert says(imported, "the first is after row 0")


def test_interleaved_episodes_are_gathered(import_arrays):
    order = [0, 3, 1, 4, 2]
    imported = import_arrays(
        obs=OBSERVATIONS[order], actions=ACTIONS[order], episode=EPISODES[order]
    )
    assert_is_the_recording(imported)
    assert says(imported, "Reordered")


def test_shuffled_rows_are_sorted_by_their_steps(import_arrays):
    order = [2, 4, 0, 3, 1]
    arrays = {"obs": OBSERVATIONS, "actions": ACTIONS, "episode": EPISODES, "step": STEPS}
    assert_is_the_recording(import_arrays(**{name: a[order] for name, a in arrays.items()}))


def test_a_reused_id_starts_a_new_episode_when_its_steps_start_again(import_arrays):
    assert_is_the_recording(import_arrays(episode=[7] * 5, step=STEPS))


def test_a_gap_in_the_steps_splits_the_episode(import_arrays):
    imported = import_arrays(step=[0, 1, 5, 0, 1])
    assert imported.demonstrations.episodes.tolist() == [0, 0, 1, 2, 2]
    assert says(imported, "does not rise by one")


def test_next_observations_give_the_final_ones_and_reveal_unmarked_ends(import_arrays):
    imported = import_arrays(episode=None, next_obs=NEXT_OBSERVATIONS)
    assert_is_the_recording(imported, has_finals=True)
    assert not says(imported, "Nothing marks")


def test_shuffled_transitions_keep_their_own_next_states(import_arrays):
    imported = import_arrays(obs=OBSERVATIONS[::-1], next_obs=NEXT_OBSERVATIONS[::-1], episode=None)
    following, known = imported.demonstrations.next_observations()
    assert known.all()
    assert following.tolist() == NEXT_OBSERVATIONS[::-1].tolist()


def test_the_state_after_an_automatic_reset_is_no_final_observation(import_arrays):
    imported = import_arrays(dones=ENDS, next_obs=np.roll(OBSERVATIONS, -1, axis=0))
    assert_is_the_recording(imported)
    assert says(imported, "automatic reset")


def test_unordered_rows_have_no_next_states(import_arrays):
    _, known = import_arrays({"sequential": False}).demonstrations.next_observations()
    assert not known.any()


def test_a_last_row_without_an_action_is_the_final_observation(import_arrays):
    imported = import_arrays(
        obs=STATES,
        actions=[0, 2, 1, np.nan, 1, 0, np.nan],
        episode=[0, 0, 0, 0, 1, 1, 1],
        terminated=[0, 0, 0, 1, 0, 0, 1],
    )
    assert_is_the_recording(imported, has_finals=True)
    assert imported.demonstrations.terminated.tolist() == ENDS.tolist()


def test_padding_is_left_out_of_stacked_episodes(import_arrays):
    stacked = {
        "obs": np.vstack([OBSERVATIONS, [0, 0]]).reshape(2, 3, 2),
        "actions": np.append(ACTIONS, 0).reshape(2, 3),
        "episode": None,
    }
    assert_is_the_recording(import_arrays(**stacked, lengths=LENGTHS))
    with pytest.raises(UsnError, match="looks like padding"):
        import_arrays(**stacked)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"obs": OBSERVATIONS[:3]}, "3 rows for 5 actions in 2 episodes"),
        ({"obs": None}, "found no observation"),
        ({"obs": np.where(STATES == 0.5, np.nan, STATES)}, "final observation after row 2"),
        ({"episode_lengths": [3, 3]}, "add up to 6"),
        ({"episode_ends": [3, 9]}, "rising row numbers"),
        ({"dones": [0, 0, 2, 0, 1]}, "'dones' at row 2 is 2"),
        ({"rewards": [1, 2, 3]}, "'rewards' has 3 rows, but there are 5 actions"),
    ],
)
def test_fields_that_do_not_fit_together_are_refused(import_arrays, change, message):
    with pytest.raises(UsnError, match=message):
        import_arrays(**change)


TIMES = pd.Timestamp("2026-03-01 09:59:59") + pd.to_timedelta(STEPS * 0.7, "s")
CLOCKS = {
    "dates": {"t": [time.isoformat() for time in TIMES]},
    "local dates": {"t": TIMES.strftime("%d/%m/%Y %H:%M:%S.%f").tolist()},
    "datetime64": {"t": TIMES.to_numpy()},
    "times of day": {"t": TIMES.strftime("%H:%M:%S.%f").tolist()},
    "frame names": {"step": [f"cam2/frame_{step + 9}.png" for step in STEPS]},
    "a timestamp column": {"timestamp": 1.7e9 + STEPS / 30},
    "a frame id column": {"frame_id": [f"f{step + 9}" for step in STEPS]},
}


@pytest.mark.parametrize("clock", CLOCKS)
def test_times_and_frame_names_put_the_steps_in_order(import_arrays, clock):
    order = [2, 4, 0, 3, 1]
    arrays = {"obs": OBSERVATIONS, "actions": ACTIONS, "episode": EPISODES} | CLOCKS[clock]
    imported = import_arrays(**{name: np.array(a)[order] for name, a in arrays.items()})
    assert_is_the_recording(imported)
    assert imported.demonstrations.source_rows.tolist() == np.argsort(order).tolist()


@pytest.mark.parametrize(
    "column", [{"time": 60 - STEPS}, {"timestamp": ["noon"] * 5}, {"timestamp": [2, 1, 1, 5, 4]}]
)
def test_a_clock_that_cannot_order_the_steps_is_passed_over(import_arrays, column):
    assert_is_the_recording(import_arrays(**column))


def test_dates_whose_order_depends_on_which_is_the_day_are_refused(import_arrays):
    with pytest.raises(UsnError, match="Write dates as"):
        import_arrays(t=[f"0{1 + step}/0{3 - step}/2026 10:00" for step in STEPS])


@pytest.mark.parametrize("column", ["obs", "action", "episode", "step"])
def test_episodes_are_split_at_a_missing_value_on_request(column):
    rows = np.arange(6.0)
    table = pd.DataFrame({"obs": rows, "action": rows % 2, "episode": 4.0, "step": rows})
    table.loc[2, column] = np.nan
    if column == "action":
        assert says(
            import_demonstrations(table), "1 of the 6 steps have no label; the first is row 2"
        )
    else:
        with pytest.raises(UsnError, match=f"'{column}' at row 2"):
            import_demonstrations(table)
    imported = import_demonstrations(table, split_at_missing=True)
    found = imported.demonstrations
    assert found.source_rows.tolist() == found.observations.ravel().tolist() == [0, 1, 3, 4, 5]
    assert (found.episodes.tolist(), found.source_episodes.tolist()) == ([0, 0, 1, 1, 1], [4, 4])
    finals = {episode: state.tolist() for episode, state in found.final_observations.items()}
    assert finals == ({0: [2]} if column == "action" else {})
    assert says(imported, "Left out 1 row")
