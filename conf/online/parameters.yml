# Section 5.3 and appendix E on vector tasks, with the noise in the agent's records too (E.3).

study:
  tasks: [lunarlander, acrobot]
  noise: [state_dependent]
  rates: [0, 0.3]  # 0.3 is the rate of the paper's Table 4.
  methods: [gail, gail_gce, gail_usn, gail_usn_paper, ril, ril_co, sail_hard, sail_soft, dagger]
  seeds: 10
  experts: 1
  baselines: [gail, gail_gce, ril_co]
  stack_size: 10
  also:
    # As in the paper, one episode. Its clone is poor, so the adversarial phase has something to add.
    - {tasks: [lunarlander_one_episode], rates: [0.3]}
    # Is it the discriminator's loss that fails, or the clone that it starts from?
    - tasks: [lunarlander, lunarlander_one_episode]
      rates: [0.3]
      methods: [ril_gce, ril_co_gce, sail_hard_gce, sail_soft_gce]
    # The bias of a reward's sign.
    - {tasks: [acrobot], rates: [0], methods: [gail_positive, gail_negative]}
    # The discriminator does the work: no cloning, and nothing to gain by staying alive.
    - tasks: [endless_cartpole]
      rates: [0]
      methods:
        [gail_from_scratch, ril_from_scratch, ril_co_from_scratch, sail_hard_from_scratch,
         sail_soft_from_scratch, constant_from_scratch]

# The gradient penalties are those that `--env online_tuning` chose.
tasks:
  lunarlander: {online: {discriminator: {gradient_penalty: 0}}}
  acrobot: {online: {discriminator: {gradient_penalty: 10}}}
  endless_cartpole: {online: {discriminator: {gradient_penalty: 10}}}
  lunarlander_one_episode: {extends: lunarlander, recording: {episodes: 1}}

methods:
  gail: {learner: {steps: 393216, round_steps: 49152, agent_noise: recorded}}
  gail_positive: {extends: gail, learner: {reward: own}}
  gail_negative: {extends: gail, learner: {reward: negative}}
  gail_from_scratch:
    extends: gail
    learner: &from_scratch
      start: random
      generator: {n_envs: 16, batch_size: 256, learning_rate: 0.001, gamma: 0.98, gae_lambda: 0.8}
  ril_from_scratch: {extends: ril, learner: *from_scratch}
  ril_co_from_scratch: {extends: ril_co, learner: *from_scratch}
  sail_hard_from_scratch: {extends: sail_hard, learner: *from_scratch}
  sail_soft_from_scratch: {extends: sail_soft, learner: *from_scratch}
  constant_from_scratch: {extends: gail_from_scratch, learner: {reward: constant}}

evaluation: {episodes: 20}
