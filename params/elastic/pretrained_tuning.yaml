# Each recipe of pretrained.yaml, and its control, gets the same two settings of the rates.
section: pretrained_tuning
base:
  {model: HuggingFaceTB/SmolLM2-135M, text: data/language/wikitext2_valid.txt, input_layers: 15,
   middle_layers: 4, conditioning: true, loops: 3, loop_weights: [0, 1, 2], override: 0.25,
   batch_size: 4, train_steps: 60, late_share: 0.75, eval_loops: [1, 3], eval_split: validation,
   eval_windows: 32, log_every: 10}
arms:
  control_slow: &control {loops: 1, loop_weights: [], eval_loops: 1, lr: 1e-3}
  control_fast: {<<: *control, lr: 3e-3}
  normed_fast: {lr: 3e-3}
  plain_fast: {later_loops: plain, lr: 3e-3}
  midpoint_fast: {later_loops: midpoint, later_gain: 0.25, lr: 3e-3}
seeds: [0]
