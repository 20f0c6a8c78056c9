# Section 3.2 and appendix C, on the control tasks. The study's own policies are there for compounding error.

study:
  tasks: [cartpole, acrobot, lunarlander]
  noise: [state_dependent]
  rates: [0, 0.25, 0.35, 0.45]
  methods: [bc, bc_usn]
  seeds: 5
  experts: 1
  baselines: [bc, bc_gce, bc_usn]

correlation:
  methods: [bc, bcq, gail]
  optimality: true
  detection_rates: [0.25, 0.45]

evaluation: {episodes: 20}
