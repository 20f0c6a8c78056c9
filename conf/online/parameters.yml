# Section 5.3 and appendix E on vector tasks, with the noise in the agent's records too (E.3).

study:
  tasks: [lunarlander, acrobot]
  noise: [state_dependent]
  rates: [0.1, 0.2, 0.3, 0.4]
  methods: [gail, gail_usn, ril, ril_co, sail_hard, sail_soft]
  seeds: 5
  baselines: [gail, ril_co]
  stack_size: 10
  also:
    # GAIL on clean labels is the ceiling. Its variants show the bias of a reward's sign.
    - rates: [0]
      methods: [gail, gail_positive, gail_negative]
    # The discriminator does the work: no cloning, and nothing to gain by staying alive.
    - tasks: [endless_cartpole]
      rates: [0]
      methods: [gail_from_scratch, constant_from_scratch]

methods:
  gail: {learner: {agent_noise: recorded}}
  # Each discriminator took the better of no gradient penalty and its authors' 10; see docs/online.md.
  ril: {learner: {discriminator: {gradient_penalty: 0}}}
  gail_positive: {extends: gail, learner: {reward: own}}
  gail_negative: {extends: gail, learner: {reward: negative}}
  gail_from_scratch:
    extends: gail
    learner:
      start: random
      generator: {n_envs: 16, batch_size: 256, learning_rate: 0.001, gamma: 0.98, gae_lambda: 0.8}
  constant_from_scratch: {extends: gail_from_scratch, learner: {reward: constant}}
