"""What each kind does to continuous actions, on an arm whose answer can be read off."""

from dataclasses import replace

import numpy as np
import pytest

import usn
from tests.toy import toy_demonstrations
from usn.demonstrations import Demonstrations
from usn.noise import add_fault
from usn.noise.registry import BUILT_IN
from usn.spaces import ObservationSpace

LENGTH = 120
STILL, SPEED, GRIPPER = 2, 3, 4


def arm(n_episodes=40, length=LENGTH):
    """Two positions that the state trails, one that barely moves, a speed and a gripper."""
    stream = np.random.default_rng(0)
    phases = np.arange(length)[:, None] / [9, 13, 5, 7, 11] + stream.uniform(
        0, 7, (n_episodes, 1, 5)
    )
    actions = np.sin(phases) * [1, 2, 0.001, 1, 1] + [3, -1, 0.5, 0, 0]
    actions[..., GRIPPER] = actions[..., GRIPPER] > 0
    trailing = np.sin(phases[..., :2] - 0.2) * [1, 2] + [3, -1]
    states = np.dstack([stream.normal(9, 1, (n_episodes, length)), trailing[..., ::-1]])
    is_last = np.tile(np.arange(length) == length - 1, n_episodes)
    return Demonstrations(
        observations=states.reshape(-1, 3).astype(np.float32),
        actions=actions.reshape(-1, 5).astype(np.float32),
        episodes=np.repeat(np.arange(n_episodes), length),
        terminated=is_last,
        truncated=np.zeros_like(is_last),
        n_actions=5,
        rewards=np.ones(len(is_last)),
        final_observations={e: np.zeros(3, np.float32) for e in range(n_episodes)},
        action_names=("shoulder", "elbow", "still", "speed", "gripper"),
        timestamps=np.tile(np.arange(length) / 10, n_episodes),
    )


ARM = arm()
TRUE, SPREAD = ARM.actions.reshape(40, LENGTH, 5), ARM.actions.std(axis=0)
NO_WRONG_ACTION = ["convention", "wrap", "duplicate", "missing"]  # test_recording_faults.py
KINDS = [kind for kind, model in BUILT_IN.items() if "continuous" in model.takes]
KINDS = [kind for kind in KINDS if kind not in NO_WRONG_ACTION]
SINGLE = [kind for kind in KINDS if kind not in ("mixture", "one_of", "reset")]
SEVERAL = {"faults": [{"kind": "idle"}, {"kind": "offset"}, {"kind": "timing"}]}
REQUIRED = {"mixture": SEVERAL, "one_of": SEVERAL}


def logged(*arguments, **settings):
    """(episodes, steps, channels)"""
    return add_fault(ARM, *arguments, **settings).demonstrations.actions.reshape(TRUE.shape)


def errors(*arguments, **settings):
    return (logged(*arguments, **settings) - TRUE) / SPREAD


def touched(faulty):
    return [episode for episode, kinds in enumerate(faulty.kinds) if kinds]


def contents(faulty):
    data = faulty.demonstrations
    return [column.tolist() for column in (data.actions, data.episodes, faulty.rows)]


def intervals(data):
    return np.diff(data.timestamps)[np.diff(data.episodes) == 0].round(6)


@pytest.mark.parametrize("kind", KINDS)
def test_a_kind_is_seeded_keeps_the_truth_and_does_nothing_at_rate_zero(kind):
    settings = REQUIRED.get(kind, {})
    first, again, other = (add_fault(ARM, kind, 0.3, seed, **settings) for seed in (1, 1, 2))
    assert contents(first) == contents(again) != contents(other)
    assert (ARM.actions == arm().actions).all() and first.demonstrations.actions.dtype == "float32"
    assert (first.true_actions == ARM.actions[first.rows])[~first.is_added].all()
    assert (first.demonstrations.observations == ARM.observations[first.rows]).all()
    clean = add_fault(ARM, kind, 0, **settings)
    assert (clean.demonstrations.actions == ARM.actions).all() and not touched(clean)


@pytest.mark.parametrize("kind", SINGLE)
def test_the_rate_is_the_share_of_the_episodes_and_no_other_is_changed(kind):
    faulty = add_fault(ARM, kind, 0.25, consecutive=True)
    hit, data = touched(faulty), faulty.demonstrations
    assert hit == list(range(hit[0], hit[0] + 10)) and set(faulty.kinds) == {(), (kind,)}
    assert (
        data.actions[~np.isin(data.episodes, hit)] == np.delete(TRUE, hit, 0).reshape(-1, 5)
    ).all()


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "copy"])
@pytest.mark.parametrize("length", [1, 2, 3])
def test_a_kind_takes_very_short_episodes(kind, length):
    data = arm(4, length)
    faulty = add_fault(data, kind, 1, **REQUIRED.get(kind, {}))
    assert (faulty.true_actions == data.actions[faulty.rows])[~faulty.is_added].all()


def test_an_offset_is_half_a_deviation_either_way_in_one_channel_that_moves():
    added = errors("offset", 1)
    assert np.ptp(added, axis=1).max() < 1e-4 and ((added[:, 0] != 0).sum(axis=1) == 1).all()
    assert set(added[:, 0].sum(axis=1).round(3)) == {-0.5, 0.5}
    assert added.any(axis=(0, 1)).tolist() == [True, True, False, True, True]


def test_episodes_may_share_one_draw_and_the_seed_changes_it():
    draws = [
        np.unique(errors("offset", 1, s, shared=True)[:, 0].round(3), axis=0) for s in range(6)
    ]
    assert {len(draw) for draw in draws} == {1} and len(np.unique(draws, axis=0)) > 1


def test_a_channel_is_chosen_by_name_or_position_or_all_are():
    by_name = errors("offset", 1, channel="elbow", size=2, direction="down")
    np.testing.assert_allclose(by_name.mean(axis=(0, 1)), [0, -2, 0, 0, 0], atol=1e-4)
    assert (logged("gain", 1, channel=0) == TRUE * np.float32([1.5, 1, 1, 1, 1])).all()
    assert (logged("sign", 1, channel="all") == -TRUE).all()


def test_a_sign_may_be_reversed_about_the_mean():
    both = logged("sign", 1, channel=0, about="mean")[..., 0] + TRUE[..., 0]
    np.testing.assert_allclose(both, 2 * TRUE[..., 0].mean(), rtol=1e-5)


def test_two_channels_trade_places():
    assert (logged("swapped", 1, channels=["speed", 0]) == TRUE[..., [3, 1, 2, 0, 4]]).all()
    changed = errors("swapped", 1).any(axis=1)
    assert (changed.sum(axis=1) == 2).all() and not changed[:, STILL].any()


def test_a_lag_moves_every_channel_unless_one_is_named():
    assert (logged("lag", 1, rows=3)[:, 3:] == TRUE[:, :-3]).all()
    assert errors("lag", 1, channel=1).any(axis=(0, 1)).tolist() == [False, True] + [False] * 3
    growing = logged("growing_lag", 1)
    assert (growing[:, :5] == TRUE[:, :5]).all() and (growing[:, -1] == TRUE[:, -7]).all()


def test_a_stuck_channel_holds_the_value_before_one_span():
    held = logged("stuck", 1, channel=0, shortest=10, longest=15)
    for values, true in zip(held[..., 0], TRUE[..., 0], strict=True):
        span = np.flatnonzero(values != true)
        assert 10 <= len(span) == np.ptp(span) + 1 <= 15
        assert (values[span] == true[span[0] - 1]).all()


def test_an_unreached_command_goes_past_the_episodes_extreme():
    commanded, true = logged("unreached", 1, channel=0)[..., 0], TRUE[..., 0]
    np.testing.assert_allclose(np.abs(commanded - true).max(axis=1), SPREAD[0], rtol=0.01)
    assert (np.ptp(commanded, axis=1) > np.ptp(true, axis=1)).all()
    assert set((commanded != true).sum(axis=1)) <= set(range(20, 61))


def test_scattered_values_are_in_range_and_clearly_wrong():
    added = errors("scattered", 1, channel=0, share=0.25)[..., 0]
    assert set((added != 0).sum(axis=1)) == {30} and np.abs(added[added != 0]).min() > 0.499
    assert np.abs(logged("scattered", 1, channel=0)[..., 0] - 3).max() <= 1


def test_a_copy_takes_the_columns_that_match_by_value_or_by_name():
    states = ARM.observations.reshape(40, LENGTH, 3)
    assert (logged("copy", 1) == np.dstack([states[..., [2, 1]], TRUE[..., 2:]])).all()
    assert (logged("copy", 1, ahead=1)[:, :-1, 0] == states[:, 1:, 2]).all()
    named = replace(ARM, observation_space=ObservationSpace.of_columns(["speed", "a", "b"]))
    copied = add_fault(named, "copy", 1).demonstrations.actions
    assert (copied[:, SPEED] == ARM.observations[:, 0]).all()


def test_idle_rows_stand_still_at_both_ends_and_are_not_wrong():
    faulty = add_fault(ARM, "idle", 1, shortest=5, longest=5)
    data = faulty.demonstrations
    assert faulty.is_added.reshape(40, -1)[0].tolist() == [True] * 5 + [False] * 119 + [True] * 5
    actions, states = data.actions[faulty.is_added], data.observations[faulty.is_added]
    np.testing.assert_allclose(actions[:, :2], states[:, [2, 1]], atol=0.03)
    assert not actions[:, SPEED].any() and set(actions[:, GRIPPER]) == {0, 1}
    assert (data.next_observations()[0][faulty.is_added] == states).all()
    assert not faulty.is_wrong.any() and set(intervals(data)) == {0.1}
    assert (data.finished_returns() == LENGTH).all()
    assert not add_fault(ARM, "idle", 1, at="start").is_added[-1]


def test_a_slow_loop_shows_in_the_clock_and_dropped_rows_and_resets_do_not():
    assert intervals(add_fault(ARM, "timing", 0.5).demonstrations).max() == 0.4
    unstamped = replace(ARM, timestamps=None, fps=20)
    assert intervals(add_fault(unstamped, "timing", 0.5).demonstrations).max() == 0.2
    dropped = add_fault(ARM, "dropped_rows", 0.5).demonstrations
    assert len(dropped) == len(ARM) - 20 * 12 and set(intervals(dropped)) == {0.1}
    merged = add_fault(ARM, "reset", 0.5)
    assert set(intervals(merged.demonstrations)) == {0.1}
    assert (
        touched(merged)
        == np.flatnonzero(np.bincount(merged.demonstrations.episodes) > LENGTH).tolist()
    )


def test_one_of_deals_the_touched_episodes_evenly_and_says_which_kind_each_has():
    faulty = add_fault(ARM, "one_of", 0.6, faults=[{"kind": kind} for kind in SINGLE])
    counts = [faulty.kinds.count((kind,)) for kind in SINGLE]
    assert sum(counts) == len(touched(faulty)) == 24 and set(counts) == {1, 2}
    wrong = {faulty.kinds[e] for e in faulty.demonstrations.episodes[faulty.is_wrong]}
    assert wrong == {(kind,) for kind in SINGLE} - {("idle",), ("timing",), ("dropped_rows",)}


def test_a_fault_is_sized_by_the_true_actions_and_every_kind_in_an_episode_is_listed():
    reversed_ = add_fault(ARM, "sign", 0.5, channel=0)
    both = add_fault(reversed_, "offset", 1, channel=0, direction="up")
    added = both.demonstrations.actions - reversed_.demonstrations.actions
    np.testing.assert_allclose(added[:, 0], SPREAD[0] / 2, rtol=1e-4)
    assert set(both.kinds) == {("offset",), ("sign", "offset")}


ONE_CHANNEL = replace(ARM, actions=ARM.actions[:, [SPEED]], n_actions=1, action_names=None)


@pytest.mark.parametrize(
    ("data", "kind", "settings", "message"),
    [
        (
            ARM,
            "symmetric",
            {},
            "symmetric noise needs discrete actions.*Choose from convention, copy",
        ),
        (ARM, "mixture", {"faults": [{"kind": "leak"}]}, "leak noise needs discrete actions"),
        (ARM, "swapped", {"actions": [0, 1]}, "takes `actions` for discrete actions"),
        (toy_demonstrations(), "offset", {}, "offset noise needs continuous actions"),
        (toy_demonstrations(), "stuck", {"channel": 0}, "takes `channel` for continuous actions"),
        (ARM, "gain", {"channel": 5}, "channels are 0 to 4"),
        (ARM, "gain", {"channel": "elbo"}, "did you mean 'elbow'"),
        (ARM, "swapped", {"channels": [0, "shoulder"]}, "channel 0 twice"),
        (ARM, "copy", {"channel": "speed"}, "no state column matches"),
        (ONE_CHANNEL, "copy", {}, "needs state columns that hold the same quantity"),
        (ONE_CHANNEL, "swapped", {}, "needs 2 action channels"),
        (replace(ARM, sequential=False), "stuck", {}, "rows in time order"),
        (ARM, "one_of", {"faults": [{"kind": "reset"}]}, "reset is not one"),
    ],
)
def test_what_a_recording_cannot_have_is_refused_with_its_cause(data, kind, settings, message):
    with pytest.raises(usn.UsnError, match=message):
        add_fault(data, kind, 0.3, **settings)
