# The default study. Other folders under conf/ change some of these keys, and are run with
# `kedro run --env FOLDER`. docs/settings.md lists every key.

# Its budget goes to the paper's main rate, and to seeds, which move a return more than episodes do.
study:
  tasks: [lunarlander]
  noise: [state_dependent]
  rates: [0.45]
  methods: [bc, bc_gce, bc_usn, bc_relabel]
  seeds: 30
  experts: 5
  baselines: [bc]

training:
  hidden: [64, 64]
  updates: 5000
  batch_size: 128
  learning_rate: 0.001

evaluation:
  episodes: 5

storage:
  root: data

device: auto
