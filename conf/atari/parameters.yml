# One game of the paper's Table 1 from pixels, at a budget for two CPU cores.

study:
  tasks: [assault_frames]
  noise: [state_dependent]
  rates: [0.45]
  methods: [bcq, bcq_gce, bcq_usn, bcq_usn_mc_dropout, uwac]
  seeds: 5
  experts: 1
  baselines: [bc, bcq, bcq_gce]
  also:
    - {rates: [0, 0.45], methods: [bc, bc_relabel]}

tasks:
  assault_frames:
    extends: assault_ram
    environment: {kwargs: {obs_type: grayscale}}
    expert: {obs_type: ram}
    # Of 0.0003, 0.001, 0.003 and 0.01, this rate gave the best clone on clean labels with seed 1000.
    training: {channels: [16, 32], hidden: [256], updates: 1500, batch_size: 32, learning_rate: 0.003}

methods:
  # Section 5.1 gives lambda_neg = 1 for Atari.
  bcq_usn: {objective: {negative_weight: 1}}

evaluation: {episodes: 10}
correlation: {tasks: []}
