# Every family on one game, from pixels, at a budget for two CPU cores.

study:
  tasks: [seaquest]
  noise: [state_dependent]
  rates: [0, 0.45]
  methods:
    [bc, bc_gce, bc_usn, bc_relabel,
     bcq, bcq_gce, bcq_usn, bcq_usn_pc, bcq_usn_mc_dropout, uwac,
     cql, cql_gce, cql_usn]
  seeds: 3
  experts: 1
  baselines: [bc, bcq, bcq_gce, cql]
  also:
    - rates: [0.45]
      methods: [gail, gail_usn, ril, ril_co, sail_hard, sail_soft]
      seeds: 1

methods:
  # Section 5.1 gives lambda_neg = 1 for Atari.
  bcq_usn: {objective: {negative_weight: 1}}
  cql_usn: {objective: {negative_weight: 1}}
  gail_usn: {objective: {negative_weight: 1}}
  gail: {learner: {agent_noise: recorded}}

evaluation: {episodes: 8}
correlation: {seeds: 3, rows: 500, rates: [0, 0.2, 0.4, 0.6, 0.8]}
