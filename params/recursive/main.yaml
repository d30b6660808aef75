# The headline arms on one budget of tokens, and then early exits. Each rate won its kind's pilot.
# The ranks keep the parameters outside the embeddings under 65% of the source's; four layers have 67%.
base: {model: distilbert/distilgpt2, train_steps: 112, lr: 1e-4, eval_windows: 48}
arms:
  full: {loops: 1}
  scratch: {recursive: false, layers: 4, init: random, lr: 3e-4}
  stepwise: {lr: 3e-4}
  relaxed_distilled: {init: average, rank: 72, own_norms: true, after: full, distill: forward_kl}
  split: &split {init: split, rank: 168, ffn_rank: 0, own_norms: true}
  fitted: {init: fitted, rank: 72, own_norms: true, seeds: [0]}
  exits_weighted: &exits
    {<<: *split, after: split, exits: weighted, train_steps: 32, eval_windows: 16, seeds: [0]}
  exits_aggressive: {<<: *exits, exits: aggressive}
  exits_aggressive_distilled: {<<: *exits, exits: aggressive, self_distill: true}
  exits_weighted_distilled: {<<: *exits, self_distill: true}
  exits_strict:
    {after: stepwise, exits: weighted, self_distill: true, train_steps: 32, eval_windows: 16, seeds: [0]}
seeds: [0, 1, 2]
