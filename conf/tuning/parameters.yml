# Chooses the offline methods' learning rate: the same candidates, noise rates and seeds for all.
# No other study uses these seeds. See docs/offline-results.md.

study:
  tasks: [lunarlander_dqn]
  noise: [state_dependent]
  rates: [0.25, 0.45]
  methods: [bcq, bcq_gce, bcq_usn, bcq_usn_pc, bcq_usn_mc_dropout, uwac, cql, cql_gce, cql_usn]
  seeds: [1000, 1001, 1002, 1003]
  experts: 1
  baselines: []
  vary: {training.learning_rate: [0.001, 0.003, 0.01, 0.03]}

evaluation: {episodes: 10}
