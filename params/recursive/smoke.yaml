# Does every path work? A few steps of uptraining, of distillation and of early exits.
base: {context: 64, train_steps: 12, lr: 1e-4, eval_windows: 8, eval_thresholds: [0.5]}
arms:
  full: {loops: 1, lr: 2e-5}
  stepwise: {}
  relaxed_distilled: {after: full, init: average, rank: 16, distill: forward_kl}
  exits: {after: stepwise, exits: aggressive, self_distill: true}
seeds: [0]
