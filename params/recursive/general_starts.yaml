# What each part of the calibration is worth, before any distillation. The unread settings of
# distillation make `whole` the very run that general.yaml starts from.
section: general_starts
base:
  model: distilbert/distilgpt2
  text: samples
  init: fitted
  rank: 72
  own_norms: true
  match: true
  repeats: 0.3
  gaps: 0.5
  train_steps: 0
  batch_size: 2
  distill: forward_kl
  teacher: source
  text_weight: 0
  eval_windows: 12
  lambada: data/language/lambada_test.jsonl
  wikitext: data/language/wikitext2_test.txt
  eval_examples: 400
  eval_articles: 3
arms:
  whole: {}
  no_repeats: {repeats: 0}
  no_match: {match: false}
  no_gaps: {gaps: 0}
  docstrings:
    {text: python-docstrings, match: false, repeats: 0, gaps: 0, batch_size: 4, distill: none, teacher: after, text_weight: 1}
seeds: [0]
