# Chooses each offline method's learning rate: the same three candidates, noise rates and seeds for
# all. No other study uses these seeds. The best mean return wins; see docs/reproduction.md.

study:
  tasks: [lunarlander_dqn]
  noise: [state_dependent]
  rates: [0.25, 0.45]
  seeds: [1000, 1001, 1002, 1003]
  experts: 1
  baselines: []
  methods: [
    bcq_low, bcq_mid, bcq_high,
    bcq_gce_low, bcq_gce_mid, bcq_gce_high,
    bcq_usn_low, bcq_usn_mid, bcq_usn_high,
    bcq_usn_pc_low, bcq_usn_pc_mid, bcq_usn_pc_high,
    bcq_usn_mc_dropout_low, bcq_usn_mc_dropout_mid, bcq_usn_mc_dropout_high,
    uwac_low, uwac_mid, uwac_high,
    cql_low, cql_mid, cql_high,
    cql_gce_low, cql_gce_mid, cql_gce_high,
    cql_usn_low, cql_usn_mid, cql_usn_high,
  ]

evaluation: {episodes: 10}

methods:
  bcq_low: {extends: bcq, training: {learning_rate: 0.0003}}
  bcq_mid: {extends: bcq, training: {learning_rate: 0.001}}
  bcq_high: {extends: bcq, training: {learning_rate: 0.003}}
  bcq_gce_low: {extends: bcq_gce, training: {learning_rate: 0.0003}}
  bcq_gce_mid: {extends: bcq_gce, training: {learning_rate: 0.001}}
  bcq_gce_high: {extends: bcq_gce, training: {learning_rate: 0.003}}
  bcq_usn_low: {extends: bcq_usn, training: {learning_rate: 0.0003}}
  bcq_usn_mid: {extends: bcq_usn, training: {learning_rate: 0.001}}
  bcq_usn_high: {extends: bcq_usn, training: {learning_rate: 0.003}}
  bcq_usn_pc_low: {extends: bcq_usn_pc, training: {learning_rate: 0.0003}}
  bcq_usn_pc_mid: {extends: bcq_usn_pc, training: {learning_rate: 0.001}}
  bcq_usn_pc_high: {extends: bcq_usn_pc, training: {learning_rate: 0.003}}
  bcq_usn_mc_dropout_low: {extends: bcq_usn_mc_dropout, training: {learning_rate: 0.0003}}
  bcq_usn_mc_dropout_mid: {extends: bcq_usn_mc_dropout, training: {learning_rate: 0.001}}
  bcq_usn_mc_dropout_high: {extends: bcq_usn_mc_dropout, training: {learning_rate: 0.003}}
  uwac_low: {extends: uwac, training: {learning_rate: 0.0003}}
  uwac_mid: {extends: uwac, training: {learning_rate: 0.001}}
  uwac_high: {extends: uwac, training: {learning_rate: 0.003}}
  cql_low: {extends: cql, training: {learning_rate: 0.0003}}
  cql_mid: {extends: cql, training: {learning_rate: 0.001}}
  cql_high: {extends: cql, training: {learning_rate: 0.003}}
  cql_gce_low: {extends: cql_gce, training: {learning_rate: 0.0003}}
  cql_gce_mid: {extends: cql_gce, training: {learning_rate: 0.001}}
  cql_gce_high: {extends: cql_gce, training: {learning_rate: 0.003}}
  cql_usn_low: {extends: cql_usn, training: {learning_rate: 0.0003}}
  cql_usn_mid: {extends: cql_usn, training: {learning_rate: 0.001}}
  cql_usn_high: {extends: cql_usn, training: {learning_rate: 0.003}}
