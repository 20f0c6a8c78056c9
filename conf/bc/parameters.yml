# Section 5.2: behavioural cloning on every task and noise kind.

study:
  tasks: [cartpole, acrobot, lunarlander]
  noise: [symmetric, pairflip, state_dependent]
  rates: [0, 0.05, 0.25, 0.45, 0.65, 0.85]
  methods: [bc, bc_gce, bc_usn, bc_usn_paper]
  seeds: 5
  experts: 1
  baselines: [bc, bc_gce, bc_usn]

evaluation: {episodes: 20}
