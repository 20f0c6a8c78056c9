# The mistakes that loggers make, each at one rate, beside clean labels.

study:
  tasks: [lunarlander]
  noise:
    - scattered
    - stuck
    - lost_input
    - lag
    - growing_lag
    - swapped
    - leak
    - dropped_rows
    - reset
    - missed_presses
    - soft_region
    - sharp_region
    - demonstrators
  rates: [0.3]
  methods: [bc, bc_usn, bc_relabel]
  seeds: 5
  experts: 1
  baselines: [bc, bc_usn]
  also:
    - {noise: [scattered], rates: [0]}
    - {noise: [column_lag], rates: [1]}

noise_kinds:
  column_lag: {kind: lag, rows: 2}
  # The actions are nothing, left, main and right. A press is mostly logged as nothing,
  # and nothing as a press. The diagonal is 0, so the rate is the share of wrong labels.
  missed_presses:
    kind: confusion
    matrix:
      - [0, 0.25, 0.5, 0.25]
      - [0.8, 0, 0, 0.2]
      - [1, 0, 0, 0]
      - [0.8, 0.2, 0, 0]
  # Feature 1 is the height, so these errors gather near the ground.
  soft_region: {kind: region, feature: 1}
  sharp_region: {kind: region, feature: 1, softness: 0, mistakes: pairflip}

evaluation: {episodes: 20}
