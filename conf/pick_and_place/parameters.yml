# Does repair make a robot succeed? A simulated arm learns to grasp a block and carry it to a goal,
# from a clean recording and from one with a fault in 35% of its episodes.
# It needs the `robot` extra, which `make run STUDY=pick_and_place` installs.

study:
  tasks: [pick_and_place]
  noise: [offset, gain, gripper_reversed, dy_reversed, swapped, lag, stuck]
  rates: [0.35]
  methods: [bc, bc_huber, bc_relabel]
  seeds: 5
  experts: 1
  baselines: [bc, bc_huber]
  also:
    - {noise: [offset], rates: [0]}  # The clean recording.

# Every touched episode has the same fault, as after one wrong calibration or wiring.
# An offset's size is in standard deviations. An episode has 50 rows.
noise_kinds:
  offset: {kind: offset, channel: dx, size: 2, direction: up}
  gain: {kind: gain, channel: dz, size: 2}
  gripper_reversed: {kind: sign, channel: gripper}
  dy_reversed: {kind: sign, channel: dy}
  swapped: {kind: swapped, channels: [dx, dy]}
  lag: {kind: lag, rows: 4}
  stuck: {kind: stuck, channel: all, shortest: 10, longest: 20}

# One learning rate for all the methods, from `--env pick_and_place_tuning`.
training:
  learning_rate: 0.003
  early_stopping_below: 0

evaluation:
  episodes: 50
