# An expert for each of the paper's seven games, on the console's RAM:
#   kedro run --env ram_experts --pipelines expert_training

study:
  tasks: [assault_ram, alien_ram, air_raid_ram, name_this_game_ram, qbert_ram, seaquest_ram, hero_ram]
  rates: [0]
  methods: [bc]
  baselines: []
  seeds: 1
  experts: 1

tasks:
  qbert_ram:
    environment: {id: ALE/Qbert-v5, kwargs: {obs_type: ram}}
    expert:
      kind: ppo
      # No target: it trains for as long as it gains, and for about an hour of one core at most.
      target_return: 1000000
      patience: 8
      max_steps: 5242880
      round_steps: 262144
      choice_episodes: 64
      weaker_checkpoints: 0
      hidden: [128, 128]
      learning_rate: 0.00025
      n_envs: 16
      n_steps: 128
      batch_size: 512
      n_epochs: 4
      clip_range: 0.1
      ent_coef: 0.01
  assault_ram: {extends: qbert_ram, environment: {id: ALE/Assault-v5}}
  alien_ram: {extends: qbert_ram, environment: {id: ALE/Alien-v5}}
  air_raid_ram: {extends: qbert_ram, environment: {id: ALE/AirRaid-v5}}
  name_this_game_ram: {extends: qbert_ram, environment: {id: ALE/NameThisGame-v5}}
  hero_ram: {extends: qbert_ram, environment: {id: ALE/Hero-v5}}
  # A submarine that never dives never dies.
  seaquest_ram: {extends: qbert_ram, environment: {id: ALE/Seaquest-v5, kwargs: {max_episode_steps: 4500}}}
