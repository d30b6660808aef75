# The search behind the rates in controls.yaml. It has a seed and evaluation programs of its own.
section: tuning
base:
  modulus: 11
  observe_mod: 4
  init_mode: sinkhorn
  factor_dim: 32
  slot_dim: 32
  hidden_dim: 96
  train_max_len: 8
  train_steps: 600
  batch_size: 128
  lr_decay_share: 0.3
  adam_beta2: 0.98
  weight_decay: 0.03
  eval_lengths: [24]
  eval_k: [24]
  eval_examples: 64
  eval_seed: 1
arms:
  multilinear_p11_lr0.005: {transition_mode: multilinear, lr: 0.005}
  multilinear_p11_lr0.015: {transition_mode: multilinear, lr: 0.015}
  multilinear_p11_lr0.05: {transition_mode: multilinear, lr: 0.05}
  mlp_p11_lr0.005: &mlp {transition_mode: neural, copy_gain: true, lr: 0.005}
  mlp_p11_lr0.015: {<<: *mlp, lr: 0.015}
  mlp_p11_lr0.05: {<<: *mlp, lr: 0.05}
  gru_p11_lr0.005: &gru {transition_mode: gru, slot_dim: 16, hidden_dim: 70, train_steps: 900, lr: 0.005}
  gru_p11_lr0.015: {<<: *gru, lr: 0.015}
  gru_p11_lr0.05: {<<: *gru, lr: 0.05}
  mlp_p31_lr0.005: &mlp31
    {<<: *mlp, modulus: 31, observe_mod: 5, factor_dim: 64, slot_dim: 64, hidden_dim: 160, train_steps: 800}
  mlp_p31_lr0.0015: {<<: *mlp31, lr: 0.0015}
  mlp_p31_lr0.015: {<<: *mlp31, lr: 0.015}
  mlp_p31_lr0.05: {<<: *mlp31, lr: 0.05}
  final_query_batch_128: &query
    {transition_mode: multilinear, modulus: 31, observe_mod: 5, factor_dim: 64, supervision: final_query,
     lr: 0.05, weight_decay: 0.05, slot_entropy_weight: 0.003, train_steps: 3000, train_min_len: 0,
     curriculum_len: 2, curriculum_hold: 0.5, curriculum_growth: 0.3, certify: true, seeds: [100, 101]}
  final_query_batch_256: {<<: *query, batch_size: 256, train_max_len: 4, seeds: [100]}
seeds: [100]
