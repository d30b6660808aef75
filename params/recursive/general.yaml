# What `convert` gives with no text, beside three controls of its size that share nothing. Each has
# the settings that won its trials in general_tuning.yaml, and the one that did best there has three seeds.
# docs/recursive.md says where to get the files.
section: general
base:
  model: distilbert/distilgpt2
  text: samples
  repeats: 0.3
  gaps: 0.5
  batch_size: 2
  distill: forward_kl
  teacher: source
  text_weight: 0
  eval_windows: 12
arms:
  source:
    loops: 1
    train_steps: 0
    seeds: [0]
    <<: &scored
      lambada: data/language/lambada_test.jsonl
      wikitext: data/language/wikitext2_test.txt
      eval_examples: 400
      eval_articles: 3
  fitted_start: {<<: &fitted {init: fitted, rank: 72, own_norms: true, match: true}, train_steps: 0}
  fitted: {after: fitted_start, <<: [*fitted, *scored], train_steps: 160, lr: 1e-4, state_weight: 5}
  pruned_start: {<<: &pruned {init: pruned, recursive: false, heads: 10}, train_steps: 0}
  pruned: {after: pruned_start, <<: [*pruned, *scored], train_steps: 160, lr: 1e-4, state_weight: 5}
  low_rank_start: {<<: &low_rank {init: low_rank, recursive: false}, train_steps: 0, seeds: [0]}
  low_rank: {after: low_rank_start, <<: [*low_rank, *scored], train_steps: 160, lr: 4e-5, state_weight: 5, seeds: [0]}
  dropped_start: {<<: &dropped {init: dropped, recursive: false, layers: 4}, train_steps: 0, seeds: [0]}
  dropped: {after: dropped_start, <<: [*dropped, *scored], train_steps: 160, lr: 2e-4, seeds: [0]}
seeds: [0, 1, 2]
