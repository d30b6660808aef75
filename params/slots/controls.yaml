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
  modulus_257_phase_1: &p257
    modulus: 257
    observe_mod: 16
    factor_dim: 96
    batch_size: 64
    train_max_len: 6
    train_steps: 2000
    eval_examples: 64
    certify: false
    seeds: [0]
  # Phase 1 leaves the constants half learned: each is rare, and a program with few live states
  # gives a noisy gradient. One-step programs keep every state alive.
  modulus_257_phase_2:
    <<: *p257
    after: modulus_257_phase_1
    train_max_len: 1
    batch_size: 160
    train_steps: 500
    lr: 0.03
    lr_decay_share: 0.4
  # One step cannot come first or last: it does not say which slot keeps which value.
  modulus_257:
    {<<: *p257, after: modulus_257_phase_2, train_max_len: 3, train_steps: 350, lr: 0.02, lr_decay_share: 0.5}

  final_query_batch_128: &query
    modulus: 31
    observe_mod: 5
    factor_dim: 64
    supervision: final_query
    slot_entropy_weight: 0.003
    weight_decay: 0.05
    train_steps: 3000
    # Programs of no steps show the initializer alone, and the first steps are learned on top of it.
    train_min_len: 0
    curriculum_len: 2
    curriculum_hold: 0.5
    curriculum_growth: 0.3
  # The training loss above rises as programs grow, so this one has less noise in its gradient.
  final_query_p31: {<<: *query, batch_size: 256, train_max_len: 4}

  # The recipe or the architecture? Rates come from tuning.yaml.
  recipe_no_gain: {<<: &p31 {modulus: 31, observe_mod: 5, factor_dim: 64, train_steps: 800}, copy_gain: false}
  recipe_sinkhorn_mlp: &mlp31
    {<<: *p31, transition_mode: neural, copy_gain: true, slot_dim: 64, hidden_dim: 160, lr: 0.005,
     seeds: [0, 1]}
  recipe_oracle_mlp: {<<: *mlp31, init_mode: oracle}

  cross_oracle_multilinear: {init_mode: oracle}
  cross_learned_multilinear: {<<: &learned {init_mode: learned, slot_dim: 32, hidden_dim: 96}}
  cross_sinkhorn_multilinear: {}
  cross_oracle_mlp:
    {<<: &mlp {transition_mode: neural, copy_gain: true, slot_dim: 32, hidden_dim: 96, lr: 0.015}, init_mode: oracle}
  cross_learned_mlp: {<<: [*mlp, *learned]}
  cross_sinkhorn_mlp: *mlp
  cross_learned_exact: {<<: *learned, transition_mode: exact, lr: 0.015}
  cross_sinkhorn_exact: {transition_mode: exact}
  other_routed: {transition_mode: routed}
  other_gru: {transition_mode: gru, slot_dim: 16, hidden_dim: 70, train_steps: 900, lr: 0.05, certify: false}

  width_modular_4: {factor_dim: 4}
  width_modular_8: {factor_dim: 8}
  width_modular_16: {factor_dim: 16}
  width_modular_32: {}
  width_latin_8: {latin_seed: 0, factor_dim: 8}
  width_latin_16: {latin_seed: 0, factor_dim: 16}
  width_latin_32: {latin_seed: 0}
  width_latin_64: {latin_seed: 0, factor_dim: 64}
  width_latin_128: {latin_seed: 0, factor_dim: 128}

  holdout_10: &holdout {<<: *p31, init_mode: oracle, holdout_share: 0.1, seeds: [0, 1]}
  holdout_30: {<<: *holdout, holdout_share: 0.3}
  holdout_60: {<<: *holdout, holdout_share: 0.6}
  holdout_latin_30: {latin_seed: 0, factor_dim: 64, init_mode: oracle, holdout_share: 0.3, seeds: [0, 1]}

  capacity_6: {slot_capacity: 6}
  capacity_9: {slot_capacity: 9}
  capacity_11: {}
  capacity_16: {slot_capacity: 16}

  # The original's oracle: soft slots, which leak.
  soft_oracle:
    {<<: *p31, init_mode: oracle, transition_mode: exact, init_logit_scale: 8, train_steps: 0,
     long_lengths: [96, 192], certify: false, seeds: [0]}

  # pilot_oracle_init_neural_full_belief, held to float32.
  float32_pilot_neural:
    precision: float32
    init_mode: oracle
    transition_mode: neural
    hidden_dim: 160
    train_max_len: 6
    train_steps: 900
    batch_size: 512
    lr: 1.5e-3
    lr_decay_share: 0
    adam_beta2: 0.999
    weight_decay: 1e-4
    slot_entropy_weight: 0.001
    eval_lengths: [12]
    eval_examples: 512
    certify: false
seeds: [0, 1, 2]
