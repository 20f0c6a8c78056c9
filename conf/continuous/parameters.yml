# Continuous actions: squared error, a robust loss and repair, on clean labels and under faults.
# A rate is the share of the episodes that a fault touches. Those that last a whole episode stay
# under half, since a repair takes the majority for right.

study:
  tasks: [pendulum, lunarlander_continuous]
  noise: [reversed, recalibrated]
  rates: [0.3]
  methods: [bc, bc_huber, bc_relabel]
  seeds: 5
  baselines: [bc, bc_huber]
  also:
    - {noise: [reversed], rates: [0]}
    - {noise: [frozen, spikes], rates: [1]}
    - {noise: [mixed], rates: [0.45]}
    - {tasks: [lunarlander_continuous], noise: [swapped]}

# The sizes were chosen on Pendulum, with seeds from 1000, to cost bc a third of its return or more.
noise_kinds:
  reversed: {kind: sign, channel: all}
  recalibrated: {kind: offset, channel: all, size: 3, shared: true, consecutive: true}
  frozen: {kind: stuck, channel: all, shortest: 40, longest: 80}
  spikes: {kind: scattered, channel: all, share: 0.4}
  mixed:
    kind: one_of
    faults:
      - {kind: sign, channel: all}
      - {kind: offset, channel: all, size: 3, shared: true}
      - {kind: lag, rows: 8}

evaluation: {episodes: 20}
