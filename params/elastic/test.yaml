# Every path in a few steps. The tests run each stage on this file.
base:
  {vocabulary: 300, context: 16, width: 8, mlp_width: 16, heads: 2, batch_size: 4, train_steps: 4,
   eval_windows: 4, eval_loops: [1, 2, 3, 4, 6]}
arms:
  baseline: {loops: 1, update: replace, eval_loops: 1}
  override: {stopper_windows: 4, eval_cache_windows: 2}
  one_loop: {loops: 1, pause_share: 0.5, eval_loops: 1}
  late_conditioned: {after: one_loop, conditioning: true}
  experts: {experts: 4}
  hops: {task: hops, chains: 2, hops: 2}
seeds: [0]
