# Which rate suits each kind of model? Each gets three, scored on validation documents.
base: {train_steps: 40, eval_split: validation, eval_windows: 24}
arms:
  full_1e-5: {loops: 1, lr: 1e-5}
  full_3e-5: {loops: 1, lr: 3e-5}
  full_1e-4: {loops: 1, lr: 1e-4}
  stepwise_1e-4: {lr: 1e-4}
  stepwise_3e-4: {lr: 3e-4}
  stepwise_1e-3: {lr: 1e-3}
  relaxed_1e-4: {init: average, rank: 48, own_norms: true, lr: 1e-4}
  relaxed_3e-4: {init: average, rank: 48, own_norms: true, lr: 3e-4}
  relaxed_1e-3: {init: average, rank: 48, own_norms: true, lr: 1e-3}
  scratch_1e-4: {recursive: false, init: random, lr: 1e-4}
  scratch_3e-4: {recursive: false, init: random, lr: 3e-4}
  scratch_1e-3: {recursive: false, init: random, lr: 1e-3}
seeds: [0]
