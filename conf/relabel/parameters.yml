# Repairing the labels from the transitions, beside plain BC and USN.

study:
  tasks: [lunarlander]
  noise: [state_dependent, symmetric, pairflip, delay]
  rates: [0.1, 0.25, 0.45]
  methods: [bc, bc_usn, bc_relabel]
  seeds: 5
  experts: 1
  baselines: [bc, bc_usn]
  also:
    - tasks: [lunarlander_dqn, acrobot, cartpole]
      noise: [state_dependent, symmetric, pairflip]
      rates: [0.45]
    - tasks: [lunarlander, lunarlander_dqn, acrobot, cartpole]
      noise: [state_dependent]
      rates: [0]
    # Past one half, the labels alone do not say which effect has which name.
    - tasks: [lunarlander, lunarlander_dqn, acrobot, cartpole]
      noise: [state_dependent]
      rates: [0.65, 0.85]
      methods: [bc, bc_usn, bc_relabel, bc_relabel_trusted, bc_relabel_probe, bc_relabel_uniform]
    - noise: [symmetric, pairflip]
      rates: [0.65, 0.85]
      methods: [bc, bc_relabel, bc_relabel_uniform]

evaluation: {episodes: 20}
