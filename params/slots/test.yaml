# Every kind of model in a few seconds. The tests run each stage on this file.
base:
  modulus: 5
  observe_mod: 2
  slot_dim: 8
  hidden_dim: 16
  factor_dim: 8
  train_max_len: 3
  train_steps: 20
  batch_size: 32
  lr: 0.02
  log_every: 10
  eval_lengths: [2, 4]
  eval_k: [0, 2, 4]
  eval_examples: 16
arms:
  ceiling: {train_steps: 0, long_lengths: [40], long_examples: 4}
  learned_exact: {init_mode: learned, supervision: final_query}
  oracle_neural: {transition_mode: neural}
  multilinear: {init_mode: sinkhorn, transition_mode: multilinear, certify: true}
seeds: [0, 1]
