# The fold of general.yaml and its best control, at 67% of the layers' parameters and with ten times
# the steps. In float32 that would take the fold about a CPU-hour. Nothing is tuned anew.
section: longer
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
  fitted_start: {<<: &fitted {init: fitted, rank: 86, own_norms: true, match: true}, train_steps: 0}
  fitted:
    after: fitted_start
    <<:
      - *fitted
      - &trained {train_steps: 1600, sample_windows: 1024, lr: 1e-4, state_weight: 5, log_every: 50,
                  precision: bfloat16}
      - &scored
        lambada: data/language/lambada_test.jsonl
        piqa: data/language/piqa_valid.jsonl
        arc_easy: data/language/arc_easy_test.jsonl
        wikitext: data/language/wikitext2_test.txt
        eval_examples: 400
        eval_articles: 3
  pruned_start: {<<: &pruned {init: pruned, recursive: false, heads: 10, keep: 0.668}, train_steps: 0}
  pruned: {after: pruned_start, <<: [*pruned, *trained, *scored]}
  source: {<<: *scored, loops: 1, train_steps: 0}
seeds: [0]
