# Appendix H: BCQ-USN with one setting changed at a time.

study:
  tasks: [lunarlander_dqn]
  noise: [state_dependent]
  rates: [0.45]
  seeds: 10
  experts: 1
  baselines: [bcq_gce, bcq_usn]
  methods: [
    bcq, bcq_gce, bcq_usn, weight_tenth, bcq_usn_w1, select_ece, select_ece_w1, select_ace,
    select_ace_w1, select_tace, select_tace_w1, select_sce, select_sce_w1, select_rmsce,
    select_rmsce_w1, tau_ece, tau_ece_w1, tau_ace, tau_ace_w1, tau_tace, tau_tace_w1, tau_sce,
    tau_sce_w1, tau_rmsce, tau_rmsce_w1, tau_max_ce, tau_max_ce_w1, alpha_ece, alpha_ece_w1,
    alpha_ace, alpha_ace_w1, alpha_tace, alpha_tace_w1, alpha_sce, alpha_sce_w1, alpha_rmsce,
    alpha_rmsce_w1, reject_recorded, reject_recorded_w1, positive_ce, constant_reward,
    bcq_constant_reward,
  ]

evaluation: {episodes: 10}

methods:
  # Table 13: lambda_neg. bcq_usn has 0.01; each `_w1` below has 1.
  weight_tenth: {extends: bcq_usn, objective: {negative_weight: 0.1}}
  bcq_usn_w1: {extends: bcq_usn, objective: {negative_weight: 1}}

  # Tables 9 and 10: the selection threshold tau_u.
  select_ece: {extends: bcq_usn, objective: {threshold: ece}}
  select_ece_w1: {extends: bcq_usn_w1, objective: {threshold: ece}}
  select_ace: {extends: bcq_usn, objective: {threshold: ace}}
  select_ace_w1: {extends: bcq_usn_w1, objective: {threshold: ace}}
  select_tace: {extends: bcq_usn, objective: {threshold: tace}}
  select_tace_w1: {extends: bcq_usn_w1, objective: {threshold: tace}}
  select_sce: {extends: bcq_usn, objective: {threshold: sce}}
  select_sce_w1: {extends: bcq_usn_w1, objective: {threshold: sce}}
  select_rmsce: {extends: bcq_usn, objective: {threshold: rmsce}}
  select_rmsce_w1: {extends: bcq_usn_w1, objective: {threshold: rmsce}}

  # Tables 11 and 12: BCQ's threshold tau.
  tau_ece: {extends: bcq_usn, learner: {threshold: ece}}
  tau_ece_w1: {extends: bcq_usn_w1, learner: {threshold: ece}}
  tau_ace: {extends: bcq_usn, learner: {threshold: ace}}
  tau_ace_w1: {extends: bcq_usn_w1, learner: {threshold: ace}}
  tau_tace: {extends: bcq_usn, learner: {threshold: tace}}
  tau_tace_w1: {extends: bcq_usn_w1, learner: {threshold: tace}}
  tau_sce: {extends: bcq_usn, learner: {threshold: sce}}
  tau_sce_w1: {extends: bcq_usn_w1, learner: {threshold: sce}}
  tau_rmsce: {extends: bcq_usn, learner: {threshold: rmsce}}
  tau_rmsce_w1: {extends: bcq_usn_w1, learner: {threshold: rmsce}}
  tau_max_ce: {extends: bcq_usn, learner: {threshold: max_ce}}
  tau_max_ce_w1: {extends: bcq_usn_w1, learner: {threshold: max_ce}}

  # Tables 14 and 15: the smoothing rate alpha.
  alpha_ece: {extends: bcq_usn, objective: {smoothing: ece}}
  alpha_ece_w1: {extends: bcq_usn_w1, objective: {smoothing: ece}}
  alpha_ace: {extends: bcq_usn, objective: {smoothing: ace}}
  alpha_ace_w1: {extends: bcq_usn_w1, objective: {smoothing: ace}}
  alpha_tace: {extends: bcq_usn, objective: {smoothing: tace}}
  alpha_tace_w1: {extends: bcq_usn_w1, objective: {smoothing: tace}}
  alpha_sce: {extends: bcq_usn, objective: {smoothing: sce}}
  alpha_sce_w1: {extends: bcq_usn_w1, objective: {smoothing: sce}}
  alpha_rmsce: {extends: bcq_usn, objective: {smoothing: rmsce}}
  alpha_rmsce_w1: {extends: bcq_usn_w1, objective: {smoothing: rmsce}}

  # Not in the paper: the rejected action, the positive loss and the reward.
  reject_recorded: {extends: bcq_usn, objective: {reject: recorded}}
  reject_recorded_w1: {extends: bcq_usn_w1, objective: {reject: recorded}}
  positive_ce: {extends: bcq_usn, objective: {positive: ce}}
  constant_reward: {extends: bcq_usn, learner: {reward: {source: constant}}}
  bcq_constant_reward: {extends: bcq, learner: {reward: {source: constant}}}
