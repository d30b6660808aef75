# Multi-hop lookup, on which depth must matter. `baseline_longer` costs as much as `override`.
section: hops
base:
  {task: hops, chains: 4, hops: 8, width: 64, mlp_width: 64, heads: 2, middle_layers: 1,
   output_layers: 0, initial_spread: 0.1, batch_size: 24, train_steps: 1600, eval_windows: 512}
arms:
  baseline: &baseline {loops: 1, update: replace, eval_loops: 1}
  baseline_longer: {<<: *baseline, train_steps: 2620}
  baseline_deep: {<<: *baseline, middle_layers: 4}
  override: {stopper_windows: 2048, eval_cache_windows: 64}
  one_loop: {loops: 1, pause_share: 0.75, eval_loops: 1}
  late_conditioned: {after: one_loop, conditioning: true}
  conditioned_from_scratch: {conditioning: true}
  rule_replace: {update: replace}
  rule_residual: {update: residual}
  rule_delta: {update: delta}
  fixed_1: {sampling: fixed, loops: 1}
  fixed_2: {sampling: fixed, loops: 2}
  fixed_3: {sampling: fixed, loops: 3}
  fixed_4: {sampling: fixed}
seeds: [0, 1, 2]
