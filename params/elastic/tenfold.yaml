# main.yaml's model and rate on ten times its tokens. Do loops gain at all, and do mixed depths keep
# the gain? `fixed_1` has the looped models' gated update, and never loops.
# The published runs take `--set text=gcide`.
section: tenfold
base:
  {vocabulary: 512, context: 64, width: 64, mlp_width: 192, heads: 2, middle_layers: 1,
   initial_spread: 0.06, batch_size: 32, train_steps: 20000, lr: 12e-3, eval_windows: 1024,
   log_every: 200}
arms:
  baseline: {loops: 1, update: replace, eval_loops: 1}
  fixed_1: {sampling: fixed, loops: 1, eval_loops: 1}
  fixed_4: {sampling: fixed}
  override: {}
seeds: [0, 1, 2]
