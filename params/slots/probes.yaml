# Idle steps and swaps, for the report's last chapter. The recipes are those of the pilot, main and
# controls. The seeds are new, since published runs keep no weights.
section: probes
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
  eval_lengths: [8]
  eval_k: [8]
  eval_examples: 64
  long_examples: 128
  idle_steps: [0, 2, 8, 32, 128, 512]
arms:
  multilinear_p31: {modulus: 31, observe_mod: 5, factor_dim: 64, train_steps: 800}
  multilinear: {}
  oracle_mlp:
    {init_mode: oracle, transition_mode: neural, hidden_dim: 160, train_max_len: 6, train_steps: 900,
     batch_size: 512, lr: 1.5e-3, lr_decay_share: 0, adam_beta2: 0.999, weight_decay: 1e-4,
     slot_entropy_weight: 0.001}
  sinkhorn_mlp: {transition_mode: neural, copy_gain: true, slot_dim: 32, hidden_dim: 96, lr: 0.015}
  routed: {transition_mode: routed}
  gru: {transition_mode: gru, slot_dim: 16, hidden_dim: 70, train_steps: 900}
seeds: [5, 6, 7]
