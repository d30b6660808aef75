# main.yaml's model at four times the width, which `make gpu PART=ladder` runs on GCIDE.
section: ladder_gpu
base:
  {vocabulary: 512, context: 64, middle_layers: 1, batch_size: 32, eval_windows: 1024, width: 256,
   mlp_width: 768, heads: 8, initial_spread: 0.03, train_steps: 2000, lr: 3e-3, eval_loops: [1, 2, 3, 4]}
arms:
  override_256: {}
  baseline_256: {loops: 1, update: replace, eval_loops: 1}
seeds: [0, 1, 2]
