# Chooses each learner's lambda_neg among the three values of the paper's appendix H: the one with
# the best mean return. No study is scored on these seeds. See docs/method.md.

study:
  tasks: [lunarlander]
  noise: [state_dependent]
  rates: [0, 0.25, 0.45]
  methods: [bc_usn]
  seeds: [1000, 1001, 1002, 1003, 1004, 1005, 1006, 1007, 1008, 1009]
  experts: 10
  baselines: []
  vary: {objective.negative_weight: [0.01, 0.1, 1]}
  also:
    - methods: [bcq_usn, cql_usn]
    - {methods: [gail_usn], rates: [0, 0.3], seeds: [1000, 1001, 1002, 1003, 1004]}

evaluation: {episodes: 10}

methods:
  gail: {learner: {agent_noise: recorded}}
