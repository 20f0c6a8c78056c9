# The paper's Atari work, from the console's RAM and at a budget for two cores. One game alone:
#   usn sweep --env atari_ram --workers auto --params 'study.tasks=[assault_ram],study.also=[]'

study:
  # Table 1.
  tasks: [assault_ram, alien_ram, air_raid_ram, name_this_game_ram]
  noise: [state_dependent]
  rates: [0.45]
  methods: [bcq, bcq_gce, bcq_usn, bcq_usn_mc_dropout, uwac]
  seeds: 5
  experts: 1
  baselines: [bc, bc_gce, bcq, bcq_gce, cql, cql_gce, gail, ril_co]
  also:
    # Cloning, on all seven games.
    - tasks: &games
        [assault_ram, alien_ram, air_raid_ram, name_this_game_ram, qbert_ram, seaquest_ram, hero_ram]
      methods: [bc, bc_gce, bc_usn, bc_relabel]
    - {tasks: *games, rates: [0], methods: [bc]}
    # Table 3.
    - tasks: [name_this_game_ram]
      rates: [0.05, 0.25, 0.65, 0.85]
      methods: [bcq, bcq_gce, bcq_usn]
    # Tables 6, 7 and 8, each at its highest rate.
    - {tasks: [qbert_ram], rates: [0.1], methods: &cql [cql, cql_gce, cql_usn]}
    - {tasks: [qbert_ram], noise: [symmetric], rates: [0.4], methods: *cql}
    - {tasks: [qbert_ram], noise: [pairflip], rates: [0.2], methods: *cql}
    # Figure 9 at Table 4's rate, and its ceiling.
    - tasks: &online [seaquest_ram_episode, qbert_ram_episode, hero_ram_episode]
      rates: [0.3]
      methods: [gail, gail_gce, gail_usn, ril, ril_co, sail_hard, sail_soft]
    - {tasks: *online, rates: [0], methods: [gail]}
    - {tasks: [qbert_ram_early], rates: [0], methods: [bc]}

tasks:
  # Appendix C measures weaker demonstrators, so it needs an expert's checkpoints.
  qbert_ram_early:
    extends: qbert_ram
    expert: {pretrained: false, max_steps: 524288, round_steps: 131072, choice_episodes: 16, weaker_checkpoints: 3}
  # Online, the paper learns from one episode.
  seaquest_ram_episode: {extends: seaquest_ram, recording: {episodes: 1}}
  qbert_ram_episode: {extends: qbert_ram, recording: {episodes: 1}}
  hero_ram_episode: {extends: hero_ram, recording: {episodes: 1}}

training: {hidden: [128, 128]}

methods:
  # Section 5.1 gives lambda_neg = 1 for Atari.
  bcq_usn: {objective: {negative_weight: 1}}
  cql_usn: {objective: {negative_weight: 1}}
  gail_usn: {objective: {negative_weight: 1}}
  gail:
    learner:
      steps: 32768
      round_steps: 32768
      curve_episodes: 1
      agent_noise: recorded
      generator: {n_envs: 8, n_steps: 128, batch_size: 256, n_epochs: 2, learning_rate: 0.0001, clip_range: 0.1}
      discriminator: {hidden: [64], updates: 2}

evaluation: {episodes: 10}

correlation:
  tasks: [qbert_ram, seaquest_ram, hero_ram, qbert_ram_early]
  methods: [bcq, gail]
  optimality: true
  detection_rates: [0.45]
  rows: 500
  rates: [0, 0.2, 0.4, 0.6, 0.8]
