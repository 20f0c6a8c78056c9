from gymnasium.envs.box2d.lunar_lander import LunarLander

from usn.analysis.benchmark import ppo


def test_neither_ppo_is_timed_on_a_lander_that_simulates_its_exhaust(monkeypatch):
    render_modes, step = set(), LunarLander.step

    def noting_step(lander, action):
        render_modes.add(lander.render_mode)
        return step(lander, action)

    monkeypatch.setattr(LunarLander, "step", noting_step)
    monkeypatch.setattr(ppo, "MEMBERS", 1)
    timing = ppo.time_ppo(steps=1, repeats=1)
    assert render_modes == {None}
    assert (timing.steps, len(timing.speedups), len(timing.simulator)) == (ppo.ROLLOUT, 1, 1)
