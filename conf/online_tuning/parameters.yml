# Chooses each task's gradient penalty, at a quarter of `--env online`'s steps. All methods have
# the same candidates, and no other study uses these seeds. See docs/online.md.

study:
  tasks: [lunarlander, acrobot]
  noise: [state_dependent]
  rates: [0, 0.3]
  methods: [gail, gail_gce, gail_usn, ril, ril_co, sail_hard, sail_soft]
  seeds: [1000, 1001]
  experts: 1
  baselines: []
  vary: {learner.discriminator.gradient_penalty: [0, 10]}
  also:
    - tasks: [endless_cartpole]
      rates: [0]
      methods:
        [gail_from_scratch, ril_from_scratch, ril_co_from_scratch, sail_hard_from_scratch,
         sail_soft_from_scratch]

evaluation: {episodes: 10}

methods:
  gail: {learner: {agent_noise: recorded}}
  gail_from_scratch:
    extends: gail
    learner: &from_scratch
      start: random
      generator: {n_envs: 16, batch_size: 256, learning_rate: 0.001, gamma: 0.98, gae_lambda: 0.8}
  ril_from_scratch: {extends: ril, learner: *from_scratch}
  ril_co_from_scratch: {extends: ril_co, learner: *from_scratch}
  sail_hard_from_scratch: {extends: sail_hard, learner: *from_scratch}
  sail_soft_from_scratch: {extends: sail_soft, learner: *from_scratch}
