# A method is a learner plus an objective. `extends` starts from another method, and `training`
# overrides the shared budget. docs/method.md gives the defaults and the reasons for them.

methods:
  bc:
    learner: {kind: bc}
    objective: {kind: ce}
  bc_gce: {extends: bc, objective: {kind: gce}}
  bc_usn: {extends: bc, objective: {kind: usn}}
  # With the weight that the paper's section 5.1 gives for control tasks.
  bc_usn_paper: {extends: bc_usn, objective: {negative_weight: 0.01}}
  bc_smoothing: {extends: bc, objective: {smoothing: 0.1}}
  # For continuous actions, on which bc minimises squared error.
  bc_huber: {extends: bc, objective: {kind: huber}}

  # Other ways to learn from noisy labels. They come in through the same door as yours would.
  bc_sce: {extends: bc, objective: {kind: usn.baselines.SymmetricCE}}
  bc_nce_rce: {extends: bc, objective: {kind: usn.baselines.NormalisedCEWithReverseCE}}
  bc_forward: {extends: bc, learner: {kind: usn.baselines.ForwardCorrection}}
  bc_small_loss: {extends: bc, learner: {kind: usn.baselines.SmallLossSelection}}
  bc_coteaching: {extends: bc, learner: {kind: usn.baselines.CoTeaching}}
  bc_elr: {extends: bc, learner: {kind: usn.baselines.EarlyLearningRegularisation}}
  bc_oracle: {extends: bc, oracle: true}

  bc_relabel: {extends: bc, repair: {}}
  bc_relabel_trusted: {extends: bc, repair: {trusted_rows: 200}}
  bc_relabel_probe: {extends: bc, repair: {probe_steps: 10000}}
  bc_relabel_uniform: {extends: bc, repair: {assume_uniform_rate: true}}
  bc_dawid_skene: {extends: bc, repair: {by: dawid_skene}}
  bc_crowdlab: {extends: bc, repair: {by: crowdlab}}

  # The offline methods' learning rate is the one that `--env tuning` chose for each.
  bcq:
    learner: {kind: bcq}
    objective: {kind: ce}
    training: {batch_size: 64, learning_rate: 0.003}
  bcq_gce: {extends: bcq, objective: {kind: gce}}
  bcq_usn: {extends: bcq, objective: {kind: usn}}
  bcq_usn_pc: {extends: bcq_usn, objective: {negative: pc}}
  bcq_usn_mc_dropout:
    extends: bcq_usn
    objective: {threshold: mc_dropout}
    training: {dropout: 0.1}
  uwac:
    extends: bcq
    learner: {uwac_beta: 0.5}
    training: {dropout: 0.1}

  cql:
    learner: {kind: cql}
    objective: {kind: ce}
    training: {batch_size: 64, learning_rate: 0.003}
  cql_gce: {extends: cql, objective: {kind: gce}}
  cql_usn: {extends: cql, objective: {kind: usn}}

  # The online methods differ only in the discriminator's loss and the objective of their start.
  gail:
    learner:
      kind: gail
      generator: {schedule: linear}
      discriminator: {one_sided_penalty: true}
    objective: {kind: ce}
  gail_gce: {extends: gail, objective: {kind: gce}}
  gail_usn: {extends: gail, objective: {kind: usn}}
  gail_usn_paper: {extends: gail_usn, objective: {negative_weight: 0.01}}
  ril:
    extends: gail
    # At its authors' share of 0.5 it takes a whole action for noise; see docs/online.md.
    learner: {discriminator: {loss: ril, gradient_penalty: 10, pseudo_label_share: 0.1}}
  ril_co: {extends: ril, learner: {discriminator: {loss: ril_co, pool: 640}}}
  sail_hard:
    extends: gail
    learner: {discriminator: {loss: sail_hard, gradient_penalty: 10, pool: 1024}}
  sail_soft: {extends: sail_hard, learner: {discriminator: {loss: sail_soft}}}
  # Controls, which start from a robust clone as gail_usn does.
  ril_gce: {extends: ril, objective: {kind: gce}}
  ril_co_gce: {extends: ril_co, objective: {kind: gce}}
  sail_hard_gce: {extends: sail_hard, objective: {kind: gce}}
  sail_soft_gce: {extends: sail_soft, objective: {kind: gce}}

  dagger:
    learner: {kind: dagger}
    objective: {kind: ce}
