# The headline arms on one budget of tokens, and then early exits. In the default model, rank 48
# keeps the parameters outside the embeddings under 65% of the source's.
base: {train_steps: 600}
arms:
  full: {loops: 1, lr: 3e-5}
  scratch: {recursive: false, init: random}
  stepwise: {}
  relaxed: &relaxed {init: average, rank: 48, own_norms: true}
  relaxed_distilled: {<<: *relaxed, after: full, distill: forward_kl}
  exits_weighted: &exits {after: stepwise, exits: weighted, train_steps: 120, lr: 1e-4, seeds: [0]}
  exits_weighted_distilled: {<<: *exits, self_distill: true}
  exits_aggressive: {<<: *exits, exits: aggressive}
  exits_aggressive_distilled: {<<: *exits, exits: aggressive, self_distill: true}
seeds: [0, 1, 2]
