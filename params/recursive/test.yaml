# Every path in a few steps. The tests run each stage on this file, with a tiny random model.
base: {context: 16, batch_size: 2, train_steps: 2, eval_windows: 2, eval_thresholds: [0.5]}
arms:
  full: {loops: 1}
  stepwise: {}
  relaxed_distilled: {after: full, init: average, rank: 4, distill: forward_kl}
  exits: {after: stepwise, exits: aggressive, self_distill: true}
seeds: [0]
