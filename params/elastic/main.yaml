# The headline arms. By the formula, `baseline_longer` costs as much to train as `override`.
# `baseline_deep` runs as many layers as four loops do. A tilted arm draws k = 4 most often.
base:
  {vocabulary: 512, context: 64, width: 64, mlp_width: 192, heads: 2, middle_layers: 1,
   initial_spread: 0.06, batch_size: 32, train_steps: 2000, lr: 12e-3, eval_windows: 1024}
arms:
  baseline: &baseline {loops: 1, update: replace, eval_loops: 1}
  baseline_longer: {<<: *baseline, train_steps: 2850}
  baseline_deep: {<<: *baseline, middle_layers: 4}
  override: &measured {stopper_windows: 1024, eval_cache_windows: 128}
  override_tilted: &tilted {<<: *measured, override: 0.3, loop_weights: [0, 1, 1, 4]}
  one_loop: {loops: 1, pause_share: 0.75, eval_loops: 1}
  late_tilted: {<<: *tilted, after: one_loop}
  late_conditioned: {after: one_loop, conditioning: true}
  conditioned_from_scratch: {conditioning: true}
seeds: [0, 1, 2]
