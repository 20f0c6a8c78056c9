# Other ways to learn from noisy labels, beside USN and repair. Every method takes the best of the
# same three learning rates, on seeds of their own.

study:
  tasks: [lunarlander]
  noise: [state_dependent, symmetric, pairflip]
  rates: [0.45]
  methods:
    [bc, bc_gce, bc_usn, bc_sce, bc_nce_rce, bc_forward, bc_small_loss, bc_coteaching, bc_elr,
     bc_relabel, bc_oracle]
  seeds: 10
  baselines: [bc, bc_usn, bc_relabel]
  also:
    - {noise: [state_dependent], rates: [0]}
    - {noise: [stuck, lost_input, lag, swapped]}
  tune:
    over: {training.learning_rate: [0.001, 0.003, 0.01]}
    noise: [state_dependent]
    rates: [0, 0.45]

evaluation: {episodes: 20}
