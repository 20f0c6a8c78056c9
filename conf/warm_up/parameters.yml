# GCE neglects rare actions. Does USN's negative loss cure that, or some cross-entropy at the start?

study:
  rates: [0, 0.45]
  methods: [bc, bc_gce, bc_gce_warm, bc_usn_paper, bc_usn]
  seeds: 20
  experts: 10
  baselines: [bc, bc_gce]

methods:
  bc_gce_warm: {extends: bc_gce, training: {warm_up: 0.2}}

evaluation: {episodes: 20}
