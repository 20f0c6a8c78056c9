"""Kinds that leave every action right: those of sensors, merged sets and files."""

import numpy as np
import pytest

from tests.noise.test_continuous_faults import ARM, NO_WRONG_ACTION, SPEED, arm, touched
from usn import UsnError
from usn.noise import add_fault

SENSORS = [(kind, {"stream": "state"}) for kind in ("stuck", "swapped", "offset", "lag")]
KINDS = pytest.mark.parametrize(
    ("kind", "settings"), [*SENSORS, *((k, {}) for k in NO_WRONG_ACTION)]
)


@KINDS
def test_it_is_seeded_touches_its_share_and_makes_no_action_wrong(kind, settings):
    first, again, other = (add_fault(ARM, kind, 0.25, seed, **settings) for seed in (1, 1, 2))
    states = [own.demonstrations.observations.tolist() for own in (first, again, other)]
    assert states[0] == states[1] != states[2]
    assert not first.is_wrong.any() and not touched(add_fault(ARM, kind, 0, **settings))
    # Several episodes of this arm reach equally far, and so past an encoder's seam.
    assert len(touched(first)) >= 10 if kind == "wrap" else len(touched(first)) == 10
    assert np.array_equal(ARM.observations, arm().observations)


@KINDS
@pytest.mark.parametrize("length", [1, 2, 3])
def test_it_takes_very_short_episodes(kind, settings, length):
    assert not add_fault(arm(4, length), kind, 1, **settings).is_wrong.any()


@pytest.mark.parametrize("how", ["degrees", "zero", "direction"])
def test_a_convention_maps_a_channel_and_its_column_alike(how):
    merged = add_fault(ARM, "convention", 1, how=how, channel="elbow").demonstrations
    line = np.polyfit(ARM.actions[:, 1], merged.actions[:, 1], 1)
    assert line != pytest.approx([1, 0], abs=0.5)
    np.testing.assert_allclose(
        merged.observations[:, 1], np.polyval(line, ARM.observations[:, 1]), atol=1e-3
    )


def test_deltas_are_what_the_state_lacks_of_the_command():
    merged = add_fault(ARM, "convention", 1, how="deltas").demonstrations
    np.testing.assert_allclose(
        merged.actions[:, :2] + ARM.observations[:, [2, 1]], ARM.actions[:, :2], atol=1e-5
    )


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        ("convention", {"how": "zero", "channel": SPEED}, "use offset or sign"),
        ("wrap", {"how": "quaternion"}, "the first of its four"),
    ],
)
def test_what_the_recording_cannot_have_is_refused(kind, settings, message):
    with pytest.raises(UsnError, match=message):
        add_fault(ARM, kind, 0.5, **settings)
