# Larger moduli, weaker supervision, and the controls on the headline result.
# The base is the headline recipe at p=11. The report groups arms by the start of their names.
section: controls
base:
  modulus: 11
  observe_mod: 4
  init_mode: sinkhorn
  transition_mode: multilinear
  factor_dim: 32
  train_max_len: 8
  train_steps: 600
  batch_size: 128
  lr: 0.05
  lr_decay_share: 0.3
  adam_beta2: 0.98
  weight_decay: 0.03
  eval_lengths: [8, 24]
  eval_k: [24]
  eval_examples: 128
  certify: true
arms:
  modulus_7: {modulus: 7, observe_mod: 3}
  modulus_11: {}
  modulus_12: {modulus: 12}
  modulus_61:
    {modulus: 61, observe_mod: 7, factor_dim: 64, batch_size: 64, train_max_len: 6, train_steps: 1200, seeds: [0]}
  modulus_97:
    {modulus: 97, observe_mod: 8, factor_dim: 96, batch_size: 64, train_max_len: 6, train_steps: 1500}

  final_query_p31:
    modulus: 31
    observe_mod: 5
    factor_dim: 64
    supervision: final_query
    slot_entropy_weight: 0.003
    weight_decay: 0.05
    train_steps: 4000
    curriculum_len: 2
    curriculum_hold: 0.6
    curriculum_growth: 0.3
seeds: [0, 1, 2]
