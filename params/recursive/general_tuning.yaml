# Each kind of model gets the same four trials, scored on validation samples of the source's own.
# The pruned one also chooses its number of heads, before any training.
section: general_tuning
base:
  model: distilbert/distilgpt2
  text: samples
  repeats: 0.3
  gaps: 0.5
  batch_size: 2
  distill: forward_kl
  teacher: source
  text_weight: 0
  eval_split: validation
  eval_windows: 12
arms:
  fitted_start: {<<: &fitted {init: fitted, rank: 72, own_norms: true, match: true}, train_steps: 0}
  fitted_slowest: {after: fitted_start, <<: [*fitted, &slowest {train_steps: 24, lr: 4e-5, state_weight: 5}]}
  fitted_slow: {after: fitted_start, <<: [*fitted, &slow {train_steps: 24, lr: 1e-4, state_weight: 5}]}
  fitted_fast: {after: fitted_start, <<: [*fitted, &fast {train_steps: 24, lr: 4e-4, state_weight: 5}]}
  fitted_no_states: {after: fitted_start, <<: [*fitted, &no_states {train_steps: 24, lr: 2e-4}]}
  pruned_start_8_heads: {init: pruned, recursive: false, heads: 8, train_steps: 0}
  pruned_start: {<<: &pruned {init: pruned, recursive: false, heads: 10}, train_steps: 0}
  pruned_slowest: {after: pruned_start, <<: [*pruned, *slowest]}
  pruned_slow: {after: pruned_start, <<: [*pruned, *slow]}
  pruned_fast: {after: pruned_start, <<: [*pruned, *fast]}
  pruned_no_states: {after: pruned_start, <<: [*pruned, *no_states]}
  dropped_start: {<<: &dropped {init: dropped, recursive: false, layers: 4}, train_steps: 0}
  dropped_slowest: {after: dropped_start, <<: [*dropped, *slowest]}
  dropped_slow: {after: dropped_start, <<: [*dropped, *slow]}
  dropped_fast: {after: dropped_start, <<: [*dropped, *fast]}
  dropped_no_states: {after: dropped_start, <<: [*dropped, *no_states]}
  low_rank_start: {<<: &low_rank {init: low_rank, recursive: false}, train_steps: 0}
  low_rank_slowest: {after: low_rank_start, <<: [*low_rank, *slowest]}
  low_rank_slow: {after: low_rank_start, <<: [*low_rank, *slow]}
  low_rank_fast: {after: low_rank_start, <<: [*low_rank, *fast]}
  low_rank_no_states: {after: low_rank_start, <<: [*low_rank, *no_states]}
seeds: [0]
