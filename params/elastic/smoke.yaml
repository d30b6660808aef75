# Does every path work? A narrow model on a little text, and on chains of names.
base: {vocabulary: 512, context: 64, width: 64, mlp_width: 192, train_steps: 160, eval_windows: 64}
arms:
  baseline: {loops: 1, update: replace, eval_loops: 1}
  override: {stopper_windows: 128, eval_cache_windows: 8}
  one_loop: {loops: 1, pause_share: 0.75, eval_loops: 1}
  late_conditioned: {after: one_loop, conditioning: true}
  experts: {experts: 4, replay: true, train_steps: 50}
  hops: {task: hops, hops: 3, train_steps: 100}
seeds: [0]
