# Which layers to loop, with no training. Two loops here are two half steps through the block, and
# one loop is the source. The scores are on a part of WikiText-2's validation file.
section: pretrained_blocks
base:
  {model: HuggingFaceTB/SmolLM2-135M, text: data/language/wikitext2_valid.txt, train_steps: 0,
   adapter_rank: 0, conditioning: true, later_loops: midpoint, later_gain: 0.5, loops: 2,
   eval_loops: [1, 2], eval_split: validation, eval_windows: 32}
arms:
  layers_4_to_7: {input_layers: 3, middle_layers: 4}
  layers_8_to_11: {input_layers: 7, middle_layers: 4}
  layers_12_to_15: {input_layers: 11, middle_layers: 4}
  layers_16_to_19: {input_layers: 15, middle_layers: 4}
  layers_20_to_23: {input_layers: 19, middle_layers: 4}
  layers_24_to_27: {input_layers: 23, middle_layers: 4}
  layers_13_to_17: {input_layers: 12, middle_layers: 5}
  layers_4_to_11: {input_layers: 3, middle_layers: 8}
  layers_8_to_15: {input_layers: 7, middle_layers: 8}
  layers_12_to_19: {input_layers: 11, middle_layers: 8}
  layers_16_to_23: {input_layers: 15, middle_layers: 8}
  layers_20_to_27: {input_layers: 19, middle_layers: 8}
seeds: [0]
