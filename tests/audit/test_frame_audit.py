from dataclasses import replace

from tests.frames import lamp_demonstrations
from usn.audit import repair_labels
from usn.noise import corrupt_actions


def test_the_frame_after_a_step_repairs_its_label():
    clean = lamp_demonstrations(2000, lamp_shows="the action just taken")
    noisy = corrupt_actions(
        clean.observations, clean.actions, n_actions=3, kind="state_dependent", rate=0.3
    )
    repaired = repair_labels(replace(clean, actions=noisy))
    assert (noisy == clean.actions).mean() < 0.75
    assert (repaired == clean.actions).mean() > 0.88
