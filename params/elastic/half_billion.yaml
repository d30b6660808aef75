# The source's size: 0.5B parameters, 8/14/8 sublayers, K = 5 and 300B tokens. Its widths, batch and
# rate are not among the facts that we have, so these are ours. This file has never run on a GPU.
# Start it with torchrun, as docs/elastic.md shows, and give it far more text with --set text=FOLDER.
section: half_billion
base:
  {device: cuda, vocabulary: 32768, context: 2048, width: 1536, mlp_width: 4608, heads: 12,
   input_layers: 4, middle_layers: 7, output_layers: 4, loops: 5, conditioning_rank: 64, ranks: 256,
   batch_size: 512, train_steps: 286000, lr: 6e-4, warmup_share: 0.01, log_every: 100,
   eval_windows: 2048, eval_loops: [1, 2, 3, 4, 5, 6, 8]}
arms:
  baseline: {loops: 1, update: replace, eval_loops: 1}
  synchronized: {sampling: synchronized, loop_weights: [0.32, 0.17, 0.17, 0.17, 0.17]}
  override: {}
  independent: {sampling: independent}
  reinjection: {reinject: true}
  one_loop: {loops: 1, pause_share: 0.75, eval_loops: 1}
  late_conditioned: {after: one_loop, conditioning: true}
seeds: [0]
