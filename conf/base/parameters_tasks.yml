# A task is an environment with an expert, or a file of recordings. Studies that name the same
# task share its expert and recordings, so give a variant a name of its own.

tasks:
  cartpole:
    environment: {id: CartPole-v1}
    expert:
      kind: ppo
      target_return: 495
      max_steps: 200000
      round_steps: 8192
      n_envs: 8
      n_steps: 128
      gamma: 0.98
      gae_lambda: 0.8

  endless_cartpole:
    environment: {id: usn/EndlessCartPole-v0}
    expert:
      kind: ppo
      target_return: 495
      max_steps: 400000
      round_steps: 8192
      n_steps: 64
      gamma: 0.98
      gae_lambda: 0.8

  acrobot:
    environment: {id: Acrobot-v1}
    expert:
      kind: dqn
      target_return: -85
      max_steps: 150000
      hidden: [128, 128]

  lunarlander:
    environment: {id: LunarLander-v3}
    expert:
      kind: ppo
      target_return: 240
      max_steps: 1000000
      round_steps: 32768
      gamma: 0.999
      gae_lambda: 0.98
      ent_coef: 0.01

  lunarlander_dqn:
    environment: {id: LunarLander-v3}
    expert:
      kind: dqn
      target_return: 230
      choice_episodes: 100  # Its returns have a long tail, and fewer episodes pick lucky rounds.
      max_steps: 500000
      hidden: [128, 128]
      gamma: 0.995
      learning_rate: 0.0005
      target_interval: 250

  # Continuous actions. Pendulum's settings start from RL Baselines3 Zoo's.
  pendulum:
    environment: {id: Pendulum-v1}
    expert:
      kind: ppo
      target_return: -175
      choice_episodes: 96  # A return depends mostly on where the pendulum starts.
      max_steps: 300000
      round_steps: 16384
      n_epochs: 10
      gamma: 0.9

  lunarlander_continuous:
    environment: {id: LunarLanderContinuous-v3}
    expert:
      kind: ppo
      target_return: 240
      max_steps: 1500000
      round_steps: 32768
      gamma: 0.999
      gae_lambda: 0.98
      ent_coef: 0.01

  # A simulated arm, with a scripted expert. It needs the `robot` extra.
  pick_and_place:
    environment: {id: usn/FetchPickAndPlace-v0}
    expert: {kind: usn.experts.pick_and_place.pick_and_place, wobble: 0.1}
    recording: {episodes: 100}

  # A small network and a modest target, for a CPU. conf/atari_paper has the full-size experts.
  seaquest:
    # A submarine that never dives never dies. The expert's games end well before this.
    environment: {id: ALE/Seaquest-v5, kwargs: {max_episode_steps: 3000}}
    expert:
      kind: ppo
      target_return: 450
      max_steps: 1000000
      round_steps: 40960
      choice_episodes: 12
      channels: [16, 32]
      hidden: [256]
      learning_rate: 0.0005
      n_envs: 8
      n_steps: 128
      n_epochs: 3
      clip_range: 0.1
      ent_coef: 0.01
    training: {channels: [16, 32], hidden: [256], updates: 1500, batch_size: 32, learning_rate: 0.001}
    online:
      steps: 32768
      round_steps: 16384
      generator: {n_envs: 8, n_steps: 128, batch_size: 256, n_epochs: 2, learning_rate: 0.0001, clip_range: 0.1}
      discriminator: {hidden: [64], updates: 2}

  # The paper's seven games, from the console's RAM. An expert trains for as long as it gains, and
  # for about an hour of one core at most. One that is `pretrained` comes with usn.
  assault_ram:
    environment: {id: ALE/Assault-v5, kwargs: {obs_type: ram}}
    expert:
      kind: ppo
      pretrained: true
      target_return: null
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
  alien_ram: {extends: assault_ram, environment: {id: ALE/Alien-v5}}
  air_raid_ram: {extends: assault_ram, environment: {id: ALE/AirRaid-v5}}
  name_this_game_ram: {extends: assault_ram, environment: {id: ALE/NameThisGame-v5}}
  qbert_ram: {extends: assault_ram, environment: {id: ALE/Qbert-v5}}
  hero_ram: {extends: assault_ram, environment: {id: ALE/Hero-v5}}
  # A submarine that never dives never dies.
  seaquest_ram:
    extends: assault_ram
    environment: {id: ALE/Seaquest-v5, kwargs: {max_episode_steps: 4500}}
