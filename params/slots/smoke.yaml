# Does every path work? The original's five smoke variants, and the headline recipe in small.
base:
  modulus: 7
  observe_mod: 3
  observe_prob: 0.4
  train_max_len: 3
  slot_entropy_weight: 0.001
  log_every: 50
  eval_lengths: [2, 3]
  eval_k: [0, 1, 2, 3]
  eval_examples: 128
arms:
  smoke_oracle_init_exact_transition:
    {train_steps: 0}
  smoke_learned_init_exact_transition:
    {init_mode: learned, slot_dim: 32, hidden_dim: 64, train_steps: 200, batch_size: 128, lr: 3e-3}
  smoke_oracle_init_neural_transition:
    {transition_mode: neural, slot_dim: 48, train_steps: 500, lr: 1.5e-3}
  smoke_learned_init_neural_transition:
    {init_mode: learned, transition_mode: neural, slot_dim: 48, train_steps: 700, lr: 1.5e-3}
  smoke_learned_init_exact_final_query:
    {init_mode: learned, supervision: final_query, slot_dim: 32, hidden_dim: 64, train_steps: 700, lr: 3e-3}
  smoke_sinkhorn_init_multilinear_full_belief:
    init_mode: sinkhorn
    transition_mode: multilinear
    factor_dim: 32
    train_steps: 400
    batch_size: 128
    lr: 0.05
    lr_decay_share: 0.3
    adam_beta2: 0.98
    weight_decay: 0.03
    slot_entropy_weight: 0
    certify: true
seeds: [0, 1, 2, 3, 4]
