# The fold of general.yaml and its best control, at 67% of the layers' parameters and with up to a
# CPU-hour each: first on more tokens, then on longer windows. Nothing is tuned anew.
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
seeds: [0]
