# The variants whose published figure lies outside the range of our five seeds, again with the
# original's seed. That gives its initial weights exactly, though not its training programs.
section: original_seed
base:
  slot_entropy_weight: 0.001
  log_every: 50
  batch_size: 512
arms:
  seed83_smoke_oracle_init_neural_transition:
    {modulus: 7, observe_mod: 3, observe_prob: 0.4, train_max_len: 3, transition_mode: neural, slot_dim: 48,
     train_steps: 500, batch_size: 256, lr: 1.5e-3, eval_lengths: [3], eval_k: [3], eval_examples: 128}
  seed83_pilot_learned_init_exact_full_belief:
    {init_mode: learned, train_steps: 1400, lr: 2e-3}
seeds: [83]
