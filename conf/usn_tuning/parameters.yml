# Chooses lambda_neg for cloning among the three values of the paper's appendix H, and shows at
# which rates the default study can tell the methods apart. No study is scored on these seeds.

study:
  rates: [0, 0.25, 0.35, 0.45]
  methods: [bc, bc_gce, bc_usn]
  seeds: [1000, 1001, 1002, 1003, 1004, 1005, 1006, 1007, 1008, 1009]
  experts: 10
  baselines: [bc, bc_gce]
  vary: {bc_usn.objective.negative_weight: [0.01, 0.1, 1]}

evaluation: {episodes: 10}
