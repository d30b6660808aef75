# Does it hold across seeds? The original's three main variants, the fully learned MLP that it
# never ran, and the headline arm.
base:
  modulus: 31
  observe_mod: 5
  observe_prob: 0.3
  train_max_len: 8
  batch_size: 512
  slot_dim: 96
  slot_entropy_weight: 0.001
  log_every: 50
  eval_lengths: [4, 8, 12, 16, 24]
  eval_k: [0, 1, 2, 4, 8, 12, 16, 24]
  eval_examples: 512
arms:
  main_oracle_init_exact_ceiling:
    {train_steps: 0, long_lengths: [192, 1000]}
  main_oracle_init_neural_full_belief:
    {transition_mode: neural, hidden_dim: 224, train_steps: 1200, lr: 1.2e-3}
  main_learned_init_exact_final_query:
    {init_mode: learned, supervision: final_query, hidden_dim: 192, train_steps: 900, lr: 1.5e-3}
  main_learned_init_neural_full_belief:
    {init_mode: learned, transition_mode: neural, hidden_dim: 224, train_steps: 1200, lr: 1.2e-3}
  main_sinkhorn_init_multilinear_full_belief:
    init_mode: sinkhorn
    transition_mode: multilinear
    factor_dim: 64
    train_steps: 800
    batch_size: 128
    lr: 0.05
    lr_decay_share: 0.3
    adam_beta2: 0.98
    weight_decay: 0.03
    slot_entropy_weight: 0
    long_lengths: [192, 1000]
    certify: true
seeds: [0, 1, 2, 3, 4]
