# The paper's Atari grid at the budgets of the code that it builds on. This is for a cluster of
# GPUs.

study:
  # Table 1.
  tasks: [assault, alien, airraid, namethisgame]
  noise: [state_dependent]
  rates: [0.45]
  methods: [bcq, bcq_gce, bcq_usn, bcq_usn_mc_dropout, uwac]
  seeds: 10
  experts: 1
  baselines: [bcq, bcq_gce, uwac, cql, cql_gce, gail, ril_co]
  stack_size: 2
  also:
    # Table 3.
    - tasks: [namethisgame]
      rates: [0.05, 0.25, 0.65, 0.85]
      methods: [bcq, bcq_gce, bcq_usn]
    # Tables 6, 7 and 8.
    - {tasks: [qbert], rates: [0.1], methods: &cql [cql, cql_gce, cql_usn]}
    - {tasks: [qbert], noise: [symmetric], rates: [0.1, 0.2, 0.3, 0.4], methods: *cql}
    - {tasks: [qbert], noise: [pairflip], rates: [0.1, 0.2], methods: *cql}
    # Figure 9 and Tables 4 and 5, and their ceiling.
    - tasks: &online [seaquest_ppo, qbert_ppo, hero_ppo]
      rates: [0.1, 0.2, 0.3, 0.4]
      methods: [gail, gail_usn, ril, ril_co, sail_hard, sail_soft]
    - {tasks: *online, rates: [0], methods: [gail]}

# No expert reaches these targets, so each uses its whole budget and keeps its best round.
tasks:
  qbert:
    environment: {id: ALE/Qbert-v5}
    expert: &qr_dqn
      kind: qr_dqn
      target_return: 1000000
      max_steps: 10000000
      round_steps: 250000
      choice_episodes: 10
      hidden: [512]
      learning_rate: 0.0001
      batch_size: 32
      return_steps: 3
      target_interval: 500
      exploration_steps: 1000000
      quantiles: 200
  assault: {environment: {id: ALE/Assault-v5}, expert: *qr_dqn}
  alien: {environment: {id: ALE/Alien-v5}, expert: *qr_dqn}
  airraid: {environment: {id: ALE/AirRaid-v5}, expert: *qr_dqn}
  namethisgame: {environment: {id: ALE/NameThisGame-v5}, expert: *qr_dqn}
  qbert_ppo:
    environment: {id: ALE/Qbert-v5}
    recording: {episodes: 1}
    expert: &ppo
      kind: ppo
      target_return: 1000000
      max_steps: 10000000
      round_steps: 262144
      choice_episodes: 10
      hidden: [512]
      learning_rate: 0.00025
      n_envs: 8
      n_steps: 128
      n_epochs: 4
      clip_range: 0.1
      ent_coef: 0.01
  seaquest_ppo: {environment: {id: ALE/Seaquest-v5}, recording: {episodes: 1}, expert: *ppo}
  hero_ppo: {environment: {id: ALE/Hero-v5}, recording: {episodes: 1}, expert: *ppo}

training:
  hidden: [512]
  updates: 10000
  learning_rate: 0.0001
  schedule: constant
  early_stopping_below: 0

methods:
  bcq:
    learner: &q_learning {target_interval: 8000, reward: {features: 288, hidden: 512}}
    training: &offline {updates: 1000000, batch_size: 32, learning_rate: 0.0000625}
  cql: {learner: *q_learning, training: *offline}
  bcq_usn: {objective: {negative_weight: 1}}
  cql_usn: {objective: {negative_weight: 1}}
  gail_usn: {objective: {negative_weight: 1}}
  gail:
    learner:
      steps: 10000000
      round_steps: 262144
      reward: own
      agent_noise: recorded
      generator: {n_envs: 8, n_steps: 128, batch_size: 256, learning_rate: 0.00025, gamma: 0.99, gae_lambda: 0.95, clip_range: 0.1, ent_coef: 0.01}
      discriminator: {hidden: [64], updates: 1, batch_size: 1024}

evaluation: {episodes: 10}
