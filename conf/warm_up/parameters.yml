# Whether GCE neglects rare actions, and whether some cross-entropy at the start cures that.

study:
  rates: [0, 0.45]
  methods: [bc, bc_gce, bc_usn, bc_gce_warm, bc_usn_warm]

methods:
  bc_gce_warm: {extends: bc_gce, training: {warm_up: 0.2}}
  bc_usn_warm: {extends: bc_usn, training: {warm_up: 0.2}}
