# Which rate suits each kind of model? Each gets three, scored on validation documents.
base: {train_steps: 300, eval_split: validation, eval_windows: 128, eval_loops: [1, 2, 3, 4]}
arms:
  baseline_1e-3: &baseline {loops: 1, update: replace, eval_loops: 1, lr: 1e-3}
  baseline_3e-3: {<<: *baseline, lr: 3e-3}
  baseline_1e-2: {<<: *baseline, lr: 1e-2}
  override_1e-3: {lr: 1e-3}
  override_3e-3: {lr: 3e-3}
  override_1e-2: {lr: 1e-2}
seeds: [0]
