# The recipe of general.yaml on two larger sources, for the fold and for its best control. Nothing
# is tuned anew. Each keeps about 64% of its layers' parameters.
section: larger
base:
  text: samples
  repeats: 0.3
  gaps: 0.5
  batch_size: 2
  train_steps: 160
  lr: 1e-4
  distill: forward_kl
  teacher: source
  text_weight: 0
  state_weight: 5
  precision: bfloat16
  eval_windows: 4
  lambada: data/language/lambada_test.jsonl
  wikitext: data/language/wikitext2_test.txt
  eval_examples: 200
  eval_articles: 2
arms:
  gpt2_fitted: {model: &gpt2 openai-community/gpt2, init: fitted, rank: 72, own_norms: true, match: true}
  gpt2_pruned: {model: *gpt2, init: pruned, recursive: false, heads: 10}
  gpt2_source: {model: *gpt2, loops: 1, train_steps: 0, sample_windows: 1}
  smollm2_fitted: {model: &smollm2 HuggingFaceTB/SmolLM2-135M, init: fitted, rank: 50, own_norms: true, match: true}
  smollm2_pruned: {model: *smollm2, init: pruned, recursive: false}
  smollm2_source: {model: *smollm2, loops: 1, train_steps: 0, sample_windows: 1}
seeds: [0]
