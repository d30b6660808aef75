# The headline arms. By the formula, `baseline_longer` costs as much to train as `override`.
# `baseline_deep` runs as many layers as four loops do.
base: {train_steps: 1200}
arms:
  baseline: &baseline {loops: 1, update: replace, eval_loops: 1}
  baseline_longer: {<<: *baseline, train_steps: 1965}
  baseline_deep: {<<: *baseline, middle_layers: 8}
  override: &measured {stopper_windows: 1024, eval_cache_windows: 32}
  one_loop: {loops: 1, pause_share: 0.75, eval_loops: 1}
  late_conditioned: {<<: *measured, after: one_loop, conditioning: true}
  conditioned_from_scratch: {conditioning: true}
seeds: [0, 1, 2]
