# The fold of gpt2 in larger.yaml learns to leave early. `slotlib bench gate` then serves it, at a
# threshold that it chooses from these validation scores.
section: gate
base:
  model: openai-community/gpt2
  init: fitted
  rank: 72
  own_norms: true
  match: true
  text: samples
  repeats: 0.3
  gaps: 0.5
  batch_size: 2
  lr: 1e-4
  precision: bfloat16
  eval_split: validation
  eval_windows: 6
arms:
  fitted: {train_steps: 160, distill: forward_kl, teacher: source, text_weight: 0, state_weight: 5}
  weighted: &exits
    {after: fitted, exits: weighted, self_distill: true, train_steps: 64,
     eval_thresholds: [0.5, 0.7, 0.8, 0.9]}
  aggressive: {<<: *exits, exits: aggressive}
seeds: [0]
