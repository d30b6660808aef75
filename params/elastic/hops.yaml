# Multi-hop lookup, on which depth must matter.
section: hops
base:
  {task: hops, nodes: 8, hops: 6, questions: 8, width: 64, mlp_width: 64, middle_layers: 1,
   output_layers: 0, batch_size: 64, train_steps: 3000, eval_windows: 1024, eval_loops: [1, 2, 3, 4]}
arms:
  baseline: &baseline {loops: 1, update: replace, eval_loops: 1}
  baseline_deep: {<<: *baseline, middle_layers: 4}
  override: {}
seeds: [0, 1, 2]
