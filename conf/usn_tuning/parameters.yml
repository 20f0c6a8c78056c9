# Chooses lambda_neg for each learner among the three values of the paper's appendix H, and shows at
# which rates the default study can tell the methods apart. No study is scored on these seeds.

study:
  rates: [0, 0.25, 0.35, 0.45]
  methods: [bc, bc_gce, bc_usn]
  seeds: [1000, 1001, 1002, 1003, 1004, 1005, 1006, 1007, 1008, 1009]
  experts: 10
  baselines: [bc, bc_gce]
  vary: {bc_usn.objective.negative_weight: [0.01, 0.1, 1]}
  also:
    - rates: [0, 0.45]
      methods: [bcq_usn, cql_usn, gail_usn]
      vary: {objective.negative_weight: [0.01, 0.1, 1]}
    # Three more seeds for each expert part the spread between experts from that between seeds.
    - &more_seeds
      rates: [0.45, 0.5]
      methods: [bc, bc_usn]
      seeds: [1010, 1011, 1012, 1013, 1014, 1015, 1016, 1017, 1018, 1019, 1020, 1021, 1022, 1023, 1024,
              1025, 1026, 1027, 1028, 1029, 1030, 1031, 1032, 1033, 1034, 1035, 1036, 1037, 1038, 1039]
      vary: {bc_usn.objective.negative_weight: [1]}
    - {<<: *more_seeds, rates: [0.4]}

evaluation: {episodes: 10}
