# Other ways to learn from noisy labels, beside USN and repair. On seeds of their own, every method
# takes the best of five learning rates, with the best of three values of its main setting.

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
    over:
      training.learning_rate: [0.001, 0.003, 0.01, 0.03, 0.1]
      # It does best at the lowest of those, so its grid lies one step lower.
      bc_relabel.training.learning_rate: [0.0003, 0.001, 0.003, 0.01, 0.03]
      bc_gce.objective.q: [0.4, 0.7, 0.9]
      bc_usn.objective.negative_weight: [0.01, 0.1, 1]
      bc_sce.objective.alpha: [0.01, 0.1, 1]
      bc_nce_rce.objective.beta: [0.1, 1, 10]
      bc_forward.learner.quantile: [0.9, 0.97, 1]
      bc_small_loss.learner.forgetting: [0.5, 1, 1.5]
      bc_coteaching.learner.forgetting: [0.5, 1, 1.5]
      bc_elr.learner.weight: [1, 3, 7]
    noise: [state_dependent]
    rates: [0, 0.45]

evaluation: {episodes: 20}
