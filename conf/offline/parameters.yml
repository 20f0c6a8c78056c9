# Tables 2 and 16-18 with a DQN expert, as in the paper; CQL and UWAC stand beside them.

study:
  tasks: [lunarlander_dqn]
  noise: [state_dependent, symmetric, pairflip]
  rates: [0.05, 0.25, 0.45, 0.65, 0.85]
  methods: [bcq, bcq_gce, bcq_usn, bcq_usn_pc, bcq_usn_mc_dropout, uwac, cql, cql_gce, cql_usn]
  seeds: 10
  experts: 1
  baselines: [bcq, bcq_gce, uwac, cql, cql_gce]
  also:
    # The state-dependent table again, with the PPO expert.
    - tasks: [lunarlander]
      noise: [state_dependent]
    # Table 2's other two rows. Their suffix names the smoothing rate; see docs/method.md.
    - noise: [state_dependent]
      rates: [0.05, 0.25, 0.45, 0.65]
      methods: [bcq_usn_ece, bcq_usn_ace]
    # Each base learner on clean labels.
    - tasks: [lunarlander_dqn, lunarlander]
      noise: [state_dependent]
      rates: [0]
      methods: [bc, bcq, cql]

evaluation: {episodes: 10}

methods:
  bcq_usn_ece: {extends: bcq_usn, objective: {smoothing: ece}}
  bcq_usn_ace: {extends: bcq_usn, objective: {smoothing: ace}}
