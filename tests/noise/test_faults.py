"""What each kind does to a recording, on data where the answer can be read off."""

from dataclasses import replace

import numpy as np
import pytest

import usn
from tests.toy import toy_demonstrations
from usn.noise import add_fault, confusion_matrix, corrupt_actions
from usn.noise.registry import BUILT_IN
from usn.spaces import ObservationSpace

DATA = toy_demonstrations(6000, episode_length=100)
DATA = replace(DATA, final_observations={e: np.full(4, e, np.float32) for e in range(60)})
KINDS = [kind for kind, model in BUILT_IN.items() if "discrete" in model.takes]
MATRIX = [[0.5, 0.5, 0], [0, 1, 0], [0.2, 0, 0.8]]
REQUIRED = {
    "confusion": {"matrix": MATRIX},
    "mixture": {"faults": [{"kind": "lag"}, {"kind": "dropped_rows"}]},
}


def numbered(n_rows, episode_length):
    """Row i has action i + 1, so a label says which row it came from."""
    data = toy_demonstrations(n_rows, episode_length)
    return replace(data, actions=np.arange(1, n_rows + 1), n_actions=n_rows + 1)


def labels(*arguments, **settings):
    return add_fault(*arguments, **settings).demonstrations.actions


def delays(data, *arguments, **settings):
    """(episodes, steps) how many rows old each label is."""
    return (data.actions - labels(data, *arguments, **settings)).reshape(data.n_episodes, -1)


def run_lengths(flags):
    return np.diff(np.flatnonzero(np.diff(flags, prepend=False, append=False)))[::2]


def contents(faulty):
    data = faulty.demonstrations
    return [column.tolist() for column in (data.actions, data.episodes, data.observations)]


@pytest.mark.parametrize("kind", KINDS)
def test_a_kind_is_seeded_keeps_the_truth_and_does_nothing_at_rate_zero(kind):
    before, settings = DATA.actions.copy(), REQUIRED.get(kind, {})
    first, again, other = (add_fault(DATA, kind, 0.3, seed, **settings) for seed in (1, 1, 2))
    assert contents(first) == contents(again) != contents(other)
    assert (DATA.actions == before).all() and (first.true_actions == before[first.rows]).all()
    assert (first.demonstrations.observations[:, :4] == DATA.observations[first.rows]).all()
    clean = [before.tolist(), DATA.episodes.tolist(), DATA.observations.tolist()]
    assert contents(add_fault(DATA, kind, 0, **settings)) == clean


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_rows", [1, 7])
def test_a_kind_takes_a_tiny_recording_with_narrow_labels(kind, n_rows):
    data = toy_demonstrations(n_rows, episode_length=3)
    data = replace(data, actions=data.actions.astype(np.uint8))
    rate = 0.4 if kind in ("dropped_rows", "mixture") else 1
    faulty = add_fault(data, kind, rate, **REQUIRED.get(kind, {}))
    assert (faulty.true_actions == data.actions[faulty.rows]).all()


@pytest.mark.parametrize(
    ("kind", "array_kind", "settings"),
    [
        ("scattered", "symmetric", {}),
        ("leak", "symmetric", {}),
        ("pairflip", "pairflip", {}),
        ("delay", "delay", {}),
        ("state_dependent", "state_dependent", {"matrices": "per_action"}),
    ],
)
def test_labels_are_those_that_corrupt_actions_gives(kind, array_kind, settings):
    options = {"n_actions": 3, "rate": 0.3, "seed": 4, "episodes": DATA.episodes} | settings
    expected = corrupt_actions(DATA.observations, DATA.actions, kind=array_kind, **options)
    assert (labels(DATA, kind, 0.3, 4, **settings) == expected).all()


@pytest.mark.parametrize(
    ("kind", "settings", "shortest", "longest"),
    [("stuck", {}, 20, 100), ("lost_input", {"shortest": 3, "longest": 5}, 3, 5)],
)
def test_spans_cover_the_rate_and_have_the_lengths_asked_for(kind, settings, shortest, longest):
    lengths = run_lengths(add_fault(numbered(20_000, 20_000), kind, 0.3, **settings).is_wrong)
    assert lengths.sum() == 6000
    assert shortest <= lengths[:-1].min() < 1.2 * shortest
    assert 0.9 * longest < lengths.max() <= longest


def test_a_stuck_span_holds_the_label_before_it_and_never_another_episodes():
    data = numbered(3000, 150)
    faulty = add_fault(data, "stuck", 0.5)
    held, wrong = faulty.demonstrations.actions, np.flatnonzero(faulty.is_wrong)
    assert len(wrong) == pytest.approx(1500, abs=20) and (held[wrong] == held[wrong - 1]).all()
    assert (data.episodes[held - 1] == data.episodes).all()


@pytest.mark.parametrize(("settings", "action"), [({}, 0), ({"action": 2}, 2)])
def test_lost_input_is_logged_as_one_action(settings, action):
    faulty = add_fault(DATA, "lost_input", 0.3, **settings)
    assert set(faulty.demonstrations.actions[faulty.is_wrong]) == {action}


def test_a_share_of_the_episodes_is_two_or_three_rows_late():
    late = delays(numbered(1000, 10), "lag", 0.3)
    assert set(late[:, -1]) == {0, 2, 3} and np.count_nonzero(late[:, -1]) == 30
    assert (late == np.minimum(late[:, -1:], np.arange(10))).all()


def test_a_negative_lag_at_rate_one_makes_the_whole_column_early():
    assert labels(numbered(8, 4), "lag", 1, rows=-2).tolist() == [3, 4, 4, 4, 7, 8, 8, 8]


def test_a_growing_lag_rises_evenly_to_its_size():
    late = delays(numbered(190, 19), "growing_lag", 0.3)
    rising = [0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 5, 5, 6, 6]
    assert sorted(late.tolist()) == 7 * [[0] * 19] + 3 * [rising]
    assert delays(numbered(40, 40), "growing_lag", 1, rows=11)[0, -1] == 11


def test_two_actions_trade_labels_throughout_some_episodes():
    faulty = add_fault(DATA, "swapped", 0.25, actions=[2, 0])
    episodes = np.unique(DATA.episodes[faulty.is_wrong])
    expected = np.where(np.isin(DATA.episodes, episodes), 2 - DATA.actions, DATA.actions)
    assert len(episodes) == 15 and (faulty.demonstrations.actions == expected).all()


def test_the_seed_draws_the_swapped_pair_from_the_actions_that_occur():
    data = replace(DATA, n_actions=30)
    swaps = (add_fault(data, "swapped", 0.5, seed) for seed in range(12))
    pairs = {tuple(np.unique(swap.demonstrations.actions[swap.is_wrong])) for swap in swaps}
    assert pairs == {(0, 1), (0, 2), (1, 2)}


@pytest.mark.parametrize(("encoding", "codes"), [("number", np.c_[0:3]), ("one_hot", np.eye(3))])
def test_a_leak_shows_each_recorded_label_in_the_next_observation(encoding, codes):
    leaky = add_fault(DATA, "leak", 0.3, encoding=encoding).demonstrations
    following, known = leaky.next_observations()
    assert known.all() and (following[:, 4:] == codes[leaky.actions]).all()
    assert not leaky.observations[leaky.first_rows, 4:].any()
    assert leaky.observations.dtype == following.dtype == np.float32


def test_a_leak_keeps_the_names_and_choices_of_the_other_columns():
    space = ObservationSpace.of_columns(["x", "gear", "y"], {"gear": ("low", "high")})
    leaky = add_fault(replace(DATA, observation_space=space), "leak", 0.1).demonstrations
    names = ("x", "gear=low", "gear=high", "y", "previous_action")
    assert leaky.observation_space.feature_names == names


def test_dropped_rows_leave_right_labels_and_no_trace_in_the_numbering():
    faulty = add_fault(replace(DATA, source_rows=np.arange(6000)), "dropped_rows", 0.1)
    assert len(faulty.demonstrations) == 5400 and not faulty.is_wrong.any()
    assert faulty.demonstrations.source_rows is None
    assert add_fault(DATA, "lag", 0.1).demonstrations.source_rows is None


def test_an_unmarked_reset_merges_episodes_and_keeps_only_the_last_ones_end():
    faulty = add_fault(replace(DATA, source_episodes=np.arange(60)), "reset", 0.3)
    merged = faulty.demonstrations
    assert merged.n_episodes == 60 - 18 and not faulty.is_wrong.any()
    assert set(merged.first_rows) < set(DATA.first_rows)
    assert (merged.terminated | merged.truncated).sum() == 42
    finals = [merged.final_observations[episode][0] for episode in range(42)]
    assert finals == DATA.episodes[merged.last_rows].tolist()
    assert (merged.source_episodes == DATA.episodes[merged.first_rows]).all()


@pytest.mark.parametrize("rate", [0.5, 1])
def test_labels_follow_a_supplied_confusion_matrix(rate):
    noisy = labels(DATA, "confusion", rate, matrix=np.array(MATRIX))
    counts = confusion_matrix(DATA.actions, noisy, 3)
    expected = rate * np.array(MATRIX) + (1 - rate) * np.eye(3)
    np.testing.assert_allclose(counts / counts.sum(1, keepdims=True), expected, atol=0.03)


@pytest.mark.parametrize(("end", "sign"), [("low", 1), ("high", -1)])
def test_a_sharp_region_has_every_label_wrong_and_the_rest_none(end, sign):
    settings = {"feature": 3, "softness": 0, "end": end, "mistakes": "pairflip"}
    depths = sign * DATA.observations[:, 3]
    inside = depths < np.quantile(depths, 0.2)
    assert (labels(DATA, "region", 0.2, **settings) == (DATA.actions + inside) % 3).all()


def test_a_soft_regions_rate_falls_along_its_feature_and_has_the_mean_asked_for():
    named = replace(DATA, observation_space=ObservationSpace.of_columns("abcd"))
    wrong = add_fault(named, "region", 0.3, feature="d", softness=0.2).is_wrong
    by_fifth = wrong[np.argsort(DATA.observations[:, 3])].reshape(5, -1).mean(1)
    assert wrong.mean() == pytest.approx(0.3, abs=0.02)
    assert (np.diff(by_fifth) < 0).all() and 0.6 < by_fifth[0] < 0.8 and by_fifth[-1] > 0


def test_rows_that_tie_in_a_regions_feature_share_one_rate():
    halves = np.repeat([[0.0], [1.0]], 3000, axis=0)
    wrong = add_fault(
        replace(toy_demonstrations(6000), observations=halves), "region", 0.2, softness=0
    ).is_wrong
    np.testing.assert_allclose(wrong.reshape(4, -1).mean(1), [0.4, 0.4, 0, 0], atol=0.04)


def test_each_demonstrator_errs_at_a_rate_of_their_own():
    wrong = add_fault(DATA, "demonstrators", 0.4, relative_rates=[0, 3, 9]).is_wrong
    by_episode = np.sort(wrong.reshape(60, -1).mean(1)).reshape(3, 20)
    np.testing.assert_allclose(by_episode.mean(1), [0, 0.3, 0.9], atol=0.03)


def test_faults_added_in_turn_keep_the_first_truth():
    data = numbered(1000, 50)
    faulty = add_fault(add_fault(data, "lag", 1, rows=1), "dropped_rows", 0.2)
    faulty = add_fault(faulty, "dropped_rows", 0.5, seed=1)
    assert len(faulty.rows) == 400 and (faulty.true_actions == faulty.rows + 1).all()
    assert (faulty.demonstrations.observations == data.observations[faulty.rows]).all()
    assert (faulty.is_wrong == (faulty.rows % 50 > 0)).all()


def test_a_mixture_applies_each_fault_at_its_own_rate_and_with_its_own_seed():
    faults = [{"kind": "dropped_rows"}, {"kind": "pairflip"}, {"kind": "pairflip"}]
    faulty = add_fault(DATA, "mixture", 0.5, faults=faults, weights=[0.2, 1, 1])
    moves = np.bincount((faulty.demonstrations.actions - faulty.true_actions) % 3)
    assert moves.sum() == 5400
    np.testing.assert_allclose(moves / 5400, [0.25, 0.5, 0.25], atol=0.03)


def test_a_users_own_class_is_a_kind():
    class Constant:
        def __init__(self, label):
            self.label = label

        def __call__(self, demonstrations, rate, seed):
            return replace(demonstrations, actions=np.full(len(demonstrations), self.label))

    assert (add_fault(DATA, Constant, 1, label=2).is_wrong == (DATA.actions != 2)).all()


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        ("stuk", {}, "did you mean 'stuck'"),
        ("stuck", {"rate": 1.5}, r"rate must be in \[0, 1\]"),
        ("stuck", {"seed": -1}, "seed must be"),
        ("stuck", {"longst": 50}, "did you mean 'longest'"),
        ("stuck", {"longest": 10}, "shortest is 20, more than longest"),
        ("lost_input", {"action": 3}, "names action 3, but .* 0 to 2"),
        ("lag", {"rows": [2, 0]}, "0 rows is no lag"),
        ("swapped", {"actions": [1, 1]}, "two different labels"),
        ("swapped", {"actions": [1, 5]}, "names action 5"),
        ("dropped_rows", {"rate": 1}, "leaves no rows"),
        ("confusion", {}, "matrix: Field required"),
        ("confusion", {"matrix": [[1, 0], [0, 1]]}, "2 by 2, but the recording has 3 actions"),
        ("confusion", {"matrix": [[1, 0], [1]]}, "must be square"),
        ("confusion", {"matrix": [[1, 0], [0.5, 0.4]]}, "row 1 of matrix sums to 0.9"),
        ("region", {"feature": 4}, "features are 0 to 3"),
        ("region", {"feature": "height"}, "unknown feature 'height'"),
        ("demonstrators", {"relative_rates": [0, 0]}, "one value above 0"),
        ("mixture", {"faults": [{"kind": "lag"}], "weights": [1, 1]}, "2 weights for 1 faults"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(kind, settings, message):
    with pytest.raises(usn.UsnError, match=message):
        add_fault(DATA, kind, **{"rate": 0.3} | settings)


def test_a_kind_refuses_a_recording_that_cannot_have_it():
    with pytest.raises(usn.UsnError, match="rows in time order"):
        add_fault(replace(DATA, sequential=False), "lag", 0.3)
    images = replace(toy_demonstrations(5), observations=np.zeros((5, 8, 8, 3), np.uint8))
    with pytest.raises(usn.UsnError, match="needs observations with columns"):
        add_fault(images, "leak", 0.3)
