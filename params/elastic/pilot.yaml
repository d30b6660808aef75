# Which rate suits each kind of model? Each gets four, scored on validation documents.
base:
  {vocabulary: 512, context: 64, width: 64, mlp_width: 192, heads: 2, middle_layers: 1,
   initial_spread: 0.06, batch_size: 32, train_steps: 400,
   eval_split: validation, eval_windows: 512, eval_loops: [1, 2, 3, 4]}
arms:
  baseline_3e-3: &baseline {loops: 1, update: replace, eval_loops: 1, lr: 3e-3}
  baseline_6e-3: {<<: *baseline, lr: 6e-3}
  baseline_12e-3: {<<: *baseline, lr: 12e-3}
  baseline_24e-3: {<<: *baseline, lr: 24e-3}
  override_3e-3: {lr: 3e-3}
  override_6e-3: {lr: 6e-3}
  override_12e-3: {lr: 12e-3}
  override_24e-3: {lr: 24e-3}
seeds: [0]
