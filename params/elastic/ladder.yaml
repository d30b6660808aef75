# The sizes below and above main.yaml, whose width is 64, on the same tokens. The rate falls with the
# width, and the spread with its root. The published runs take `--set text=gcide`.
section: ladder
base:
  {vocabulary: 512, context: 64, middle_layers: 1, batch_size: 32, train_steps: 2000,
   eval_windows: 1024, eval_loops: [1, 2, 3, 4]}
arms:
  override_32: &small {width: 32, mlp_width: 96, heads: 1, initial_spread: 0.085, lr: 24e-3}
  baseline_32: {<<: *small, loops: 1, update: replace, eval_loops: 1}
  override_128: &large
    {width: 128, mlp_width: 384, heads: 4, initial_spread: 0.042, lr: 6e-3, precision: bfloat16}
  baseline_128: {<<: *large, loops: 1, update: replace, eval_loops: 1}
seeds: [0, 1, 2]
