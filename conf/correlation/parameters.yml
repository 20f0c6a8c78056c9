# Section 3.2 and appendix C in full. The study's own policies are there for compounding error.

study:
  tasks: [cartpole, acrobot, lunarlander]
  noise: [state_dependent]
  rates: [0, 0.25, 0.35, 0.45]
  methods: [bc, bc_usn]
  seeds: 5
  experts: 1
  baselines: [bc, bc_gce, bc_usn]
  also:
    # Most of the time goes here. `--params 'study.also=[]'` leaves it out.
    - {tasks: [seaquest], rates: [0], methods: [bc], seeds: 3}

correlation:
  methods: [bc, bcq, gail]
  optimality: true
  detection_rates: [0.25, 0.45]

evaluation: {episodes: 20}
