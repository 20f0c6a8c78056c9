# The learning rate of `pick_and_place`: the one with the best success rate over both methods.
# The labels are clean, so bc stands for bc_relabel. The recording and the seeds are not the study's.

study:
  tasks: [pick_and_place_tuning]
  noise: [offset]
  rates: [0]
  methods: [bc, bc_huber]
  seeds: [1000, 1001, 1002]
  experts: 1
  baselines: [bc]
  vary:
    training.learning_rate: [0.001, 0.003, 0.01]

tasks:
  pick_and_place_tuning: {extends: pick_and_place, recording: {seed: 1000}}

training:
  early_stopping_below: 0

evaluation:
  episodes: 32
