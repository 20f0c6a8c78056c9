# The whole chain on a small task, to see that everything works.

study:
  tasks: [cartpole_quick]
  rates: [0, 0.25, 0.45]
  methods: [bc, bc_gce, bc_usn]
  seeds: 3
  experts: 1
  baselines: [bc, bc_gce, bc_usn]

tasks:
  cartpole_quick:
    environment: {id: CartPole-v1}
    expert:
      kind: ppo
      target_return: 400
      max_steps: 60000
      round_steps: 1024
      choice_episodes: 10
      n_envs: 8
      n_steps: 128
      gamma: 0.98
      gae_lambda: 0.8
    recording: {steps: 10000}

training: {updates: 1000}
evaluation: {episodes: 5}
correlation: {seeds: 3, rows: 500, optimality: true, detection_rates: [0.25]}
