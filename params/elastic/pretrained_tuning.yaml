# Each recipe of pretrained.yaml, and its control, gets the same two settings of the rates.
section: pretrained_tuning
base:
  {model: HuggingFaceTB/SmolLM2-135M, text: data/language/wikitext2_valid.txt, input_layers: 15,
   middle_layers: 4, conditioning: true, loops: 3, loop_weights: [0, 1, 2], override: 0.25,
   batch_size: 4, train_steps: 60, late_share: 0.75, eval_loops: [1, 3], eval_split: validation,
   eval_windows: 32, log_every: 10, lr: 3e-3}
arms:
  control: &control {loops: 1, loop_weights: [], eval_loops: 1}
  control_gentle: {<<: *control, conditioning_rate: 0.2}
  control_slow: {<<: *control, lr: 1e-3}
  normed: {}
  normed_gentle: {conditioning_rate: 0.2}
  plain: {later_loops: plain}
  plain_gentle: {later_loops: plain, later_gain: 0.25, conditioning_rate: 0.2}
  midpoint: {later_loops: midpoint, later_gain: 0.25}
  midpoint_gentle: {later_loops: midpoint, later_gain: 0.25, conditioning_rate: 0.2}
seeds: [0]
