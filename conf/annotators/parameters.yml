# Recordings that simulated annotators label, in part and in disagreement, and recordings of mixed
# demonstrators. `bc` learns from the labelled steps alone, or from the annotators' majority vote.

study:
  tasks: [lunarlander_short]
  noise: [unlabelled]
  rates: [0, 0.97, 0.99, 0.995, 0.9975]  # All 12,000 labels, and 360, 120, 60 and 30 of them.
  methods: [bc, bc_relabel]
  seeds: 5
  experts: 5
  baselines: [bc]
  also:
    # As many labels, of the rows that the audit asks for.
    - {rates: [1], methods: [bc_chosen_360, bc_chosen_120, bc_chosen_60, bc_chosen_30]}
    # The three annotators err on 10%, 30% and 50% of their labels.
    - noise: [annotators, annotators_by_state, annotators_shared, annotators_in_part]
      rates: [0.3]
      methods: [bc, bc_dawid_skene, bc_crowdlab, bc_relabel]
    - tasks: [lunarlander_mixed]
      noise: [symmetric]
      rates: [0]
      methods: [bc, bc_gce, bc_usn, bc_relabel, gail, ril_co, sail_soft]

tasks:
  lunarlander_short: {extends: lunarlander, recording: {steps: 12000}}
  lunarlander_mixed:
    extends: lunarlander
    recording: {steps: 12000, weaker: 0.5}
    online: {discriminator: {gradient_penalty: 0}}

noise_kinds:
  annotators_by_state: {kind: annotators, mistakes: by_state}
  annotators_shared: {kind: annotators, mistakes: shared}
  annotators_in_part: {kind: annotators, labelled: 0.1}

methods:
  bc_chosen_360: {extends: bc, repair: {trusted_rows: 360}}
  bc_chosen_120: {extends: bc, repair: {trusted_rows: 120}}
  bc_chosen_60: {extends: bc, repair: {trusted_rows: 60}}
  bc_chosen_30: {extends: bc, repair: {trusted_rows: 30}}
  gail: {learner: {steps: 393216, round_steps: 49152}}

evaluation: {episodes: 20}
