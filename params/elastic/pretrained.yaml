# SmolLM2 made elastic. Each arm takes its first half from `one_loop`, and mixes depths in the second.
# A control has the same adapters, conditioning and tokens, and one loop. `control_longer` trains for
# as long as a looped arm. The two blocks are those that pretrained_blocks.yaml harmed least.
section: pretrained
base:
  {model: HuggingFaceTB/SmolLM2-135M, text: data/language/wikitext2_valid.txt, input_layers: 15,
   middle_layers: 4, conditioning: true, loops: 3, loop_weights: [0, 1, 2], override: 0.25,
   batch_size: 4, train_steps: 256, late_share: 0.5, lr: 3e-3, conditioning_rate: 0.2,
   eval_loops: [1, 3], eval_windows: 8, log_every: 16, wikitext: data/language/wikitext2_test.txt,
   lambada: data/language/lambada_test.jsonl, eval_examples: 80}
arms:
  untrained: {train_steps: 0, seeds: [0]}
  one_loop: &start
    {loops: 1, loop_weights: [], eval_loops: 1, conditioning: false, pause_share: 0.5, wikitext: "",
     lambada: ""}
  control: &control {after: one_loop, loops: 1, loop_weights: [], eval_loops: 1}
  control_longer: {loops: 1, loop_weights: [], eval_loops: 1, train_steps: 312}
  normed: {after: one_loop}
  midpoint:
    {after: one_loop, later_loops: midpoint, later_gain: 0.25, eval_loops: [1, 2, 3],
     stopper_windows: 48, eval_mean_loops: 2}
  early_one_loop: {<<: *start, input_layers: 3}
  early_control: {<<: *control, after: early_one_loop, input_layers: 3}
  early_midpoint: {after: early_one_loop, input_layers: 3, later_loops: midpoint, later_gain: 0.25}
seeds: [0, 1, 2]
