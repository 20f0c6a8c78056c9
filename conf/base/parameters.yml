# The default study. Other folders under conf/ change some of these keys, and are run with
# `kedro run --env FOLDER`. docs/settings.md lists every key.

study:
  tasks: [lunarlander]
  noise: [state_dependent]
  rates: [0, 0.25, 0.35, 0.45, 0.65]
  methods: [bc, bc_gce, bc_usn, bc_relabel]
  seeds: 5
  experts: 5
  baselines: [bc, bc_gce, bc_usn]

training:
  hidden: [64, 64]
  updates: 5000
  batch_size: 128
  learning_rate: 0.001

evaluation:
  episodes: 20

storage:
  root: data

device: auto
