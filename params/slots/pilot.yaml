# What deserves scaling? The original's four pilot variants, and the headline recipe.
base:
  modulus: 11
  observe_mod: 4
  observe_prob: 0.3
  train_max_len: 6
  batch_size: 512
  slot_dim: 64
  slot_entropy_weight: 0.001
  log_every: 50
  eval_lengths: [3, 6, 9, 12]
  eval_k: [0, 1, 2, 3, 6, 9, 12]
  eval_examples: 512
arms:
  pilot_learned_init_exact_full_belief:
    {init_mode: learned, hidden_dim: 128, train_steps: 1400, lr: 2e-3}
  pilot_oracle_init_neural_full_belief:
    {transition_mode: neural, hidden_dim: 160, train_steps: 900, lr: 1.5e-3}
  pilot_learned_init_neural_full_belief:
    {init_mode: learned, transition_mode: neural, hidden_dim: 160, train_steps: 1100, lr: 1.5e-3}
  pilot_learned_init_exact_final_query:
    {init_mode: learned, supervision: final_query, hidden_dim: 128, train_steps: 900, lr: 2e-3}
  pilot_sinkhorn_init_multilinear_full_belief:
    init_mode: sinkhorn
    transition_mode: multilinear
    factor_dim: 32
    train_steps: 600
    batch_size: 128
    lr: 0.05
    lr_decay_share: 0.3
    adam_beta2: 0.98
    weight_decay: 0.03
    slot_entropy_weight: 0
    certify: true
seeds: [0, 1, 2, 3, 4]
