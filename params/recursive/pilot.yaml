# Which rate suits each kind of model? Each gets three, scored on validation documents.
base: {model: distilbert/distilgpt2, train_steps: 16, eval_split: validation, eval_windows: 12}
arms:
  full_1e-4: {loops: 1, lr: 1e-4}
  full_3e-4: {loops: 1, lr: 3e-4}
  full_1e-3: {loops: 1, lr: 1e-3}
  scratch_1e-4: &scratch {recursive: false, layers: 4, init: random, lr: 1e-4}
  scratch_3e-4: {<<: *scratch, lr: 3e-4}
  scratch_1e-3: {<<: *scratch, lr: 1e-3}
  stepwise_1e-4: {lr: 1e-4}
  stepwise_3e-4: {lr: 3e-4}
  stepwise_1e-3: {lr: 1e-3}
  relaxed_1e-4: &relaxed {init: average, rank: 72, own_norms: true, lr: 1e-4}
  relaxed_3e-4: {<<: *relaxed, lr: 3e-4}
  relaxed_1e-3: {<<: *relaxed, lr: 1e-3}
  split_untrained: &split {init: split, rank: 168, ffn_rank: 0, own_norms: true, train_steps: 0}
  split_1e-4: &trained {<<: *split, after: split_untrained, train_steps: 16, lr: 1e-4}
  split_3e-4: {<<: *trained, lr: 3e-4}
  split_1e-3: {<<: *trained, lr: 1e-3}
seeds: [0]
